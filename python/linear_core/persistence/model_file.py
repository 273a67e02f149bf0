"""The container of a saved model: a safetensors file with a description, a version and a checksum.

docs/model-file.md is its specification.
"""

import itertools
import json
import operator
import os
import zlib
from collections.abc import Iterable
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.persistence.atomic import FilePath, replacing
from linear_core.runtime import memory
from linear_core.runtime.arrays import CACHE_LINE, aligned_zeros

FORMAT_VERSION = 2
Tensors = dict[str, NDArray[Any]]
_Bytes = NDArray[np.uint8]

_METADATA_KEY = "linear-core"
# safetensors orders tensors by falling item size, then by name, so this one is the file's last 4 bytes.
_CHECKSUM = "~crc32"
_CHECKSUM_SIZE = 4
_BLOCK = 1 << 24  # bytes between two looks at Ctrl-C
_DTYPES = {
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"I{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
}


def write(path: FilePath, description: object, tensors: Tensors) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    metadata = json.dumps({"format": FORMAT_VERSION, "model": description}, separators=(",", ":"))
    content = {**tensors, _CHECKSUM: np.zeros(_CHECKSUM_SIZE, np.uint8)}
    with replacing(path) as temporary:
        try:
            save_file(content, temporary, {_METADATA_KEY: metadata})
        except SafetensorError as error:
            raise OSError(f"could not write {os.fspath(path)}: {error}") from error
        with open(temporary, "r+b") as file:
            size = os.path.getsize(temporary) - _CHECKSUM_SIZE
            file.write(_checksum(file.read(min(size - done, _BLOCK)) for done in range(0, size, _BLOCK)))


def read(path: FilePath, mapped: bool) -> tuple[object, Tensors]:
    """The description and the tensors. When `mapped`, they are read-only views of the file itself."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(9)
        header_size = int.from_bytes(head[:8], "little")
        if not 0 < header_size <= size - 8 - _CHECKSUM_SIZE or head[8:] != b"{":
            raise ValueError(f"{name} is not a linear-core model, or is cut short: save or copy it again")
        memory.require(
            header_size if mapped else size, f"loading {name}", "pass mmap=True, or compress the model"
        )
        head += file.read(header_size - 1)
        entries, metadata = _parsed(name, head[8:])
        try:
            sizes = _sizes(entries, size - len(head))
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"{name} is damaged or cut short ({error}): save or copy it again") from error
        parts = _map(file, len(head), sizes) if mapped else _read_aligned(file, sizes)

    blocks = (part[at : at + _BLOCK].data for part in parts[:-1] for at in range(0, len(part), _BLOCK))
    if _checksum([head, *blocks]) != parts[-1].tobytes():
        raise ValueError(f"{name} is damaged or cut short (its checksum is wrong): save or copy it again")
    try:
        # The library's own reader would copy each tensor, and read the file again after it was checked.
        return metadata["model"], {
            key: part.view(_DTYPES[entries[key]["dtype"]]).reshape(entries[key]["shape"])
            for key, part in zip(sizes, parts, strict=True)
        }
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise ValueError(f"{name} is not a valid model: {error}") from error


def _checksum(blocks: Iterable[bytes | memoryview]) -> bytes:
    value = 0
    for block in blocks:
        value = zlib.crc32(block, value)
    return value.to_bytes(_CHECKSUM_SIZE, "little")


def _parsed(name: str, header: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors' entries, and our own metadata."""
    try:
        entries = json.loads(header)
        metadata = json.loads(entries.pop("__metadata__")[_METADATA_KEY])
        newer = metadata["format"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{name} is not a linear-core model, or is damaged: save or copy it again"
        ) from error
    if newer:
        raise ValueError(
            f"{name} has format version {metadata['format']} and this release reads up to {FORMAT_VERSION}: "
            "upgrade linear-core"
        )
    return entries, metadata


def _sizes(entries: dict[str, Any], total: int) -> dict[str, int]:
    """Each tensor's bytes, in the file's order. They must fill it, with the checksum last."""
    sizes, end = {}, 0
    for key, entry in sorted(entries.items(), key=lambda item: tuple(item[1]["data_offsets"])):
        start, stop = map(operator.index, entry["data_offsets"])
        if not end == start <= stop <= total:
            raise ValueError(f"tensor {key!r} is out of place")
        sizes[key], end = stop - start, stop
    if end != total or [*sizes.values()][-1] != _CHECKSUM_SIZE:
        raise ValueError("it does not end with a checksum")
    return sizes


def _map(file: BufferedReader, start: int, sizes: dict[str, int]) -> list[_Bytes]:
    data = np.asarray(np.memmap(file, np.uint8, "r"))[start:]
    return np.split(data, list(itertools.accumulate(sizes.values()))[:-1])


def _read_aligned(file: BufferedReader, sizes: dict[str, int]) -> list[_Bytes]:
    """Each starts on a cache line. One block for all gets huge pages, and so far fewer page faults."""
    starts = [0, *itertools.accumulate(size + -size % CACHE_LINE for size in sizes.values())]
    block = aligned_zeros((starts.pop(),), np.uint8)
    parts = [block[start : start + size] for start, size in zip(starts, sizes.values(), strict=True)]
    for part in parts:
        for start in range(0, len(part), _BLOCK):
            file.readinto(part[start : start + _BLOCK].data)
    return parts
