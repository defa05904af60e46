"""The paper's ratings and bands: one fit, then percentiles of a session bootstrap."""

import numpy as np

from elosim.arrays import Floats
from elosim.rating.games import Tournament
from elosim.rating.options import Pipeline
from elosim.rating.resampling import bootstrap_weights, cells, refit
from elosim.rating.solver import Refitter

PSEUDO_GAMES = 0.5  # a quarter of a win each way, the reading that reproduces Figure E.1


def bootstrap(
    tournament: Tournament,
    elo: Floats,
    pseudo_games: float,
    pipeline: Pipeline,
    rng: np.random.Generator,
) -> Floats:
    """Elo [resample, player], with sessions redrawn inside each (system, task)."""
    members, sizes = cells(tournament)
    return refit(
        tournament,
        Refitter(elo, tournament.games, pseudo_games=pseudo_games),
        lambda first, last: bootstrap_weights(members, sizes, last - first, rng),
        pipeline.resamples,
        copies_play=pipeline.copies_play,
    )
