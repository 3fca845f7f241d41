"""What counts as a word."""

import re

_BY_CHARACTER = r"[\u3040-\u30ff\u4e00-\u9fff]"  # Chinese and Japanese
WORD = _BY_CHARACTER + r"|\w+(?:['’]\w+)*"


def count_words(text: str) -> int:
    """By white space, which is several times quicker than finding each `WORD`."""
    return len((text if text.isascii() else re.sub(_BY_CHARACTER, " x ", text)).split())


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
