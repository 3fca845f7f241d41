"""A command's settings. Each has one name, as an option, a keyword and a key of a job file."""

import io
import os
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from flowcore.errors import UserError, choices, first_line, shown
from flowcore.uris import public_form

T = TypeVar("T")
_LARGEST_INTEGER = 2**63 - 1


def _as_list(value: Any) -> Any:
    values = list(value) if isinstance(value, list | tuple) else [value]
    return [item for position, item in enumerate(values) if item not in values[:position]]


Several = Annotated[list[T], BeforeValidator(_as_list)]
"""One value or a list of them, without repeats; on the command line, an option that can be repeated."""

Where = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
"""A path or a URI."""


def checked_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError, ValueError:
        raise UserError(f"unknown encoding {shown(name)}; give one such as cp1252, latin-1 or utf-16") from None
    return name


Encoding = Annotated[
    Annotated[str, AfterValidator(checked_encoding)] | None,
    Field(title="NAME", description="the encoding of text files, such as cp1252 or utf-16 (default: UTF-8)"),
]
Quoting = Annotated[
    bool | None, Field(title="yes|no", description="whether quotes in a CSV or TSV file wrap cells, or are text")
]


def one_of(names: Collection[str], kind: str) -> AfterValidator:
    """For a setting that names an entry of a registry."""

    def checked(name: str) -> str:
        if name not in names:
            raise ValueError(f"unknown {kind} {shown(name)}; {choices(name, names)}")
        return name

    return AfterValidator(checked)


def in_words(names: Collection[str]) -> str:
    """For a help text: "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _read_job_file(path: str | os.PathLike[str]) -> dict[str, Any]:
    import yaml

    from flowcore.input_files import read_whole
    from flowcore.location import Location

    content = read_whole(file := Location.of(path))
    try:
        values = yaml.safe_load(content) or {}
    except RecursionError:
        raise UserError(f"{file}: is nested too deeply; write lines such as `seed: 0`") from None
    except (ValueError, KeyError, AttributeError) as error:  # as YAML makes a date, a number or a tagged value
        raise UserError(f"{file}: has a value that YAML cannot read ({first_line(error)}); mend or quote it") from error
    except yaml.YAMLError as error:
        place = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise UserError(f"{file}{place}: not YAML ({getattr(error, 'problem', 'it must be UTF-8 text')})") from error
    if not isinstance(values, dict):
        raise UserError(f"{file}: expected lines such as `seed: 0`")
    return {str(key).replace("-", "_"): value for key, value in values.items()}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*")
    @classmethod
    def _fits_64_bits(cls, value: Any, field: ValidationInfo) -> Any:
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, int) and abs(one) > _LARGEST_INTEGER:
                raise ValueError(f"`{field.field_name}` is too large; the limit is {_LARGEST_INTEGER:,}")
        return value

    @classmethod
    def load(cls, config: str | os.PathLike[str] | None = None, **given: Any) -> Self:
        """The job file's settings, overridden by those given that are not None."""
        given = {name: value for name, value in given.items() if value is not None}
        stored = _read_job_file(config) if config else {}
        try:
            return cls(**stored | given)
        except ValidationError as error:
            # A misspelt key is also the cause of a missing one, so it is the one to report.
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            in_file = bool(problem["loc"]) and problem["loc"][0] in stored.keys() - given.keys()
            raise UserError(
                (f"{public_form(os.fspath(config))}: " if config and in_file else "") + cls._explain(problem)
            ) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        path = [part for part in problem["loc"] if isinstance(part, str)]
        name = ".".join(path)
        if problem["type"] == "extra_forbidden":
            section: Any = cls
            for part in path[:-1]:
                section = section.model_fields[part].annotation
            return f"unknown setting {shown(name)}; {choices(path[-1], section.model_fields)}"
        if problem["type"] == "missing":
            return f"`{name}` is missing; give it with the command or in the --config file"
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        return f"`{name}` is {shown(problem['input'])}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
