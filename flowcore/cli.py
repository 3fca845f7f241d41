"""Command lines built from settings, and the exit statuses that every command shares."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, get_origin

from pydantic.fields import FieldInfo

from flowcore.errors import RunError, UserError, first_line
from flowcore.interrupts import has_background_work
from flowcore.settings import Settings
from flowcore.uris import public_form

FAILED, USER_MISTAKE, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141


@dataclass(frozen=True)
class Command:
    """`action` is a `module:function`, imported only when needed. It takes the options; its result is printed."""

    name: str
    help: str
    settings: type[Settings]
    action: str
    positionals: str = ""
    """The settings that are given without a flag, in order, with spaces between."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def _add_option(parser: argparse.ArgumentParser, name: str, field: FieldInfo) -> None:
    flag, text = "--" + name.replace("_", "-"), field.description or ""
    if field.annotation is bool:
        parser.add_argument(flag, action="store_true", default=None, help=text)
        return
    repeats = get_origin(field.annotation) is list
    if not field.is_required() and field.default not in (None, []):
        text += f" (default: {', '.join(map(str, field.default)) if repeats else field.default})"
    parser.add_argument(flag, action="append" if repeats else "store", metavar=field.title or "N", help=text)


def _public_argument(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + public_form(value)


def parse_arguments(
    program: str, description: str, commands: Sequence[Command], argv: Sequence[str] | None
) -> tuple[Command, dict[str, Any]]:
    parser = _Parser(prog=program, description=description)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in commands:
        subparser = subparsers.add_parser(command.name, help=command.help, description=command.help)
        subparser.set_defaults(command=command)
        fields = dict(command.settings.model_fields)
        for name in command.positionals.split():
            subparser.add_argument(name, nargs="?", metavar=name.upper(), help=fields.pop(name).description)
        # A setting without a description is for job files and Python only.
        for name, field in fields.items():
            if field.description:
                _add_option(subparser, name, field)
        subparser.add_argument("--config", metavar="FILE", help="YAML file of these settings; options override it")
    known, others = parser.parse_known_args(argv)
    if others and all(map(os.path.exists, others)):
        raise UserError(
            f"{others[0]}: one file too many; give one path, and put quotes round a glob such as 'data/*.csv'"
        )
    if others:
        subparsers.choices[known.command.name].error(
            f"unrecognized arguments: {' '.join(map(_public_argument, others))}"
        )
    options = vars(known)
    return options.pop("command"), options


def run_program(program: str, description: str, commands: Sequence[Command], argv: Sequence[str] | None) -> int:
    """Run the command that `argv` names and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names can be beyond the terminal's encoding
    try:
        command, options = parse_arguments(program, description, commands, argv)
        if (summary := pkgutil.resolve_name(command.action)(**options)) is not None:
            print(summary, flush=True)
        return 0
    except UserError as error:
        message, status = " ".join(str(error).splitlines()), USER_MISTAKE
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python reports it again at exit
        return BROKEN_PIPE
    except (RunError, OSError) as error:
        message, status = first_line(error), FAILED
    except MemoryError:
        message, status = "out of memory; give it a smaller input or smaller settings, or more memory", FAILED
    except KeyboardInterrupt:
        message, status = (
            "interrupted; if the command keeps its work in a folder, running it again resumes",
            INTERRUPTED,
        )
    print(f"{program}: {message}", file=sys.stderr, flush=True)
    if has_background_work():
        os._exit(status)  # the command has cleaned up, and neither a compilation nor a dead store is worth waiting for
    return status
