"""From generating contexts to an ablation report, in a few minutes."""

from boaflow.pipeline.ablation import ablate
from boaflow.pipeline.training import train
from boaflow.settings import DemoSettings
from flowcore.location import PathLike
from flowcore.outcome import Outcome
from flowcore.ray_session import ray_session
from flowcore.uris import below


def demo(out: PathLike | None = None, *, config: PathLike | None = None) -> Outcome:
    """Generate the paper's set, train its model briefly, and measure that against the controls."""
    folder = DemoSettings.load(config, out=out).out
    with ray_session():
        train(model := below(folder, "model"), model="paper", preset="quick")
        return ablate(model, below(folder, "ablation"), size_samples=5, density_samples=30)
