"""Which line breaks and list numbers part a text's sentences, and which only wrap one."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from tdaflow.corpus.markup import BREAK

_BLANK_LINE = re.compile(r"\n\s*\n")
_ITEM_NUMBER = re.compile(r"([0-9](?<!\S.)[0-9]?)[.)][ \t]")
_BEFORE_A_LIST = re.compile(r"(?:^|[\n:.;!?])[ \t]*\Z")
_LONGEST_ITEM_IN_LINE = 300
_LINES_PER_STRAY_STOP = 4
_WRAPPED_WIDTHS, _FULL_SHARE = range(50, 133), 0.75
_LEADS_ON = re.compile(r"(?:[,;–—-]|\b(?:[A-Z][a-z]{0,3}\.|an?|and|as|at|by|for|from|in|of|on|or|that|the|to|with))\Z")


def _list_items(text: str) -> Iterator[int]:
    """Where the items of numbered lists start. A list counts up from 1, which follows a line break or a stop."""
    first, last, expected = None, 0, 0
    for match in _ITEM_NUMBER.finditer(text):
        start, number = match.start(), int(match[1])
        before = _BEFORE_A_LIST.search(text[max(start - 9, 0) : start])
        starts_line = before is not None and ("\n" in before[0] or not start)
        if number == 1 and before:
            first, last, expected = start, start, 2
            if starts_line:
                yield start
        elif number == expected and (before or (start - last < _LONGEST_ITEM_IN_LINE and "\n" not in text[last:start])):
            yield from [start] if first is None else [first, start]
            first, last, expected = None, start, expected + 1


def _with_items_apart(text: str) -> str:
    if "1." not in text and "1)" not in text:
        return text
    starts = sorted({0, *_list_items(text), len(text)})
    return BREAK.join(text[start:stop] for start, stop in pairwise(starts))


def _is_wrapped(lines: list[str]) -> bool:
    """Whether every line but the last is about as long as a page is wide."""
    width = max(map(len, lines))
    return width in _WRAPPED_WIDTHS and all(len(line) >= _FULL_SHARE * width for line in lines[:-1])


def _unwrapped(lines: list[str]) -> str:
    """In punctuated text, a line stands alone if it is short, as a heading is, and a capital follows."""
    width, pieces = max(map(len, lines)), []
    for line, following in pairwise(lines):
        is_full = width <= _WRAPPED_WIDTHS[-1] and len(line) + len(following.split()[0]) >= _FULL_SHARE * width
        stands_alone = following[0].isupper() and not is_full and not _LEADS_ON.search(line[-12:])
        pieces += [line, BREAK if stands_alone else " "]
    return "".join([*pieces, lines[-1]])


def paragraphs_of(text: str, count_ends: Callable[[str], int]) -> list[str]:
    """Pieces that no sentence reaches across. `count_ends` gives the number of punctuated sentences in a text."""
    blocks = [
        lines for block in _BLANK_LINE.split(text) if (lines := [*filter(None, map(str.strip, block.splitlines()))])
    ]
    if any(len(lines) > 1 for lines in blocks):
        ends = count_ends(text)
        is_unpunctuated = _LINES_PER_STRAY_STOP * ends <= sum(map(len, blocks))
        text = BREAK.join(
            BREAK.join(lines)
            if is_unpunctuated and not (ends and lines[0][0].isupper() and _is_wrapped(lines))
            else _unwrapped(lines)
            for lines in blocks
        )
    return _BLANK_LINE.split(_with_items_apart(text))
