"""A model on disk: weights in safetensors, beside a JSON of settings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowcore.errors import UserError, first_line
from flowcore.location import Location, PathLike

if TYPE_CHECKING:
    from boaflow.models.model import Model

WEIGHTS, SETTINGS = "model.safetensors", "model.json"
FORMAT_VERSION = 1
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

    def load(self) -> "Model":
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


def find_model(folder: PathLike | None = None) -> StoredModel:
    is_shipped = folder is None or (folder in _SHIPPED_NAMES and not Path(folder, SETTINGS).exists())
    where = Location.of(folder if folder is not None and not is_shipped else _SHIPPED / (folder or _SHIPPED_NAMES[0]))
    if not (where / SETTINGS).is_file():
        raise UserError(f"{where}: holds no {SETTINGS}; give a folder that `boaflow train` wrote")
    name = "the shipped model" if is_shipped else str(where)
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


def load_model(folder: PathLike | None = None) -> "Model":
    """The model that `boaflow train` left in a folder, finished or not; or a shipped one.

    The shipped ones are "equivariant", the default, and "paper".
    """
    return find_model(folder).load()


def save_model(folder: Location, weights: bytes, settings: dict[str, Any]) -> None:
    (folder / WEIGHTS).write_bytes(weights)
    (folder / SETTINGS).write_bytes(json.dumps({"format_version": FORMAT_VERSION} | settings, indent=1).encode())
