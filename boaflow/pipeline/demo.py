"""From generating contexts to an ablation report, in a few minutes."""

from boaflow.pipeline.ablation import ablate
from boaflow.pipeline.training import train
from boaflow.settings import DemoSettings
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.ray_session import ray_session


def demo(out: PathLike | None = None, *, config: PathLike | None = None) -> Outcome:
    """Generate the paper's set, train its model briefly, and measure that against the controls."""
    folder = Location.of(DemoSettings.load(config, out=out).out)
    with ray_session():
        trained = train(str(folder / "model"), preset="quick")
        return ablate(trained.out, str(folder / "ablation"), size_samples=5, density_samples=30)
