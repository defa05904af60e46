"""How often the default policy should meet each agent: more, the more it is like real pools."""

import numpy as np
from field_sources import SHAPING, SHAPING_MADE, real_sources
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from elosim.field.sources import read_source
from elosim.policies.features import POINTS

AGES = np.array([1, 3, 6, 12, 24, 48, 96])  # in points
SESSIONS, CASES = 16, 600  # that describe a pool, and that each source gives
NEAREST = 1 / 600  # the share of the agents that stand in for one real case
BLIND = 0.25  # of the lessons ignore real pools, so that no kind of agent is left unlearnt


def habits(ranks):
    """[pool, habit] From ranks [pool, session, point], of which 0 is no score."""
    at = ranks[..., AGES].astype(int)
    records = np.diff((np.diff(ranks) > 0).cumsum(axis=2)[..., AGES - 1])
    order = np.sign(at[:, :, None] - at[:, None]).astype(np.int8)

    def beats(later, earlier):
        return np.sign(at[:, :, None, later] - at[:, None, :, earlier]).mean(axis=(1, 2))

    return np.column_stack(
        [
            np.log(records.mean(axis=1) + 0.1),
            np.log1p(records[..., -2:].sum(axis=2)).std(axis=1),
            beats(slice(1, None), slice(-1)),
            beats([-1], [1, 3, 4]),
            (order[..., :-1] * order[..., -1:]).mean(axis=(1, 2)),
            (order[..., [1, 3, 4]] * order[..., [2, 4, 5]]).mean(axis=(1, 2)),
            (order[..., ::2] == 0).mean(axis=(1, 2)),
            (at[..., 1] == 0).mean(axis=1),
            (at[..., -1] == at[..., -1].max(axis=1, keepdims=True)).mean(axis=1),
        ]
    )


def real_ranks(data, pools, rng):
    """[case, session, point] As many from each source that shaped the population."""
    files, found = real_sources(data, pools), []
    for name in (*SHAPING, *SHAPING_MADE):
        source = read_source(files[name])
        cases = [case for cut in (1, 4, 16) for case in source.cases(cut)]
        for case in np.resize(rng.permutation(cases), CASES):
            scores = case.at(case.budget * np.arange(1, POINTS + 1) / POINTS)
            scores = np.column_stack([np.full(case.size, -np.inf), scores])
            scores = rng.permutation(scores)[:SESSIONS]
            found.append(rankdata(scores, "dense").reshape(scores.shape) - 1)
    return np.array(found)


def likeness(simulated, real):
    """[agent] Weights with a mean of 1, from the ranks of simulated and of real pools."""
    own, wanted = habits(simulated[:, :SESSIONS]), habits(real)
    scale, count = own.std(axis=0), max(round(NEAREST * len(own)), 1)
    votes = np.zeros(len(own))
    for part in np.array_split(wanted / scale, 20):
        np.add.at(votes, cdist(part, own / scale).argpartition(count)[:, :count], 1)
    return BLIND + (1 - BLIND) * votes / votes.mean()
