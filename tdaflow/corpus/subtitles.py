"""The spoken words of SubRip and WebVTT files, and of transcripts that have a time on each line."""

import re
from itertools import pairwise

_TIME = r"(?:\d{1,3}:)?\d\d?:\d\d(?:[.,]\d{1,3})?"
_CUE_TIMES = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_CUE_TAG = re.compile(
    rf"</?(?:[cvibu]|font|lang|ruby|rt)(?:[. ][^<>\n]{{0,200}})?>|<{_TIME}>|\{{\\[^{{}}\n]{{1,80}}\}}"
)
_CUE_DASH = re.compile(r"^(?:- ?|>> ?|&gt;&gt; ?)")
_FEWEST_SCROLLING_CUES = 10
_NAME = r"[A-Z][\w.'’-]*+(?: [A-Z0-9][\w.'’-]*+(?!:\d)){0,2}+"
_LINE_TIMES = re.compile(
    rf"^[ \t]*+(?:[\[(]{_TIME}(?: *+--?>? *+{_TIME})?[\])]|\d\d?:\d\d:\d\d(?=\s))[ \t]*+\n?"  # before the words
    rf"|^[ \t]*+(?:{_NAME}  ++)?{_TIME}[ \t]*+\n"  # on a line of its own, perhaps after the speaker
    rf"| [\[(]{_TIME}[\])](?=:)",  # within the speaker's label
    re.MULTILINE,
)
_MINUTES = re.compile(r":[0-5][0-9]")


def _cue_lines(lines: list[str], is_last: bool) -> list[str]:
    """Of the lines from one cue's times to the next's, those that are spoken."""
    if "" in lines:
        lines = lines[: lines.index("")]
    elif lines and not is_last and lines[-1].strip().isdecimal():  # the next cue's number
        lines = lines[:-1]
    return [text for line in lines if (text := _CUE_TAG.sub("", line).strip())]


def _spoken_lines(subtitles: str, lines: list[str], starts: list[int]) -> str:
    cues = [_cue_lines(lines[start + 1 : stop], stop == len(lines)) for start, stop in pairwise([*starts, len(lines)])]
    # Automatic captions show each line again in the next cue, as it scrolls up.
    repeats = [False] + [bool(cue) and cue[:1] == earlier[-1:] for earlier, cue in pairwise(cues)]
    scrolls = bool(_WORD_TIME.search(subtitles)) or 2 * sum(repeats) > len(cues) >= _FEWEST_SCROLLING_CUES
    spoken = (line for cue, repeat in zip(cues, repeats, strict=True) for line in cue[scrolls and repeat :])
    return "\n".join(_CUE_DASH.sub("\n", line) for line in spoken)


def without_times(text: str) -> str:
    """A text that has no such times stays as it is."""
    if not _MINUTES.search(text):
        return text
    lines = text.lstrip().split("\n")
    starts = [place for place, line in enumerate(lines) if _CUE_TIMES.match(line)]
    if starts and (starts[0] < 2 or lines[0].startswith("WEBVTT")):
        return _spoken_lines(text, lines, starts)
    without, count = _LINE_TIMES.subn("", text)
    return without if count > 1 else text
