"""Mend a store's frame, from what is left of its own description and from the user's study."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from softmodes.errors import InputError
from softmodes.store import files
from softmodes.store.description import holds, intact_record, root_attributes, root_holds
from softmodes.store.earlier_facts import as_in_release_0_2
from softmodes.store.files import ROOT_FILE, STUDY_FILE
from softmodes.store.frame import check_same_study, frame_of, inputs_checksum
from softmodes.store.layout import Layout
from softmodes.store.lease import Lease
from softmodes.study import Study, restore_study

#: What is known of a store of format 1 that has lost its attributes.
_FORMAT_1 = {
    "format_version": 1,
    "softmodes_version": "0.1.0",
    "solver_revision": 1,
    "residual_bound": 1e-7,
    "versions": "unknown",
    "created": "unknown",
}


def mend_frame(path: Path, study: Study) -> None:
    """Write each file of the frame that is not as it should be. What a user has added stays."""
    frame = _true_frame(path, study)
    lease = Lease(path)
    try:
        for name, data in frame.items():
            if mended := _mended(path, name, data):
                (path / name).parent.mkdir(exist_ok=True)
                lease.write(path / name, mended)
    finally:
        lease.release()


def _true_frame(path: Path, study: Study) -> dict[str, bytes]:
    written = intact_record(path)
    root = written.get("metadata") or files.read_json(path / ROOT_FILE) or {}
    found = root_attributes(root) or {}
    attributes = found
    if "id" not in found:
        attributes = _FORMAT_1 | {key: found[key] for key in ("versions", "created") if key in found}
    record, stored = _own_study(path, written, found, study)
    names = {*_arrays(root), *os.listdir(path)}
    frame = frame_of(stored, record, names, _layout(path, root, stored), attributes)
    if written:
        # The store has its exact metadata, so today's code need only make the labels.
        del frame[STUDY_FILE]
        frame |= {f"{name}/{ROOT_FILE}": json.dumps(array).encode() for name, array in _arrays(root).items()}
        frame[ROOT_FILE] = json.dumps(root).encode()
    return frame


def _mended(path: Path, name: str, data: bytes) -> bytes | None:
    """What to put in place of a file that should hold `data`, or None if it does."""
    if not name.endswith(ROOT_FILE):
        return None if files.read_file(path / name) == data else data
    found = files.read_json(path / name) or {}
    wanted = json.loads(data)
    is_whole = root_holds if name == ROOT_FILE else holds
    if is_whole(found, wanted):
        return None
    if isinstance(found.get("attributes"), dict):
        wanted["attributes"] = found["attributes"] | wanted["attributes"]
    for added, array in _arrays(found).items():
        if (path / added / ROOT_FILE).exists():
            _arrays(wanted).setdefault(added, array)
    return json.dumps(wanted).encode()


def _arrays(root: dict[str, Any]) -> dict[str, Any]:
    """The arrays' metadata in the root's, which may be damaged."""
    with suppress(KeyError, TypeError):
        if isinstance(arrays := root["consolidated_metadata"]["metadata"], dict):
            return arrays
    return {}


def _own_study(
    path: Path, written: dict[str, Any], attributes: dict[str, Any], study: Study
) -> tuple[dict[str, Any], Study]:
    """The store's own record and study, if there is proof that the user's study is that one."""
    refusal = InputError(
        f"{path}: {STUDY_FILE} is damaged, and nothing else shows that this study and its files are the ones "
        "that made the store. Use those, unchanged, or start a new store"
    )
    for record in _likely_records(path, written, attributes, study):
        try:
            stored = restore_study(json.loads(json.dumps(record)))
        except (InputError, KeyError, TypeError, AttributeError):
            continue
        try:
            check_same_study(path, stored, study)
            return record, stored
        except InputError as error:
            refusal = error
    raise refusal


def _likely_records(
    path: Path, written: dict[str, Any], attributes: dict[str, Any], study: Study
) -> Iterator[dict[str, Any]]:
    own = study.source.record()
    if written or "id" not in attributes:
        found = written or files.read_json(path / STUDY_FILE) or {}
        yield {key: found.get(key) for key in own}
    if written or "study" not in attributes:
        return
    # The attributes hold the study's text. Its files and facts can only be the user's, which needs proof.
    own["text"] = attributes["study"]
    if "id" in attributes:
        for record in (own, own | {"facts": as_in_release_0_2(own["facts"])}):
            if attributes.get("study_checksum") == inputs_checksum(record):
                yield record
    elif not own["files"]:
        yield own


def _layout(path: Path, root: dict[str, Any], study: Study) -> Layout:
    """What most of its copies say, since any one of them may be the damaged one."""
    copies = [files.read_json(path / name / ROOT_FILE) for name in ("status", "message")]
    copies.append(_arrays(root).get("status"))
    votes: Counter[Layout] = Counter()
    for metadata in filter(None, copies):
        with suppress(KeyError, TypeError):
            votes[Layout(study.robots.shape, Layout.of(metadata).chunks)] += 1
    if not votes:
        raise InputError(f"{path}: too little of its metadata is left to mend it. Start a new store")
    return votes.most_common(1)[0][0]
