"""Reads a model's safetensors files as float32 arrays."""

from collections.abc import Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401  Importing it adds bfloat16 to numpy.
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

Floats = NDArray[np.float32]


class Weights:
    """A file is opened anew for each tensor, because the pages read from an open file count as memory in use."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in sorted(folder.glob("model*.safetensors")):
            try:
                self._files |= dict.fromkeys(safe_open(file, "numpy").keys(), file)
            except SafetensorError as error:
                raise ValueError(
                    f"{file.name} is cut short, or is not a safetensors file (a Git LFS pointer, perhaps)"
                ) from error

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._open(name).get_tensor(name), np.float32)

    def rows(self, name: str, indexes: Sequence[int]) -> Floats:
        """Reads some rows of a large table, without loading the rest."""
        table = self._open(name).get_slice(name)
        return np.array([table[index] for index in indexes], np.float32)

    def _open(self, name: str) -> safe_open:
        if name not in self._files:
            raise ValueError(f"its weights have no tensor {name}")
        file = safe_open(self._files[name], "numpy")
        if (dtype := file.get_slice(name).get_dtype()) not in ("F32", "F16", "BF16"):
            raise ValueError(f"{name} is stored as {dtype}; only float32, float16 and bfloat16 can be read")
        return file
