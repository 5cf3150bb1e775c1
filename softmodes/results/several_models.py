"""Several models' results in memory as one dataset, shaped as a store's for one robot."""

from collections.abc import Sequence

import numpy as np
import xarray

from softmodes import schema


def join_models(candidates: Sequence[xarray.Dataset], reference: xarray.Dataset) -> xarray.Dataset:
    """The datasets from `modes_dataset` along `model`, with the reference last."""
    reference = reference.assign_coords(is_reference=reference["is_reference"].copy(data=np.True_))
    reference["metric_status"].values[:] = schema.MetricStatus.is_reference
    parts = [*candidates, reference]
    along = [name for name, coordinate in schema.COORDINATES.items() if coordinate.dims == schema.MODEL]
    along.remove("model")
    # Only `dof` and `multiplier` differ, and a smaller model has NaN beyond its own.
    joined = xarray.concat(parts, "model", data_vars="all", coords=along, compat="equals", join="outer")
    joined.encoding["branches"] = dict(
        enumerate(branch for part in parts for branch in part.encoding["branches"].values())
    )
    return joined
