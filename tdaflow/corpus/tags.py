"""Stage tags such as (Laughter): what a transcriber adds and the speaker never said."""

import re

BREAK = "\n\n"

_CUE = (
    r"(?:laugh(?:ter|s|ing)?|applau(?:se|ds|ding)|cheer(?:s|ing)?|music|video|audio|sing(?:s|ing)|"
    r"clap(?:s|ping)|sighs?|gasps?|coughs?|boos|booing|silence|pause|noises?|sounds?|crosstalk|"
    r"inaudible|unintelligible|unclear|bleep|beeps?)"
)
_ONLY_CUES = re.compile(rf"{_CUE}(?:\W+(?:{_CUE}|and|ends?|continues))*\W*", re.IGNORECASE)
_ANY_CUE = re.compile(rf"\b{_CUE}\b", re.IGNORECASE)
_SPEAKER = re.compile(r"[^\s:]+(?: [^\s:]+){0,2}:")
_BRACKETED = re.compile(r"\([^()\n]{1,120}\)|\[[^\[\]\n]{1,120}\]")
_SENTENCE_END = re.compile(r"""(?:^|[.?!…:—♫♪]["'”’]*|\n)\s*$""")
_MOST_WORDS = 8


def _is_tag(inside: str, between_sentences: bool, glued: bool) -> bool:
    if _ONLY_CUES.fullmatch(inside):
        return True
    if not inside[:1].isupper():
        return False
    if between_sentences and _SPEAKER.match(inside):
        return True
    # A whole sentence in brackets is the author's aside, and "(NASA)" within a sentence is part of it.
    if inside[-1] in ".?!" or len(inside.split()) > _MOST_WORDS:
        return False
    return between_sentences or glued or bool(_ANY_CUE.search(inside))


def without_tags(text: str) -> str:
    """The text with each tag replaced by a space, or by a paragraph break where it ends a sentence."""
    kept: list[str] = []
    position = 0
    for match in _BRACKETED.finditer(text):
        start, end = match.span()
        before, after = text[position:start], text[end : end + 1]
        between_sentences = bool(_SENTENCE_END.search(before[-8:]))
        if _is_tag(match[0][1:-1].strip(), between_sentences, glued=after.isalpha() or after == "("):
            kept += [before.rstrip(" "), BREAK if after.isupper() else "" if after in ".,;?!" else " "]
            position = end
    kept.append(text[position:])
    return "".join(kept).replace("♫", BREAK).replace("♪", BREAK)
