"""Read a model that CRFsuite has trained.

All numbers are little-endian. A 48-byte header points at a chunk of (kind, source, label, weight) records and
at two CQDB string tables, the labels and the attributes. The file has no checksum, so only its structure can
be checked.
"""

import os
import struct
from pathlib import Path

import numpy as np

from linear_core._core import tables
from linear_core.persistence.atomic import FilePath
from linear_core.taggers.crf import CRFTagger
from linear_core.taggers.given_features import GivenFeatures, GivenIndex
from linear_core.taggers.model import LARGEST_WEIGHT, ChainModel, zero_weights
from linear_core.taggers.tag_set import TagSet, tag_set_without_data

# Magic, size, model type, version, an unused count, the numbers of labels and attributes, and three offsets.
_HEADER = struct.Struct("<4sI4sI4x5I8x")
_FEATURE_CHUNK = struct.Struct("<4sII")
_FEATURE = np.dtype([("is_transition", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
# Magic, size, flags, byte order, and the length and offset of the array from ids to records.
_STRING_TABLE = struct.Struct("<4sI4x4xII")
_RECORD = struct.Struct("<II")  # the id, and the size of the string with its final NUL


def load_crfsuite(path: FilePath) -> CRFTagger:
    """A `CRFTagger` over `GivenFeatures` with the tags and marginals of a (python-)CRFsuite model."""
    with Path(path).open("rb") as file:
        data = file.read(_HEADER.size)
        if data.startswith(b"lCRF"):
            data += file.read()
    try:
        model = _model(data)
    except (ValueError, struct.error) as error:
        raise ValueError(f"{os.fspath(path)} is not a valid CRFsuite model: {error}") from None
    tagger = CRFTagger(GivenFeatures())
    tagger._adopt(model)
    return tagger


def _model(data: bytes) -> ChainModel:
    if not data.startswith(b"lCRF"):
        raise ValueError("it does not start with lCRF; for a file that save() wrote, use load()")
    _, size, kind, version, n_labels, n_attributes, features_at, labels_at, attributes_at = (
        _HEADER.unpack_from(data)
    )
    if (kind, version) != (b"FOMC", 100):
        raise ValueError("only first-order chain models of version 100 can be read")
    if size != len(data):
        raise ValueError(f"it has {len(data):,} bytes, and its header says {size:,}")
    magic, size, count = _FEATURE_CHUNK.unpack_from(data, features_at)
    if magic != b"FEAT" or size != _FEATURE_CHUNK.size + count * _FEATURE.itemsize:
        raise ValueError("its weights are damaged")
    features = np.frombuffer(data, _FEATURE, count, features_at + _FEATURE_CHUNK.size)
    is_transition = features["is_transition"] == 1
    if not (
        (features["is_transition"] <= 1)
        & (features["source"] < np.where(is_transition, n_labels, n_attributes))
        & (features["label"] < n_labels)
        & (np.abs(features["weight"]) <= LARGEST_WEIGHT)
    ).all():
        raise ValueError("a weight, or what it belongs to, is out of range")

    # CRFsuite's order of labels, and no rule against illegal steps, so its answers are kept even in ties.
    labels = _strings(data, labels_at, n_labels).names()
    tag_set = TagSet(labels, tag_set_without_data(labels, "auto").scheme, enforced=False)
    index = GivenIndex(_strings(data, attributes_at, n_attributes))
    weights = zero_weights(index, tag_set)
    weights[features["source"] + is_transition * n_attributes, features["label"]] = features["weight"]
    return ChainModel(index, tag_set, weights)


def _strings(data: bytes, start: int, count: int) -> "tables.Strings":
    magic, size, n_ids, ids_at = _STRING_TABLE.unpack_from(data, start)
    chunk = data[start : start + size]
    if magic != b"CQDB" or len(chunk) != size or n_ids != count:
        raise ValueError("a table of names is damaged")
    names, room = [], size
    for number, record in enumerate(np.frombuffer(chunk, "<u4", count, ids_at).tolist()):
        stored, length = _RECORD.unpack_from(chunk, record)
        end = record + _RECORD.size + length
        # Records that overlap could ask for far more memory than the file has bytes.
        room -= length
        if stored != number or room < 0 or not length or chunk[end - 1 : end] != b"\0":
            raise ValueError("a name is damaged")
        names.append(chunk[end - length : end - 1].decode())
    strings = tables.Strings()
    strings.add(names)
    if len(strings) != count:
        raise ValueError("a name is listed twice")
    return strings
