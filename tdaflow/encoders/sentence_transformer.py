"""Any sentence-transformers model, in batches that need no padding."""

import numpy as np
import transformers
from sentence_transformers import SentenceTransformer

from flowcore.errors import UserError, first_line, is_out_of_memory
from tdaflow.encoders.base import Encoder
from tdaflow.encoders.batching import by_equal_length
from tdaflow.encoders.packed_linear import pack_linear_layers


class SentenceTransformerEncoder(Encoder):
    def __init__(
        self, name: str, revision: str | None, device: str | None, layers: int | None = None, tokens: int | None = None
    ) -> None:
        """`layers` keeps only the first so many, and `tokens` replaces the model's own limit."""
        transformers.logging.disable_progress_bar()
        verbosity = transformers.logging.get_verbosity()
        if layers:  # such a checkpoint has a head for pretraining, which would be reported as unexpected
            transformers.logging.set_verbosity_error()
        try:
            self._model = SentenceTransformer(name, revision=revision, device=device)
        except (OSError, ValueError) as error:
            if is_out_of_memory(error):
                raise
            raise UserError(f"encoder {name}: cannot be loaded: {first_line(error)}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)
        self._on_cpu = self._model.device.type == "cpu"
        self._backbone = getattr(self._model[0], "auto_model", None)
        if layers:
            del self._model[0].auto_model.encoder.layer[layers:]
        if tokens:
            self._model.max_seq_length = tokens
        if self._on_cpu and self._backbone is not None:
            pack_linear_layers(self._backbone)

    def _token_counts(self, sentences: list[str]) -> np.ndarray:
        prompt = self._model.prompts.get(self._model.default_prompt_name) or ""
        tokens = self._model.tokenizer(
            [prompt + sentence for sentence in sentences],
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )
        return np.array([len(ids) for ids in tokens["input_ids"]])

    def _embed(self, sentences: list[str]) -> np.ndarray:
        vectors = self._model.encode(sentences, batch_size=len(sentences), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def _encode_distinct(self, sentences: list[str]) -> tuple[np.ndarray, np.ndarray]:
        if self._backbone is None:  # a model of static word vectors neither pads nor cuts
            return self._embed(sentences), np.zeros(len(sentences), bool)
        counts, limit = self._token_counts(sentences), self._model.max_seq_length
        return by_equal_length(self._embed, sentences, np.minimum(counts, limit), self._on_cpu), counts > limit
