"""A model on disk: weights in safetensors, beside a JSON of settings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowcore.errors import UserError, first_line
from flowcore.location import Location, PathLike
from flowcore.record import read_record

if TYPE_CHECKING:
    from boaflow.models.model import Model

WEIGHTS, SETTINGS = "model.safetensors", "model.json"
FORMAT_VERSION = 2
_SHIPPED = Path(__file__).with_name("shipped")
_SHIPPED_NAMES = ("equivariant", "paper")


@dataclass(frozen=True)
class StoredModel:
    """A model's two files, read but not loaded: it needs no torch, and can be sent to workers."""

    name: str
    settings_json: bytes
    weights: bytes

    @property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.settings_json)

    @property
    def planned_epochs(self) -> int:
        return sum(self.settings["training"]["phases"])

    @property
    def is_finished(self) -> bool:
        return self.settings["epochs_done"] >= self.planned_epochs

    def load(self) -> Model:
        import safetensors.torch

        from boaflow.models.model import Model
        from boaflow.models.networks import new_network

        try:
            network = new_network(self.settings["model"], self.settings["network"], 0)
            network.load_state_dict(safetensors.torch.load(self.weights))
        except (KeyError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
            raise UserError(
                f"{self.name}: {WEIGHTS} is damaged or does not fit {SETTINGS} ({first_line(error)})"
            ) from error
        return Model(network, self.settings)


def find_model(folder: PathLike | Location | None = None) -> StoredModel:
    is_shipped = folder is None or (folder in _SHIPPED_NAMES and not Path(str(folder), SETTINGS).exists())
    where = Location.of(_SHIPPED / str(folder or _SHIPPED_NAMES[0]) if folder is None or is_shipped else folder)
    if not (where / SETTINGS).is_file():
        raise UserError(f"{where}: holds no {SETTINGS}; give a folder that `boaflow train` wrote")
    name = "the shipped model" if is_shipped else str(where)
    if "previous" in (read_record(where) or {}):
        name += " (from before its latest run, which has not finished)"
    stored = StoredModel(name, (where / SETTINGS).read_bytes(), (where / WEIGHTS).read_bytes())
    try:
        is_newer = stored.settings["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{where / SETTINGS}: not a model's settings; give a folder that `boaflow train` wrote"
        ) from error
    if is_newer:
        raise UserError(f"{where}: written by a newer shapeflow; upgrade to load it")
    return stored


def load_model(folder: PathLike | None = None) -> Model:
    """The model that `boaflow train` left in a folder, finished or not; or a shipped one.

    The shipped ones are "equivariant", the default, and "paper".
    """
    return find_model(folder).load()


def settings_bytes(settings: dict[str, Any]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION} | settings, indent=1).encode()
