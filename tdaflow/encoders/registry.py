"""Encoders by name."""

import os

from flowcore.location import PathLike
from tdaflow.encoders.base import Encoder, EncoderSource
from tdaflow.encoders.model_files import find_model

ALIASES = {"minilm": "sentence-transformers/all-MiniLM-L6-v2"}


def find_encoder(name: PathLike) -> EncoderSource:
    """Check that an encoder exists and pin its version, without importing torch."""
    name = os.fspath(name)
    return find_model(ALIASES.get(name.lower(), name))


def load_encoder(name: PathLike = "minilm", device: str | None = None) -> Encoder:
    """Load "minilm", or a sentence-transformers model by its name or folder, on a GPU if there is one."""
    return find_encoder(name).load(device)
