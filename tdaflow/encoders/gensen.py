"""GenSen (Subramanian et al., 2018): the two final states of a BiGRU, backward first."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from flowcore.errors import UserError, first_line
from tdaflow.encoders.checkpoints import PlainData, read_state_dict
from tdaflow.encoders.recurrent import RecurrentEncoder, words

_EMBEDDING = "src_embedding.weight"


def _read_vocabulary(file: Path) -> dict[str, int]:
    try:
        with file.open("rb") as stream:
            # Python 2 wrote it, so its words are bytes.
            stored = PlainData(stream, encoding="utf-8", errors="replace").load()
        return {word: int(row) for word, row in stored.get("word2id", stored).items()}
    except Exception as error:  # a broken pickle can raise anything
        raise UserError(f"{file}: not a plain dictionary with `word2id` ({first_line(error)})") from error


class GenSen(RecurrentEncoder):
    def __init__(self, weights: Path, vocabulary: Path, device: str | None) -> None:
        state, rows = read_state_dict(weights), _read_vocabulary(vocabulary)
        super().__init__(nn.GRU, "encoder.", state, weights, device)
        if not {"<s>", "</s>", "<unk>"} <= rows.keys() or max(rows.values()) >= len(state.get(_EMBEDDING, ())):
            raise UserError(f"{vocabulary}: needs <s>, </s> and <unk>, and a row of {_EMBEDDING} for each word")
        self._rows, self._embedding = rows, state[_EMBEDDING].detach().numpy()

    def _word_vectors(self, sentence: str) -> list[np.ndarray]:
        tokens = ["<s>", *words(sentence.lower()), "</s>"]
        return [self._embedding[self._rows.get(token, self._rows["<unk>"])] for token in tokens]

    def unknown_tokens(self, sentences: list[str]) -> list[bool]:
        return [token not in self._rows for sentence in sentences for token in words(sentence.lower())]

    def _pooled(self, outputs: Tensor, final: Any) -> Tensor:
        return torch.cat([final[-1], final[-2]], 1)
