"""Speakers' labels in a transcript, such as `KB:` and `Chris Anderson:`."""

import re
from collections import Counter

from tdaflow.corpus.markup import BREAK
from tdaflow.corpus.words import word_set

_COLON = re.compile(r":(?=\s|[\"“(\[A-Z])")
_NAME = r"[A-ZÀ-ÖØ-Þ][\w'’-]*+"
_TITLE = r"(?:Mrs?|Ms|Dr|MRS?|MS|DR|[A-Z])\. ?"
_LABEL = re.compile(
    rf"(?:^|\n|(?<![ .][A-Z])[.?!…—–\"”)\]]) *+"
    rf"((?:{_TITLE}){{0,2}}{_NAME}(?: (?:{_TITLE}|de |van |von )?(?:{_NAME}|\d\d?)){{0,3}})\Z"
)
_LONGEST_LABEL = 60
_ROLE = re.compile(
    r"(?:\w+ )?(?:announcer|audience|boy|caller|child|girl|host|interviewee|interviewer|man|moderator|narrator|"
    r"reporter|speaker|voice|woman)(?:[ _](?:member|\d+|[a-z]|one|two|three|four|five))?",
    re.IGNORECASE,
)
# These introduce the author's own next words.
_LEAD_INS = word_set(
    "advantage advantages again ai also and another answer article asap bonus btw but caution chapter con conclusion "
    "cons day dc definition disadvantage disadvantages disclaimer edit eg eta eu example examples fact figure finally "
    "first fourth fyi hint id ie imo important item lesson level listen look nb next no note now number ok okay one "
    "option or part pc phase plan point pps pro problem pros ps question re reason remember result rule second section "
    "see so solution source stage step summary table the third three tip tl tldr tv two uk un update us warning "
    "week yes"
)


def _is_lead_in(label: str) -> bool:
    return label.split()[0].lower() in _LEAD_INS


def is_sure_speaker(label: str) -> bool:
    """Even if it occurs only once."""
    is_initials = len(label) == 2 and label.isalpha() and label.isupper()
    return (bool(_ROLE.fullmatch(label)) and not label.startswith("The ")) or (is_initials and not _is_lead_in(label))


def without_speakers(text: str) -> str:
    """A label goes if it is a role or two initials, if it recurs, or if it is a name in a text that has such labels."""
    found = []
    for colon in _COLON.finditer(text):
        if label := _LABEL.search(text, max(colon.start() - _LONGEST_LABEL, 0), colon.start()):
            found.append(label)
    counts = Counter(label[1] for label in found)
    speakers = {
        name for name, count in counts.items() if is_sure_speaker(name) or (count > 1 and not _is_lead_in(name))
    }
    if not speakers:
        return text
    # Single words are as often headings, unless the text is laid out as a dialogue.
    is_by_lines = all(label[0].startswith("\n") or not label.start() for label in found)
    kept, position = [], 0
    for label in found:
        name = label[1]
        if name in speakers or (not _is_lead_in(name) and (" " in name or name.isupper() or is_by_lines)):
            kept.append(text[position : label.start(1)])
            position = label.end() + 1
    return BREAK.join([*kept, text[position:]])
