"""How the losses' weights and the learning rate change over the two phases."""

import math
from dataclasses import dataclass

KL_WEIGHT, COUNT_WEIGHT = 1e-3, 5


@dataclass(frozen=True)
class Schedule:
    """Each method takes the time in epochs, which need not be whole."""

    first_phase: int
    second_phase: int
    peak_rate: float

    @property
    def epochs(self) -> int:
        return self.first_phase + self.second_phase

    def uses_labels(self, time: float) -> bool:
        return time >= self.first_phase

    def kl_weight(self, time: float) -> float:
        """Annealed from 0 over the first half of the first phase."""
        return KL_WEIGHT * min(2 * time / self.first_phase, 1)

    def head_weight(self, time: float) -> float:
        """Brought in over the first quarter of the second phase."""
        return min(4 * (time - self.first_phase) / self.second_phase, 1) if self.uses_labels(time) else 0

    def learning_rate(self, time: float) -> float:
        """A short warm-up, the peak, and a cosine decay over the second phase."""
        decay = max(time - self.first_phase, 0) / max(self.second_phase, 1)
        return self.peak_rate * min(0.05 + 2 * time, 1) * (1 + math.cos(math.pi * decay)) / 2
