"""The container of a saved model: a safetensors file with a description, a version and a checksum.

docs/model-file.md is its specification.
"""

import hashlib
import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core import memory
from linear_core.arrays import aligned_zeros
from linear_core.atomic import FilePath, replacing

FORMAT_VERSION = 1
Tensors = dict[str, NDArray[Any]]

_METADATA_KEY = "linear-core"
# safetensors orders tensors by falling item size, then by name, so this one is the file's last 32 bytes.
_CHECKSUM = "~sha256"
_CHECKSUM_SIZE = 32
_HASH_BLOCK = 1 << 24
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
            digest, left = hashlib.sha256(), os.path.getsize(temporary) - _CHECKSUM_SIZE
            while block := file.read(min(left, _HASH_BLOCK)):
                digest.update(block)
                left -= len(block)
            file.write(digest.digest())


def read(path: FilePath, mapped: bool) -> tuple[object, Tensors]:
    """The description and the tensors. When `mapped`, they are read-only views of the file itself."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        header_size = int.from_bytes(file.read(8), "little")
        if not 0 < header_size <= size - 8 - _CHECKSUM_SIZE or file.read(1) != b"{":
            raise ValueError(f"{name} is not a linear-core model, or is cut short: save or copy it again")
        file.seek(0)
        if mapped:
            content: NDArray[np.uint8] = np.asarray(np.memmap(file, np.uint8, "r"))
        else:
            memory.require(2 * size, f"loading {name}", "pass mmap=True, or compress the model")
            content = np.fromfile(file, np.uint8)

    try:
        header = json.loads(content[8 : 8 + header_size].tobytes())
        metadata = json.loads(header.pop("__metadata__")[_METADATA_KEY])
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
    if _checksum(content[:-_CHECKSUM_SIZE]) != content[-_CHECKSUM_SIZE:].tobytes():
        raise ValueError(f"{name} is damaged or cut short (its checksum is wrong): save or copy it again")
    try:
        return metadata["model"], _tensors(header, content[8 + header_size :], mapped)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise ValueError(f"{name} is not a valid model: {error}") from error


def _checksum(content: NDArray[np.uint8]) -> bytes:
    digest = hashlib.sha256()
    for start in range(0, len(content), _HASH_BLOCK):
        digest.update(content[start : start + _HASH_BLOCK].data)
    return digest.digest()


def _tensors(header: dict[str, Any], data: NDArray[np.uint8], mapped: bool) -> Tensors:
    # The library's own reader would copy each tensor, and read the file again after it was checked.
    tensors: Tensors = {}
    end = 0
    for name, entry in sorted(header.items(), key=lambda item: tuple(item[1]["data_offsets"])):
        start, stop = entry["data_offsets"]
        if not end == start <= stop <= len(data):
            raise ValueError(f"tensor {name!r} does not follow the one before it")
        end = stop
        tensors[name] = view = data[start:stop].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        if not mapped:
            tensors[name] = aligned_zeros(view.shape, view.dtype)
            tensors[name][...] = view
    return tensors
