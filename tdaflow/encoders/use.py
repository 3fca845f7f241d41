"""The Universal Sentence Encoder (Cer et al., 2018), from an ONNX export that takes strings. It runs on one core."""

from pathlib import Path

import numpy as np
import onnxruntime

from flowcore.errors import UserError, first_line
from flowcore.row_blocks import row_blocks
from tdaflow.encoders.base import Encoder
from tdaflow.encoders.own_weights import string_operators

_BATCH = 32


class Use(Encoder):
    def __init__(self, file: Path, device: str | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.register_custom_ops_library(str(string_operators()))
        try:
            self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise UserError(f"{file}: cannot be loaded as ONNX: {first_line(error)}") from error
        if [given.type for given in self._session.get_inputs()] != ["tensor(string)"]:
            raise UserError(f"{file}: must have one input, of strings; export the model with its tokeniser")

    def _encode_distinct(self, sentences: list[str]) -> tuple[np.ndarray, np.ndarray]:
        name, texts = self._session.get_inputs()[0].name, np.array(sentences, object)
        order = np.argsort(list(map(len, sentences)))  # the model pads each batch
        batches = row_blocks(texts[order], _BATCH)
        vectors = np.concatenate([self._session.run(None, {name: batch})[0] for batch in batches], dtype=np.float32)
        return vectors[np.argsort(order)], np.zeros(len(sentences), bool)
