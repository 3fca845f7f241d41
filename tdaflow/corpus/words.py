"""What counts as a word."""

WORD = r"[\u3040-\u30ff\u4e00-\u9fff]|\w+(?:['’]\w+)*"  # Chinese and Japanese go by character


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
