"""Random contexts that grow: authors by papers, with a period for each paper.

Authors arrive, work at uneven rates and retire. A paper's first author finds partners among earlier partners, their
partners, the own group, nearby groups or anyone. Each context draws its own mix of these, and its own rates.
"""

import numpy as np
import scipy.sparse

PERIODS = 24


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _activity(random: np.random.Generator, authors: int) -> np.ndarray:
    """By period and author. Productive authors tend to have come earlier, and to stay longer."""
    talent = random.lognormal(0, random.uniform(0.4, 1.2), authors)
    lateness = random.random(authors) ** (random.uniform(0.3, 1) * talent ** random.uniform(0, 0.6))
    age = np.arange(PERIODS)[:, None] - np.floor(PERIODS * (1.1 * lateness - 0.15))
    career = 1 + PERIODS * _log_uniform(random, 0.2, 2) * talent ** random.random() * random.exponential(size=authors)
    drift = random.normal(0, random.uniform(0.05, 0.3), age.shape).cumsum(axis=0)
    experience = np.clip((age + 1) / random.uniform(1, 8), 0, 1) ** 0.5
    return talent * experience * (age < career) * np.exp(drift - drift.mean(axis=0))


def _surroundings(random: np.random.Generator, authors: int) -> tuple[np.ndarray, np.ndarray]:
    """Which authors share a group, and how near their groups' subjects are."""
    groups = max(round(authors / _log_uniform(random, 4, 25)), 2)
    group = random.choice(groups, authors, p=random.dirichlet(np.full(groups, _log_uniform(random, 0.7, 5))))
    places = random.standard_normal((groups, random.integers(2, 5)))
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    return group[:, None] == group, np.exp(-random.uniform(1, 4) * distances)[group][:, group]


def _joint_papers(random: np.random.Generator, activity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table of papers by authors, and each paper's period."""
    authors = activity.shape[1]
    same_group, nearness = _surroundings(random, authors)
    mix = np.array([4, 1, 1, 0.25, 0.1]) * random.lognormal(0, 0.8, 5)
    rate, more, memory = _log_uniform(random, 0.1, 1), _log_uniform(random, 0.1, 1.5), random.uniform(0.5, 0.95)
    attraction, fame = random.uniform(0.3, 1.2), random.uniform(0, 0.7)
    ties, papers = np.zeros((authors, authors), np.float32), []
    for now in activity:
        is_new = (now > 0) & ~ties.any(axis=1)
        leaders = np.repeat(np.arange(authors), random.poisson(rate * np.minimum(now, 8) + 0.4 * is_new))
        appeal = now**attraction * (1 + (ties > 0).sum(axis=1)) ** fame
        known, others = np.sqrt(ties), np.arange(authors) != leaders[:, None]
        ways = [ties[leaders] * (now > 0), known[leaders] @ known * np.sqrt(appeal)]
        ways += [same_group[leaders] * appeal, nearness[leaders] * appeal, appeal]
        weights = sum(
            share * way / (way.sum(axis=1, keepdims=True) + 1e-9)
            for share, way in zip(mix, (way * others for way in ways), strict=True)
        )
        partners = 1 + random.poisson(more, (len(leaders), 1))
        teams = ~others
        for place in range(partners.max(initial=0)):
            totals = np.cumsum(weights, axis=1)
            drawn = random.random((len(leaders), 1)) * totals[:, -1:]
            teams |= (totals > drawn) & (totals - weights <= drawn) & (place < partners)
        ties = memory * ties + teams.T.astype(np.float32) @ teams
        np.fill_diagonal(ties, 0)
        papers.append(teams)
    return np.vstack(papers), np.repeat(np.arange(PERIODS), list(map(len, papers)))


def growing_context(random: np.random.Generator, authors: int) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """The crosses of authors by papers, and each paper's period."""
    activity = _activity(random, authors)
    # Some authors write mostly with people outside the context, and each such paper has one cross.
    inside, outside = random.lognormal(0, random.uniform(0, [[0.8], [1.5]]), (2, authors))
    teams, periods = _joint_papers(random, activity * inside)
    counts = random.poisson(np.minimum(_log_uniform(random, 0.02, 3) * activity * outside, 40))
    period, author = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), authors)
    alone = scipy.sparse.csr_array((np.ones(len(author)), (author, np.arange(len(author)))), (authors, len(author)))
    crosses = scipy.sparse.hstack([scipy.sparse.csr_array(teams.T), alone], format="csr", dtype=np.float32)
    return crosses, np.concatenate([periods, period])
