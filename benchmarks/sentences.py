"""The sentence splitter against pysbd, on prose whose sentences people have marked.

    python benchmarks/sentences.py BROWN_FOLDER

The folder is NLTK's copy of the Brown corpus. Each paragraph is joined into one line, and a
sentence counts as right if it has exactly the letters and digits of a marked one.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pysbd
from nltk.tokenize.treebank import TreebankWordDetokenizer

import tdaflow


def brown_sentence(line):
    """The corpus doubles some marks, and sets quotes apart as the Treebank does."""
    words = [token.rpartition("/")[0] for token in line.split()]
    if len(words) > 1 and words[-1] == words[-2] and words[-1] in "?!;":
        words.pop()
    text = TreebankWordDetokenizer().detokenize(words)
    return re.sub(r" ([.,;:?!])(?=\s|$)", r"\1", text).replace("''", '"').replace("``", '"')


def brown(folder):
    """Each text's paragraphs. The corpus can end a sentence at a semicolon or a colon, which no splitter does."""
    for file in sorted(folder.glob("c[a-r][0-9][0-9]")):
        blocks = filter(str.strip, re.split(r"\n\s*\n", file.read_text()))
        lines = ("\n".join(map(brown_sentence, filter(str.strip, block.splitlines()))) for block in blocks)
        yield [re.split(r"(?<![;:])\n", block) for block in lines]


def letters(sentences):
    return Counter(filter(None, (re.sub(r"[\W_]", "", sentence) for sentence in sentences)))


def measure(split, documents):
    texts = ["\n\n".join(" ".join(block).replace("\n", " ") for block in blocks) for blocks in documents]
    start = time.perf_counter()
    found = list(map(split, texts))
    seconds = time.perf_counter() - start
    pairs = [
        (letters(ours), letters(sentence for block in blocks for sentence in block))
        for ours, blocks in zip(found, documents, strict=True)
    ]
    marked = sum(truth.total() for _, truth in pairs)
    right = sum((ours & truth).total() for ours, truth in pairs)
    count_error = np.mean([abs(ours.total() / truth.total() - 1) for ours, truth in pairs])
    return f"{right / marked:.1%} of {marked:,} sentences, count off by {count_error:.1%}, {seconds:.2f} s"


if __name__ == "__main__":
    splitters = {"ours": tdaflow.split_sentences, "pysbd": pysbd.Segmenter().segment}
    documents = list(brown(Path(sys.argv[1])))
    for name, split in splitters.items():
        print(f"{name}: {measure(split, documents)}", flush=True)
