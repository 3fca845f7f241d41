"""From sentences to vectors. Nothing here imports Ray."""

from tdaflow.encoders.base import Encoder
from tdaflow.encoders.registry import find_encoder, load_encoder

__all__ = ["Encoder", "find_encoder", "load_encoder"]
