"""Find a user's own copy of USE, InferSent or GenSen."""

import os
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from flowcore.digests import digest
from flowcore.errors import UserError
from flowcore.location import local_path
from tdaflow.encoders.base import Encoder
from tdaflow.encoders.model_files import file_digest, visible_files


@dataclass(frozen=True)
class OwnWeights:
    encoder: str
    """A `module:class` that takes the files and the device."""
    files: tuple[Path, ...]
    fingerprint: str
    format_1_fingerprint: str
    """A predictor in format 1 knows its encoder by a fingerprint that leaves out files that these refer to."""

    @classmethod
    def of(cls, encoder: str, *files: Path, referred_to: Sequence[Path] = ()) -> OwnWeights:
        contents = [(file.name, file_digest(file)) for file in [*files, *referred_to]]
        fingerprints = digest(encoder, contents), digest(encoder, contents[: len(files)])
        return cls(f"tdaflow.encoders.{encoder}", tuple(file.absolute() for file in files), *fingerprints)

    def load(self, device: str | None = None) -> Encoder:
        return pkgutil.resolve_name(self.encoder)(*self.files, device)


def _place(family: str, path: str) -> Path:
    if not path:
        raise UserError(f"encoder {family}: give your copy of its weights as {family}:PATH, or use {family}-stand-in")
    if not (place := local_path(path)).exists():
        raise UserError(f"encoder {family}: {place}: no such file or folder")
    return place


def _only(folder: Path, what: str, *patterns: str, mend: str = "keep one there") -> Path:
    """The one file below a folder that fits the first pattern that any fits."""
    files = visible_files(folder)
    for pattern in patterns:
        match [file for file in files if fnmatch(file.name.lower(), pattern)]:
            case [file]:
                return file
            case [first, second, *_]:
                raise UserError(f"{folder}: both {first.name} and {second.name} could be {what}; {mend}")
    raise UserError(f"{folder}: holds no file of {what} ({', '.join(patterns)})")


def _external_data(model: Path) -> list[Path]:
    """ONNX can keep tensors in other files. Each is named by a protobuf pair: the key "location", and its path."""
    content = model.read_bytes()
    pairs = re.finditer(rb"\n\x08location\x12([\x01-\x7f])", content)
    names = {os.fsdecode(content[pair.end() : pair.end() + ord(pair[1])]) for pair in pairs}
    return [file for name in sorted(names) if (file := model.parent / name).is_file()]


def string_operators() -> Path:
    """The compiled library of onnxruntime-extensions.

    That package has no build for Python 3.14, so it cannot be imported. ONNX Runtime can load its library all the same.
    """
    package = find_spec("onnxruntime_extensions")
    for folder in (package and package.submodule_search_locations) or ():
        for library in Path(folder).glob("_extensions_pydll.*-*"):
            return library
    raise UserError(
        "encoder use: needs ONNX Runtime's extensions; install them with "
        "`uv pip install --no-deps --python-version 3.13 onnxruntime-extensions`"
    )


def find_use(path: str) -> OwnWeights:
    place = _place("use", path)
    folder = place if place.is_dir() else place.parent
    if place.suffix != ".onnx" and (folder / "saved_model.pb").is_file() and not any(folder.rglob("*.onnx")):
        raise UserError(
            f"{folder}: a TensorFlow graph can read and write files, so it is not run; export it with `python -m "
            f"tf2onnx.convert --saved-model {folder} --extra_opset ai.onnx.contrib:1 --output {folder / 'use.onnx'}`"
        )
    if not find_spec("onnxruntime"):
        raise UserError("encoder use: needs ONNX Runtime; install it with `pip install onnxruntime`")
    string_operators()
    model = place if place.is_file() else _only(place, "the model", "*.onnx")
    return OwnWeights.of("use:Use", model, referred_to=_external_data(model))


def find_infersent(path: str) -> OwnWeights:
    place = _place("infersent", path)
    checkpoints = ("*.pkl", "*.pt", "*.pth", "*.pickle")
    weights = place if place.is_file() else _only(place, "the weights", *checkpoints, mend="give the path of one")
    folder = (place if place.is_dir() else place.parent).absolute()
    # InferSent's own layout has encoder/ beside GloVe/ and fastText/.
    if folder.name == "encoder" and not any(file.suffix in (".txt", ".vec") for file in visible_files(folder)):
        folder = folder.parent
    # With the other version's word vectors, the weights would give vectors that mean nothing.
    if "infersent1" in weights.name.lower():
        vectors = _only(folder, "GloVe vectors, which InferSent 1 needs", "glove*.txt")
    elif "infersent2" in weights.name.lower():
        vectors = _only(folder, "fastText vectors, which InferSent 2 needs", "*.vec")
    else:
        vectors = _only(folder, "word vectors", "glove*.txt", "*.vec", "*.txt")
    return OwnWeights.of("infersent:InferSent", weights, vectors)


def find_gensen(path: str) -> OwnWeights:
    place = _place("gensen", path)
    weights = place if place.is_file() else _only(place, "the weights", "*.model", "*.pt", "*.pth")
    vocabulary = _only(weights.parent, "the vocabulary", f"{weights.stem.lower()}_vocab.pkl", "*vocab*.pkl")
    return OwnWeights.of("gensen:GenSen", weights, vocabulary)
