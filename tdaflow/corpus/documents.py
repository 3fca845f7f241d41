"""Records as documents: split into sentences, and used or skipped with a reason."""

from dataclasses import dataclass

from flowcore.shards import digest
from tdaflow.corpus.records import Record
from tdaflow.corpus.sentences import split_sentences


@dataclass
class Document:
    id: str
    title: str
    fields: dict[str, str]
    sentences: list[str]
    key: str
    """Names the sentences, so that equal texts share their work."""
    skipped: str = ""


def as_document(record: Record, min_sentences: int, title_column: str | None) -> Document:
    sentences = split_sentences(record.text)
    if record.skipped or len(sentences) >= min_sentences:
        reason = record.skipped
    elif sentences:
        reason = f"fewer than {min_sentences} sentences"
    else:
        reason = "only tags or punctuation" if record.text.strip() else "no text"
    title = record.fields.get(title_column or "", "").strip() or record.id
    return Document(record.id, title, record.fields, sentences, digest(sentences), reason)
