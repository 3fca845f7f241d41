"""Others' weights, read without running any code of theirs.

InferSent and GenSen were saved before torch 1.6, in a format that torch now reads only with the full unpickler. It is
five pickles, the fourth of them the state dict, and then the bytes of each storage that the fifth lists.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

from flowcore.errors import UserError

_STORAGE_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "LongStorage": torch.int64,
}


class PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


class _View(NamedTuple):
    """A tensor whose numbers have not been read yet."""

    key: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _StateDictUnpickler(PlainData):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, encoding="utf-8")
        self.types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: _View(storage[0], storage[1] + offset, size, stride)
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _STORAGE_TYPES:
                return _STORAGE_TYPES[name]
        return super().find_class(module, name)

    def persistent_load(self, saved: Any) -> tuple[str, int]:
        """A storage's key, and where in it this part starts."""
        _, self.types[saved[2]], key, _, _, part = saved
        return key, part[1] if part else 0


def _read_old_format(stream: BinaryIO) -> dict[str, Tensor]:
    _magic_number, _protocol, _system = (PlainData(stream).load() for _ in range(3))
    views = (unpickler := _StateDictUnpickler(stream)).load()
    storages = {}
    for key in PlainData(stream, encoding="utf-8").load():
        size = int.from_bytes(stream.read(8), "little") * unpickler.types[key].itemsize
        storages[key] = torch.frombuffer(bytearray(stream.read(size)), dtype=unpickler.types[key])
    return {name: storages[key].as_strided(size, stride, offset) for name, (key, offset, size, stride) in views.items()}


def read_state_dict(file: Path) -> dict[str, Tensor]:
    try:
        if zipfile.is_zipfile(file):
            state = torch.load(file, map_location="cpu", weights_only=True)
        else:
            with file.open("rb") as stream:
                state = _read_old_format(stream)
        return {name.removeprefix("module."): values.float() for name, values in state.items()}
    except Exception as error:  # a broken pickle can raise anything
        raise UserError(f"{file}: not a state dict of plain tensors; save the model's state_dict() there") from error
