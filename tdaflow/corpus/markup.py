"""A text without the marks of HTML, Markdown and subtitle files. Where they end a block, a blank line stands."""

import html
import re
from collections.abc import Callable

from tdaflow.corpus.subtitles import without_times

BREAK = "\n\n"

# Only HTML's own names, so that `<unk>` and `a<b and c>d` stay.
_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|figcaption|figure|footer|form|h[1-6]|"
    "head|header|hr|html|li|main|nav|ol|p|pre|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_INLINE_TAGS = (
    "a|abbr|b|big|button|cite|code|del|em|font|i|iframe|img|input|ins|kbd|label|link|mark|meta|q|s|small|source|span|"
    "strike|strong|sub|sup|time|tt|u|video|wbr"
)
_ATTRIBUTES = (
    r"""(?:\s++(?:[\w:-]{1,40}+\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)|async|checked|hidden|nowrap|open))*+"""
)
_TAG = re.compile(rf"</?(?:({_BLOCK_TAGS})|{_INLINE_TAGS}){_ATTRIBUTES}\s*+/?>|<[!?](?:doctype|xml)[^<>]*+>", re.I)
_HIDDEN_START = re.compile(rf"<!--|<(script|style){_ATTRIBUTES}\s*+>", re.I)
_RAISED_NOTE = re.compile(r"(?<=[.?!,;:\"”])<sup\b[^<>]*+>(?:<[^<>]*+>|[^<>]){1,12}?</sup>", re.I)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}\d{0,2}|#\d{1,6}|#[xX][\da-fA-F]{1,5});")

_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.*\n){0,40}?---\n")
_RULE_OR_FENCE = r"(?:[-*_=][ \t]*+){3,}+|(?:```|~~~)[\w+#-]*+[ \t]*+|\|?(?:[ \t]*+:?-++:?[ \t]*+\|)++[-: \t]*+"
_LINK_TARGET = r"\[[^\[\]\n]{1,80}\]:[ \t]*+\w++://\S++.*"
_LINE_OF_MARKS = re.compile(rf"^[ \t]*+(?:{_RULE_OR_FENCE}|{_LINK_TARGET})$", re.M)
_HEADING = re.compile(r"^ {0,3}(?:#{1,6}[ \t]++|#{2,6}+(?=\w))(.*)", re.M)
_TABLE_ROW = re.compile(r"^[ \t]*+\|(.*)\|[ \t]*+$", re.M)
_QUOTE_MARKS = re.compile(r"^[ \t]*+(?:>[ \t]?)++(?!=|\d++(?![.)]))", re.M)
_BULLET = re.compile(r"^[ \t]*+(?:[-*+–][ \t]++(?:\[[ xX]\] )?|\[\^\w{1,20}\]: )|[•‣◦▪●■➢►][ \t]*+", re.M)
_LINK = re.compile(r"!?\[([^\[\]\n]{0,500}+)\]\((?=[^\s()]*[/.#])(?:[^\s()]|\([^\s()]*+\))++(?: \"[^\"\n]*+\")?\)")
_AUTOLINK = re.compile(r"<(\w++://[^\s<>]++|[\w.+-]++@[\w.-]++)>")
_CODE = re.compile(r"(?<!`)`([^`'\s][^`\n]{0,300}+)`(?!`)")
_EMPHASIS = re.compile(
    r"(?<![\w*\\])(\*{1,3}+|_{1,3}+|~~)(?![\s*_])((?:[^\n*_~]|(?<=\w)_(?=\w)|~(?!~)){1,1000}+)(?<!\s)\1(?![\w*])"
)
_FOOTNOTE = re.compile(
    r"(?<=[^\w\s\[])(?:\[\d{1,3}(?:[,–-] ?\d{1,3})*+\])++|\[(?:\^\w{1,20}|citation needed)\]|"
    r"(?<=[.?!])\[(?:[a-z]|note \d\d?)\]|(?<=[.?!])[⁰¹²³⁴-⁹†‡]++"
)
_ESCAPED = re.compile(r"(?<!\\)\\([*_#`])")


def _without_hidden_parts(text: str) -> str:
    """Comments, scripts and style sheets."""
    kept, position = [], 0
    while start := _HIDDEN_START.search(text, position):
        if not (end := re.compile(f"</{start[1]}>" if start[1] else "-->", re.I).search(text, start.end())):
            break
        kept.append(text[position : start.start()])
        position = end.end()
    return " ".join([*kept, text[position:]])


def _without_html(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(lambda tag: BREAK if tag[1] else "", _RAISED_NOTE.sub(" ", _without_hidden_parts(text)))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _heading(match: re.Match[str]) -> str:
    return BREAK + re.sub(r" #{1,6}$", "", match[1].rstrip()) + BREAK


def _table_row(match: re.Match[str]) -> str:
    return BREAK + ", ".join(filter(None, map(str.strip, match[1].split("|")))) + BREAK


# Each step has the characters that it needs one of. Looking for those is many times faster than its pattern.
_MARKDOWN_STEPS: list[tuple[str, re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    ("\n", _FRONT_MATTER, ""),
    (">", _QUOTE_MARKS, ""),
    ("\n", _LINE_OF_MARKS, ""),
    ("#", _HEADING, _heading),
    ("|", _TABLE_ROW, _table_row),
    ("\n*+•‣◦▪●■➢►", _BULLET, BREAK),
    ("[", _LINK, r"\1"),
    ("<", _AUTOLINK, r"\1"),
    ("[⁰¹²³⁴⁵⁶⁷⁸⁹†‡", _FOOTNOTE, " "),
    ("`", _CODE, r"\1"),
    ("*_~", _EMPHASIS, r"\2"),
    ("*_~", _EMPHASIS, r"\2"),  # one kind can hold another
    ("\\", _ESCAPED, r"\1"),
]


def _without_markdown(text: str) -> str:
    for characters, pattern, replacement in _MARKDOWN_STEPS:
        if any(character in text for character in characters):
            text = pattern.sub(replacement, text)
    return text


def without_markup(text: str) -> str:
    """Its lines end in `\\n`.

    >>> without_markup("A <b>bold</b> and *slanted* [link](https://example.com) &amp; more.")
    'A bold and slanted link & more.'
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _without_html(without_times(text))
    return _without_markdown(text)
