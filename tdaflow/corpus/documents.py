"""Records as documents: split into sentences, and used or skipped with a reason."""

from dataclasses import dataclass

from flowcore.digests import digest
from tdaflow.corpus.records import Record
from tdaflow.corpus.sentences import split_sentences

_RUN_ON_WORDS = 60


@dataclass(slots=True)
class Document:
    id: str
    title: str
    fields: dict[str, str]
    text: str
    sentences: list[str]
    key: str
    """Names the sentences or the given vectors, so that equal documents share their work."""
    skipped: str = ""


def as_document(record: Record, min_sentences: int, title_column: str | None) -> Document:
    sentences = record.cloud.sentences if record.cloud else split_sentences(record.text)
    key = record.cloud.key if record.cloud else digest(sentences)
    if record.skipped or len(sentences) >= min_sentences:
        reason = record.skipped
    elif len(sentences) == 1 and len(sentences[0].split()) > _RUN_ON_WORDS:
        reason = "no punctuation or line breaks to split at"
    elif sentences:
        reason = f"fewer than {min_sentences} {'vectors' if record.cloud else 'sentences'}"
    else:
        reason = "only tags or punctuation" if record.text.strip() else "no text"
    title = record.fields.get(title_column or "", "").strip() or record.id
    return Document(record.id, title, record.fields, record.text, sentences, key, reason)
