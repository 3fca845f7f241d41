import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdaflow import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "That is the end.|Next one.|I agree.|OK, fine.",
        "It was 1999.|Then it was not.|20 years went by.",
        "Dr. Who met Mr. and Mrs. Smith at 3.5 p.m. on Jan. 5. |They left.",
        "She got her M.D.'s approval first.",
        "He has a Ph.D. in physics from the U.S. Naval Academy.",
        "I left the U.S. |The rest is history.",
        "J. K. Rowling wrote it, e.g. The Prisoner.",
        "So did I. |Then we left.",
        'He asked, "Why me?"|Nobody knew.',
        'Nobody knew.|"Why me?" he asked.',
        '"Why me?"|"Why not?"',
        "Wait... what? |No!",
        "See www.Example.Org or ASP.NET for it.",
        "it is all lower case . |nothing else marks it .",
        "1. Go home. |2. Sleep.",
        "A heading\n\n|A line that is\nwrapped.",
        "no punctuation\n|only lines",
        "Ça va.|Élodie est là. |Привет! |你好。|再见。",
        "The agency (NASA) paid for my 401(k) plan (in 2011).",
        "(Most animals would not.) |We did.",
    ],
)
def test_text_splits_exactly_at_the_bars(marked):
    assert split_sentences(marked.replace("|", "")) == [" ".join(part.split()) for part in marked.split("|")]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("How are you?(Laughter)It's great.(Applause)", ["How are you?", "It's great."]),
        ("I was (Laughter) not sure [applause].", ["I was not sure."]),
        ("Listen.(Dolphin noises)(Audience: Yes.)Good.", ["Listen.", "Good."]),
        ("He said(Laughter)And then he left", ["He said", "And then he left"]),
        ("♫ la la ♫♫ di da ♫", ["la la", "di da"]),
        ("(Music)(Applause)", []),
        ("", []),
    ],
)
def test_stage_tags_are_dropped(text, sentences):
    assert split_sentences(text) == sentences


@given(st.text("aZé1.?!\"'’ \n—", max_size=60))
def test_no_letter_is_lost_or_doubled(text):
    assert [c for c in "".join(split_sentences(text)) if c.isalnum()] == [c for c in text if c.isalnum()]
