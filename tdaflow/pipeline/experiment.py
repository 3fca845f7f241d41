"""What the grid's trials and the predictor's job are given."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from flowcore.digests import code_version, digest
from tdaflow.evaluation.blocks import BLOCKS
from tdaflow.evaluation.descriptions import Descriptions, Fold, source_of
from tdaflow.evaluation.estimators import Estimator
from tdaflow.pipeline.blocks import descriptions_of
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.pipeline.task import Task
from tdaflow.settings import StudySettings
from tdaflow.topology.vectorisers import Representation


def evaluation_version(caller: str) -> str:
    return code_version("tdaflow.evaluation", "scikit-learn", callers=(__name__, caller))


@dataclass(frozen=True)
class Features:
    """It holds addresses. A worker reads the features for itself, once for all its trials."""

    corpus: DescribedCorpus = field(compare=False)
    settings: StudySettings = field(compare=False)
    cache_key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def fold(self, representation: Representation, is_training: np.ndarray) -> Fold:
        return Fold(_descriptions(self), representation, np.flatnonzero(is_training), self.settings.seed)

    def inputs_of(self, blocks: Iterable[str], representation: Representation) -> list[object]:
        """All that these blocks read, for a key. Without diagrams, it is the same under every vectoriser."""
        inputs: list[object] = []
        for name in blocks:
            source = source_of(name, representation)
            inputs += [name, source and self.corpus.outputs[source].identity]
            if BLOCKS[name].reads == "diagrams":
                inputs += [representation.vectoriser, representation.resolution, representation.sigma]
        return inputs


@lru_cache(maxsize=2)
def _descriptions(features: Features) -> Descriptions:
    return descriptions_of(features.corpus, features.settings.degree)


@dataclass(frozen=True)
class Experiment:
    task: Task
    settings: StudySettings
    features: Features
    evenly_spaced: Features
    """Of the same documents without their layout, which is how the predictor sees them."""
    estimators: Mapping[str, Estimator]

    @property
    def representations(self) -> list[Representation]:
        return self.settings.representations(self.features.corpus.encoders)

    @cached_property
    def _evenly_spaced_texts(self) -> str:
        return digest(self.evenly_spaced.corpus.used.keys("text_key"))

    def predictor_inputs(self, representation: Representation) -> list[object]:
        inputs = self.evenly_spaced.inputs_of(self.settings.predictor_block, representation)
        return [self._evenly_spaced_texts, self.settings.fewest_sentences, *inputs]
