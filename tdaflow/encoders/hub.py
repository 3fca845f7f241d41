"""Whether a model needs the Hugging Face hub, and whether the hub is there."""

from contextlib import suppress
from pathlib import Path

MODULE_LIST = "modules.json"
_ANSWER_SECONDS = 5


def cached_folder(repository: str, revision: str) -> str | None:
    """The cache's copy, if it has the list of modules. Only then is an incomplete copy sure to fail to load."""
    from huggingface_hub import try_to_load_from_cache

    file = try_to_load_from_cache(repository, MODULE_LIST, revision=revision)
    return str(Path(file).parent) if isinstance(file, str) else None


def hub_answers(repository: str) -> bool:
    """Asks once, where the hub's client would try again and again."""
    from huggingface_hub import get_session, hf_hub_url

    with suppress(Exception):  # the HTTP library's errors, and the hub's own in offline mode
        return get_session().head(hf_hub_url(repository, MODULE_LIST), timeout=_ANSWER_SECONDS).status_code < 500
    return False
