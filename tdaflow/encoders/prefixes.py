"""Some models were trained with a prefix before every input, and give worse vectors without it."""

import re
from collections.abc import Mapping
from enum import Enum


class Prefix(Enum):
    """How to choose one, when the user gives none. Stored predictors rely on these rules, so add and do not edit."""

    ADVISED = "advised"
    DEFAULT_PROMPT = "default prompt"
    """Only the model's default prompt. A predictor that records no prefix was fitted so."""


# Sentences are compared with each other, so a prompt for search queries is not among these.
_PROMPT_NAMES = ("clustering", "sts", "classification", "document", "passage", "corpus")
# Their model cards ask for it when vectors are features, but their configurations do not.
_E5, _E5_PREFIX = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?", re.I), "query: "


def chosen_prefix(prefix: str | Prefix, model: str, prompts: Mapping[str, str], default_prompt: str | None) -> str:
    """`prompts` and the name of the `default_prompt` are from the model's configuration."""
    if isinstance(prefix, str):
        return prefix
    if default_prompt or prefix is Prefix.DEFAULT_PROMPT:
        return prompts.get(default_prompt or "", "")
    if _E5.fullmatch(model):
        return _E5_PREFIX
    by_name = {name.lower(): prompt for name, prompt in prompts.items() if prompt}
    return next((by_name[name] for name in _PROMPT_NAMES if name in by_name), "")
