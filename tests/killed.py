"""A store as a run leaves it when it is killed."""

from softmodes.codec import Key
from softmodes.store.creation import ensure_store
from softmodes.store.reader import Store
from softmodes.store.writer import Writer
from softmodes.tasks import KINDS


def write_killed(finished, path, is_kept):
    """Write the results of a finished store for whose `Key` `is_kept` holds, and leave each block open."""
    source = Store(finished)
    store = ensure_store(path, source.study)
    with Writer(store) as writer:
        for block in range(len(store.layout)):
            writer.open(block)
            for kind in KINDS:
                for point in store.layout.points(block):
                    for key in (Key(point, *place) for place in kind.places(source.study)):
                        if is_kept(key) and (record := source.record(kind.number, key)):
                            writer.put(block, record)
    return path


def is_early(key):
    """Three robots of `report_studies.SWEEP`, and the fourth's pcc-1 and reference."""
    return key.point < 3 or (key.point == 3 and key.model in (0, 6))
