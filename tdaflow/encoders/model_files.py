"""Find a sentence-transformers model, in a folder or on the Hugging Face hub."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from flowcore.digests import digest
from flowcore.errors import UserError, first_line, shown
from tdaflow.encoders.base import Encoder

_MARKERS = ("modules.json", "config.json")


@dataclass(frozen=True)
class ModelFiles:
    name_or_folder: str
    revision: str | None
    fingerprint: str

    def load(self, device: str | None = None) -> Encoder:
        from tdaflow.encoders.sentence_transformer import SentenceTransformerEncoder

        return SentenceTransformerEncoder(self.name_or_folder, self.revision, device)


def visible_files(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)]


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _in_folder(folder: Path) -> ModelFiles:
    if not any((folder / marker).is_file() for marker in _MARKERS):
        raise UserError(f"{folder}: holds no {' or '.join(_MARKERS)}; give a folder saved by sentence-transformers")
    contents = {file.relative_to(folder).as_posix(): file_digest(file) for file in visible_files(folder)}
    return ModelFiles(str(folder.absolute()), None, digest(contents))


def _on_hub(name: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    candidates = [(repository, marker) for repository in repositories for marker in _MARKERS]
    problems = []
    # A copy on this machine comes first: it needs no network, and a resumed run keeps its revision.
    for fetch in (try_to_load_from_cache, hf_hub_download):
        for repository, marker in candidates:
            try:
                file = fetch(repository, marker)
            except Exception as error:  # the hub's errors share no base class
                problems.append(first_line(error))
                continue
            if isinstance(file, str):
                revision = Path(file).parent.name
                return ModelFiles(repository, revision, digest(repository, revision))
    raise UserError(
        f"encoder {shown(name)} is neither a folder nor a model that the hub gives ({problems[0]}); "
        "use minilm, bert, or a sentence-transformers name or folder"
    )


def find_model(name: str) -> ModelFiles:
    folder = Path(name).expanduser()
    return _in_folder(folder) if folder.is_dir() else _on_hub(name)
