"""Which strains keep an order of their own as a family's `order` grows, so that it has another limit."""

from contextlib import suppress

from softmodes.errors import InputError
from softmodes.results.selection import Selection
from softmodes.specs.model import KINDS, ModelSpec, RodModel

#: Pairs of a strain and its order.
Fixed = tuple[tuple[str, int], ...]


class FixedOrders:
    """The `orders` of each of the selection's `models`, and of the `reference`. No robot changes them."""

    def __init__(self, selection: Selection) -> None:
        rods = [spec for spec in _specs(selection) if isinstance(spec, RodModel)]
        known = {(rod.label, rod.dofs): _of_family(rod, rods) for rod in rods}
        self.models: list[Fixed] = []
        columns = (selection.labels(name).tolist() for name in ("model", "dofs", "kind", "order", "strains"))
        for label, dofs, kind, order, strains in zip(*columns, strict=True):
            fixed = known.get((label, dofs), ())
            if not fixed and kind in KINDS and dofs != order * len(strains.split()):
                # Its spec is out of reach, so any strain may be the one. No other model is known to be alike.
                fixed = tuple((strain, -dofs) for strain in strains.split())
            self.models.append(fixed)
        self.reference: Fixed = next((known[key] for key in known if key[0] == selection.reference), ())
        if selection.is_reference.any():
            self.reference = self.models[selection.is_reference.argmax()]


def _specs(selection: Selection) -> list[ModelSpec]:
    origin = selection.origin
    if origin.study:
        return [*origin.study.models()]
    specs = []
    with suppress(InputError):
        specs.append(origin.reference_spec({}))
    for label in selection.models:
        with suppress(InputError):
            specs.append(origin.spec({}, label))
    return specs


def _of_family(rod: RodModel, rods: list[RodModel]) -> Fixed:
    """A spec leaves out an order that equals its `order`, but the rest of its family shows that one."""
    fitting = [
        tuple(dict(other.orders).items())
        for other in rods
        if (other.name, other.kind, other.strains) == (rod.name, rod.kind, rod.strains)
        and dict.fromkeys(rod.strains, rod.order) | dict(other.orders) == rod.counts
    ]
    return max(fitting, key=len)
