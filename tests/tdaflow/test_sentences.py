import textwrap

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
        "He said (Music is life) ok. |I like art (music) too.",
        "It was fine. |(See the appendix) Next came rain.",
        "[The firm] said no. |Note: it did. |Note: twice.",
        "It rained. |😀 We stayed in. |#wet was the word. |→ Then sun. |€5 went on tea. |'' Fine.",
        "It ended.* |Then came more.",
        "Ask Yahoo!, Acme Inc., The Times or me.",
        "Write to Jane.Doe@example.com or J.Doe.Smith@Example.Org today. |Thanks.",
        "It was . . . I do not know . . . odd. |It ended. . . . |Then no more.",
        "we met mr . brown at the mill . |he showed us the wheel .",
        "Steps: |1. Go home |2. Eat |3. Sleep",
        "Steps:\n|1. Go home. |Be quick.\n|2) Sleep",
        "Pros:\n\n|1. Cheap.\n|1. Fast.\n   |1. Very\n|4. Small\n|a) Light",
        "The steps are 1. mix, 2. bake and 3. eat.",
        "I had 1. |She had 2. |He had 3. |Fine.",
        'It was fun. |:) Loved it. |"What?" Tom asked. |WEBVTT has a --> b at 10:30.',
        "Star Wars: A New Hope is great. |Star Wars: The Last Jedi is not. |Blade Runner: The Final Cut is.",
        "I am a doctor. |BP: 120 over 80. |Chief Complaint: pain. |ECG: normal. |Great Voice: she sings.",
        "Speed: Slow.\n|Safety: Medium.\n\n|Speed: Fast.\n|Safety: High.",
        "We won 2 to 1. |They lost. |It was 12. |Then 13.",
        "so we bake\n|add 1.5 cups\n|ask dr. brown\n|then bake it.",
        "we bake.\n|weigh the flour\n|mix it\n|leave it warm",
        "The mill\n|It stands beside the river, and was rebuilt after a flood by Mr.\nBrown and\nSons. |It is shut.",
        "The mill that stands beside the river was rebuilt after the flood\nby a firm from the town, which also put "
        "up the bridge and the new\nschool, and which went on to repair most of the houses along the\nstreet.",
        "If a<b and c>d then <unk> is 2 * 3 * 4 or x[1] or my_long_name.",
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
        ("Good. (Laughter) Now. (Ball squeaks) Oh. (Dog barking) Hm.", ["Good.", "Now.", "Oh.", "Hm."]),
        ("(Music)(Applause)", []),
        ("", []),
    ],
)
def test_stage_tags_are_dropped(text, sentences):
    assert split_sentences(text) == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("One.<br /><br />Two <i>is</i> here<P class='a'>Three &amp; more", "One.|Two is here|Three & more"),
        ("<style>p {a: b}</style><!-- no. --><h1>Top</h1>It is.<sup>2</sup> So.", "Top|It is.|So."),
        ("Know this.\n* One.\n- two\n  + [x] three\n• four • five", "Know this.|One.|two|three|four|five"),
        (
            "---\ntitle: A\n---\n# Top #\nIt is **very *so* good**. _Yes._ `Code` too.",
            "Top|It is very so good.|Yes.|Code too.",
        ),
        ("> Said.\n\n***\n[A page](https://a.org/b_(c)). ![A cat](cat.png)", "Said.|A page.|A cat"),
        ("| a | b |\n|---|:-:|\n| c | d |", "a, b|c, d"),
        ("It ended.[1][2] It began.² It went on.[^a] Done.", "It ended.|It began.|It went on.|Done."),
        (
            "1\r\n00:00:00,000 --> 00:00:01,000\r\nThe <i>mill</i> is\r\n\r\n2\r\n00:00:01,000 --> 00:00:02,000\r\n"
            "old. It has\r\n3\r\n\r\n3\r\n00:00:02,000 --> 00:00:03,000\r\nwheels.\r\n- Yes?\r\n",
            "The mill is old.|It has 3 wheels.|Yes?",
        ),
        (
            "WEBVTT\n\nNOTE a remark\n\nintro\n00:00.000 --> 00:01.000 align:start\n \n"
            "<v Ann>so<00:00.500><c> we</c>\n\n"
            "00:01.000 --> 00:02.000\nso we\nbake bread\n",
            "so we|bake bread",
        ),
        (
            "Kate Brown: Why?Sam Jones: Because.KB: Oh. SJ: Step One: Wait — KB: No.",
            "Why?|Because.|Oh.|Step One: Wait —|No.",
        ),
        ("Alice: hi\nBob: hello\nAlice: bye\nSpeaker 2: wait", "hi|hello|bye|wait"),
        ("[00:00:01] Jo Smith: Welcome.\n[00:00:05] Al Doe: Thanks.\n[00:00:09] Jo Smith: Go.", "Welcome.|Thanks.|Go."),
        ("0:00\nso today\n0:03\nwe bake\nJo Smith  0:09\nbread", "so today|we bake|bread"),
        ("[00:00.000 --> 00:04.000]  Welcome to the\n[00:04.000 --> 00:08.000]  show.", "Welcome to the show."),
        ("Speaker 1 (00:01): We are in\nSpeaker 1 (00:04): York. [door slams] Oh.[a] So.", "We are in York.|Oh.|So."),
        ("0:00.0 --> 0:01.0\nNo.\n\n0:01.0 --> 0:02.0\nNo.\nI said no.", "No.|No.|I said no."),
        ("I saw it. Star Wars: A New Hope. DNA: The code.", "I saw it.|Star Wars: A New Hope.|DNA: The code."),
    ],
)
def test_marks_times_and_speakers_labels_are_no_part_of_a_sentence(text, sentences):
    assert split_sentences(text) == sentences.split("|")


@pytest.mark.parametrize("width", [30, 45, 72, 100])
@pytest.mark.parametrize("case", [str, str.lower])
def test_wrapping_long_sentences_changes_nothing(width, case):
    sentences = [
        case(f"The mill, number {k}, " + "and the wheel that drove its stones " * 7 + "are gone.") for k in range(5)
    ]
    assert split_sentences(textwrap.fill(" ".join(sentences), width)) == sentences


@given(st.text("aZé1.?!\"'’ \n—", max_size=60))
def test_no_letter_is_lost_or_doubled(text):
    assert [c for c in "".join(split_sentences(text)) if c.isalnum()] == [c for c in text if c.isalnum()]
