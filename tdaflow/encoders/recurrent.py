"""What InferSent and GenSen share: Treebank tokens, and one bidirectional network from a state dict."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nltk.tokenize import NLTKWordTokenizer
from torch import Tensor, nn

from flowcore.devices import best_device
from flowcore.errors import UserError, first_line
from tdaflow.encoders.base import Encoder
from tdaflow.encoders.batching import by_equal_length

words = NLTKWordTokenizer().tokenize


class RecurrentEncoder(Encoder):
    def __init__(self, kind: type, prefix: str, state: dict[str, Tensor], file: Path, device: str | None) -> None:
        self._device = torch.device(device or best_device())
        own = {name.removeprefix(prefix): values for name, values in state.items() if name.startswith(prefix)}
        if not {"weight_ih_l0", "weight_hh_l0"} <= own.keys():
            raise UserError(f"{file}: has no {prefix}weight_ih_l0, so it is not this encoder's checkpoint")
        sizes = own["weight_ih_l0"].shape[-1], own["weight_hh_l0"].shape[-1], max(len(own) // 8, 1)
        self._network: nn.RNNBase = kind(*sizes, batch_first=True, bidirectional=True, device="meta")
        try:
            self._network.load_state_dict(own, assign=True)
        except RuntimeError as error:
            raise UserError(f"{file}: not a bidirectional {kind.__name__} ({first_line(error)})") from error
        self._network.to(self._device).eval()

    @abstractmethod
    def _word_vectors(self, sentence: str) -> list[np.ndarray]: ...

    @abstractmethod
    def _pooled(self, outputs: Tensor, final: Any) -> Tensor: ...

    @torch.inference_mode()
    def _embed(self, sentences: list[list[np.ndarray]]) -> np.ndarray:
        return self._pooled(*self._network(torch.tensor(np.array(sentences), device=self._device))).cpu().numpy()

    def _encode_distinct(self, sentences: list[str]) -> tuple[np.ndarray, np.ndarray]:
        inputs = list(map(self._word_vectors, sentences))
        lengths = np.array(list(map(len, inputs)))
        return by_equal_length(self._embed, inputs, lengths, self._device.type == "cpu"), np.zeros(len(inputs), bool)
