"""Reading safetensors files into numpy. The safetensors package cannot do it for bfloat16, which numpy lacks."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_MAX_HEADER = 100_000_000


class _Tensor(NamedTuple):
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]


class Weights:
    """The tensors of a folder's safetensors files. Each is read when asked for, and none is kept."""

    def __init__(self, folder: Path) -> None:
        self._tensors: dict[str, _Tensor] = {}
        for file in sorted(folder.glob("model*.safetensors")):
            self._tensors |= _read_header(file)

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> Floats:
        tensor = self._find(name)
        stored = np.fromfile(tensor.file, _DTYPES[tensor.dtype], math.prod(tensor.shape), offset=tensor.offset)
        return _upcast(stored.reshape(tensor.shape), tensor.dtype)

    def rows(self, name: str, indexes: NDArray[np.intp]) -> Floats:
        """Some rows of a table that is too large to hold in memory for their sake."""
        tensor = self._find(name)
        table = np.memmap(tensor.file, _DTYPES[tensor.dtype], "r", tensor.offset, tensor.shape)
        return _upcast(np.array(table[indexes]), tensor.dtype)

    def _find(self, name: str) -> _Tensor:
        if name not in self._tensors:
            raise ValueError(f"its weights have no tensor {name}")
        tensor = self._tensors[name]
        if tensor.dtype not in _DTYPES:
            raise ValueError(f"{name} is stored as {tensor.dtype}; only float32, float16 and bfloat16 can be read")
        return tensor


def _read_header(file: Path) -> dict[str, _Tensor]:
    size = file.stat().st_size
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if not 0 < length < min(size, _MAX_HEADER):
            raise ValueError(f"{file.name} is not a safetensors file (a Git LFS pointer, perhaps)")
        header = json.loads(stream.read(length))
    header.pop("__metadata__", None)
    start = 8 + length
    if any(start + entry["data_offsets"][1] > size for entry in header.values()):
        raise ValueError(f"{file.name} is cut short")
    return {
        name: _Tensor(file, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
        for name, entry in header.items()
    }


def _upcast(stored: NDArray[np.generic], dtype: str) -> Floats:
    if dtype != "BF16":
        return stored.astype(np.float32, copy=False)
    # A bfloat16 is the upper half of a float32.
    wide = stored.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)
