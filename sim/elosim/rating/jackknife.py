"""Calibrated ratings and bands: a fit with few pseudo-games, corrected by a session jackknife."""

import numpy as np

from elosim.arrays import Floats
from elosim.rating.bootstrap import PSEUDO_GAMES
from elosim.rating.curve import ANCHOR_ELO, Curve, slope_weights, slopes
from elosim.rating.games import Tournament
from elosim.rating.noise import Noise
from elosim.rating.options import Pipeline
from elosim.rating.resampling import cells, refit
from elosim.rating.solver import Refitter

# Shared among a player's opponents. It keeps ratings finite, and is too little to flatten a curve.
PSEUDO_GAMES_PER_PLAYER = 0.65
LEAST_REFITS = 200


def jackknife_curves(
    tournament: Tournament, pipeline: Pipeline, rng: np.random.Generator
) -> list[Curve]:
    pseudo_games = pipeline.pseudo_games
    if pseudo_games is None:
        pseudo_games = PSEUDO_GAMES_PER_PLAYER / len(tournament.slots)
        if len(tournament.panel.values) < 3:  # no jackknife will correct the bias of so few
            pseudo_games = PSEUDO_GAMES
    fitted = tournament.fit(pseudo_games)
    anchor = tournament.anchor(pipeline.anchor)
    refitter = Refitter(fitted, tournament.games, pseudo_games=pseudo_games)
    shifts, shares, sampled = _leave_one_out(tournament, refitter, pipeline.resamples, rng)
    shifts = shifts - shifts[:, [anchor]] - (fitted - fitted[anchor])
    # Over a sample of the sessions, the mean shift is mostly noise; with so many, bias is nil.
    bias = np.zeros_like(fitted) if sampled else np.nan_to_num(shares @ shifts)
    # Bias grows faster than 1 / n as the sessions run out, so the full correction overshoots.
    spare = shares.sum() / len(np.unique(tournament.system))
    bias *= 1 - 2 / max(spare, 4)
    deviations = shifts * np.sqrt(shares)[:, None]  # [refit, player]
    if not len(shifts):
        deviations = np.full((1, len(fitted)), np.nan)
    raw = fitted - fitted[anchor] + ANCHOR_ELO

    curves = []
    for players, own in tournament.systems():
        # The correction may overshoot, but it may not make a rising step fall.
        rises = np.diff((raw - bias)[players])
        rises = np.maximum(rises, np.minimum(np.diff(raw[players]), 0))
        elo = (raw - bias)[players[0]] + np.append(0, rises.cumsum())
        reached = ~np.isnan(own.values[:, 1:])
        sessions = reached.sum(axis=0).astype(float)
        tasks = np.array([len(np.unique(own.task[column])) for column in reached.T])
        steps = np.diff(deviations[:, players])
        steps[:, sessions == tasks] = np.nan  # no task has a second session to differ from
        noise = Noise(rises, steps.T @ steps, sessions, sessions - tasks)

        climb = np.tri(len(players), len(rises), -1)  # [checkpoint, step] the steps below it
        weights = slope_weights(own.checkpoints, pipeline.slope_window)
        band = slope_band = np.full((2, len(players)), np.nan)
        if not np.isnan(noise.covariance).all():
            slope_band = _never_falling(noise, weights @ climb)
            if anchor in players:
                band = ANCHOR_ELO + _never_falling(noise, climb)
            else:
                variance = (deviations[:, players] ** 2).sum(axis=0)
                variance[np.append(False, sessions == tasks) | (variance < 1e-4)] = np.nan
                band = elo + noise.margins(climb, variance)
        curves.append(
            Curve(
                name=own.systems[0],
                budgets=own.checkpoints,
                elo=elo,
                low=band[0],
                high=band[1],
                slope=slopes(elo, weights),
                slope_low=slope_band[0],
                slope_high=slope_band[1],
                panel=own,
                unrated=np.zeros(len(players), dtype=np.int64),
                noise=noise,
            )
        )
    return curves


def _never_falling(noise: Noise, weights: Floats) -> Floats:
    """A best score never falls, so a true rise is not negative. The band keeps its estimate."""
    return np.maximum(noise.interval(weights), np.minimum(weights @ noise.rises, 0))


def _leave_one_out(
    tournament: Tournament, refitter: Refitter, most: int, rng: np.random.Generator
) -> tuple[Floats, Floats, bool]:
    """Elo [refit, player], each refit's share [refit] of the variance, and if they are a sample.

    A refit drops one session and scales up the rest of its (system, task) cell.
    """
    members, sizes = cells(tournament)
    cell = np.empty(len(members), dtype=np.int64)
    cell[members] = np.repeat(np.arange(len(sizes)), sizes)
    dropped = members[sizes[cell[members]] > 1]
    everyone = len(dropped)
    if not everyone:
        return np.empty((0, len(tournament.slots))), np.empty(0), False
    if everyone > max(most, LEAST_REFITS):
        dropped = rng.choice(dropped, max(most, LEAST_REFITS), replace=False)
    size = sizes[cell[dropped]]

    def weights(first: int, last: int) -> Floats:
        batch, n = dropped[first:last], size[first:last, None]
        result = np.where(cell[batch, None] == cell, n / (n - 1), 1.0)
        result[np.arange(len(batch)), batch] = 0
        return result

    shares = (size - 1) / size * everyone / len(dropped)
    return refit(tournament, refitter, weights, len(dropped)), shares, len(dropped) < everyone
