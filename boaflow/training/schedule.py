"""How the learning rate changes over the two phases."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """Time is in epochs, and need not be whole."""

    first_phase: int
    second_phase: int
    peak_rate: float

    @property
    def epochs(self) -> int:
        return self.first_phase + self.second_phase

    def learning_rate(self, time: float) -> float:
        """A short warm-up, the peak, and a cosine decay over the second phase."""
        decay = max(time - self.first_phase, 0) / max(self.second_phase, 1)
        return self.peak_rate * min(0.05 + 2 * time, 1) * (1 + math.cos(math.pi * decay)) / 2
