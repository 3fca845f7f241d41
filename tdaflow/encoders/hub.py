"""Whether a model needs the Hugging Face hub, and whether the hub is there."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

MODULE_LIST, MODULE_SETTINGS = "modules.json", "sentence_bert_config.json"
MARKERS = (MODULE_LIST, "config.json")
"""Every model has one of these."""
_ANSWER_SECONDS = 5


def unsettled_files(repository: str, revision: str) -> list[str]:
    """Which of these files the cache neither has nor knows to be absent. A model would load without them, wrongly."""
    from huggingface_hub import try_to_load_from_cache

    look_up = partial(try_to_load_from_cache, repository, revision=revision)
    names, tokeniser = [MODULE_LIST, "config_sentence_transformers.json"], ["tokenizer_config.json", "tokenizer.json"]
    if isinstance(module_list := look_up(MODULE_LIST), str):
        folders = [
            one["path"] for one in json.loads(Path(module_list).read_bytes()) if one["type"].endswith("Transformer")
        ]
        names += [f"{folder}/{name}".lstrip("/") for folder in folders for name in [MODULE_SETTINGS, *tokeniser]]
    else:
        names += tokeniser
    return [name for name in names if look_up(name) is None]


def cached_folder(repository: str, revision: str) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    files = (try_to_load_from_cache(repository, name, revision=revision) for name in MARKERS)
    return next((str(Path(file).parent) for file in files if isinstance(file, str)), None)


def hub_answers(repository: str) -> bool:
    """Asks once, where the hub's client would try again and again."""
    from huggingface_hub import get_session, hf_hub_url

    with suppress(Exception):  # the HTTP library's errors, and the hub's own in offline mode
        return get_session().head(hf_hub_url(repository, MODULE_LIST), timeout=_ANSWER_SECONDS).status_code < 500
    return False
