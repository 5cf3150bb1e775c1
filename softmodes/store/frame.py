"""A store's frame: all that it has before its first result. That is its study, metadata and labels."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from softmodes.errors import InputError
from softmodes.store import files
from softmodes.store.arrays import frame_files
from softmodes.store.files import ROOT_FILE, STUDY_FILE, checksum
from softmodes.store.layout import Layout
from softmodes.study import Study
from softmodes.study.changes import differences
from softmodes.study.doubts import DOUBTS


def frame_of(
    study: Study, record: dict[str, Any], names: Collection[str], layout: Layout, attributes: dict[str, Any]
) -> dict[str, bytes]:
    """The files of a frame with the variables and coordinates in `names`."""
    coordinates = {name: entry for name, entry in study.coordinates.items() if name in names}
    variables = {name: variable for name, variable in study.variables.items() if name in names}
    attributes = attributes | {
        "study": record["text"],
        "method": study.solver.method,
        "coherence_floor": study.metrics.coherence_floor,
        "coordinates": " ".join(name for name, (v, _) in coordinates.items() if v.dims != (name,)),
    }
    if attributes["format_version"] > 1:
        attributes["study_checksum"] = inputs_checksum(record)
    frame = frame_files(replace(study, variables=variables), coordinates, layout, attributes)
    record = record | {"chunks": layout.chunks}
    if attributes["format_version"] == 1:
        return frame | {STUDY_FILE: json.dumps(record).encode()}
    return frame | {STUDY_FILE: files.with_checksum(record | {"metadata": json.loads(frame[ROOT_FILE])})}


def inputs_checksum(record: dict[str, Any]) -> str:
    """Of what a study's record holds besides its text. No result depends on its doubts."""
    facts = {key: fact for key, fact in record["facts"].items() if key != DOUBTS}
    return checksum([record["files"], facts])


def check_same_study(path: Path, stored: Study, study: Study) -> None:
    """Refuse a study that is not the stored one."""
    if changes := list(islice(differences(stored, study), 5)):
        raise InputError(
            f"{path} holds another study: {'; '.join(changes)}. Write to a new store, and add "
            f"`--reuse {path}` to take every orbit that still applies"
        )
