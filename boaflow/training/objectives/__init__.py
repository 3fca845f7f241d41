"""What each model is trained on and towards."""

from boaflow.training.objectives.base import Objective
from boaflow.training.objectives.equivariant import EquivariantObjective
from boaflow.training.objectives.paper import PaperObjective

OBJECTIVES: dict[str, type[Objective]] = {"paper": PaperObjective, "equivariant": EquivariantObjective}
