"""InferSent (Conneau et al., 2017): a BiLSTM over GloVe or fastText vectors, max-pooled."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from flowcore.errors import UserError, shown
from tdaflow.encoders.checkpoints import read_state_dict
from tdaflow.encoders.recurrent import RecurrentEncoder, words


class _WordVectors(dict[str, np.ndarray | None]):
    """A text file of millions of vectors, of which only those asked for are parsed."""

    def __init__(self, file: Path, dimensions: int) -> None:
        self._file, self._dimensions = file, dimensions
        self._starts: dict[bytes, int] = {}
        with file.open("rb") as stream:
            self.has_header = len(stream.readline().split()) == 2
            start = stream.tell() if self.has_header else stream.seek(0)
            for line in stream:
                self._starts.setdefault(line[: line.find(b" ")], start)
                start += len(line)

    def __missing__(self, word: str) -> np.ndarray | None:
        self[word] = None
        if (start := self._starts.get(word.encode(errors="replace"))) is not None:
            with self._file.open("rb") as stream:
                stream.seek(start)
                numbers = stream.readline().split()[1:]
            try:
                self[word] = np.array(numbers, np.float32).reshape(self._dimensions)
            except ValueError:
                del self[word]
                raise UserError(
                    f"{self._file}: {shown(word)} is not followed by the {self._dimensions} numbers that the weights "
                    "need; give the word vectors that they were trained on"
                ) from None
        return self[word]


class InferSent(RecurrentEncoder):
    def __init__(self, weights: Path, vectors: Path, device: str | None) -> None:
        super().__init__(nn.LSTM, "enc_lstm.", read_state_dict(weights), weights, device)
        self._vectors = _WordVectors(vectors, self._network.input_size)
        # Version 2 was trained on fastText, whose files open with their size.
        name = weights.name.lower()
        self._is_second = "infersent2" in name or ("infersent1" not in name and self._vectors.has_header)

    def _word_vectors(self, sentence: str) -> list[np.ndarray]:
        tokens = ["<s>", *words(sentence), "</s>"]
        if self._is_second:  # it splits "don't" as Moses does
            tokens = " ".join(["<p>", *tokens[1:-1], "</p>"]).replace(" n't ", "n 't ").split()
        known = [vector for token in tokens if (vector := self._vectors[token]) is not None]
        return known or [np.zeros(self._network.input_size, np.float32)]

    def unknown_tokens(self, sentences: list[str]) -> list[bool]:
        return [self._vectors[token] is None for sentence in sentences for token in words(sentence)]

    def _pooled(self, outputs: Tensor, final: Any) -> Tensor:
        return outputs.amax(1)
