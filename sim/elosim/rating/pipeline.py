"""From a panel to a curve per system. Simulated and real sessions both come through here."""

import numpy as np

from elosim import limits
from elosim.arrays import Floats
from elosim.budgets import format_budget
from elosim.errors import InputError, listed, unknown
from elosim.rating.bootstrap import PSEUDO_GAMES, bootstrap
from elosim.rating.curve import ANCHOR_ELO, Curve, slope_weights, slopes
from elosim.rating.games import Tournament
from elosim.rating.options import Pipeline
from elosim.rating.resampling import percentiles
from elosim.rating.solver import fit
from elosim.trajectories.panel import Panel


def rate_curves(panel: Panel, pipeline: Pipeline, rng: np.random.Generator) -> list[Curve]:
    """A curve for each system that has games, in the panel's order."""
    steps = limits.whole_number(
        len(panel.checkpoints), "the number of checkpoints", 1, limits.CHECKPOINTS
    )
    joint = pipeline.mode == "joint"
    players = steps * len(panel.systems) if joint else steps
    limits.whole_number(players, "the number of players (systems x checkpoints)", 1, limits.PLAYERS)
    limits.whole_number(
        players * pipeline.resamples, "resamples x players", 0, limits.RESAMPLED_RATINGS
    )
    same_session = pipeline.same_session_games
    if same_session is None:
        same_session = joint
    # Each tournament restarts one stream, so that a system's band ignores its neighbours.
    seed = rng.integers(2**63)
    curves: list[Curve] = []
    for part in [panel] if joint else map(panel.only, range(len(panel.systems))):
        tournament = Tournament(part, same_session_games=same_session)
        if len(tournament.slots):
            curves += _rate(tournament, pipeline, np.random.default_rng(seed))
    if not curves:
        raise InputError(_why_no_games(panel, joint))
    return curves


def _rate(tournament: Tournament, pipeline: Pipeline, rng: np.random.Generator) -> list[Curve]:
    panel = tournament.panel
    _require_linked(tournament)
    names = [
        f"{panel.systems[s]} at {format_budget(panel.checkpoints[c])}"
        for s, c in zip(tournament.system, tournament.checkpoint, strict=True)
    ]
    pseudo_games = PSEUDO_GAMES if pipeline.pseudo_games is None else pipeline.pseudo_games
    elo = fit(tournament.points, tournament.games, names, pseudo_games=pseudo_games)
    resamples = np.full((1, len(elo)), np.nan)
    if pipeline.resamples:
        resamples = bootstrap(tournament, elo, pseudo_games, pipeline, rng)
    anchor = _anchor(tournament, pipeline)
    pinned = resamples - resamples[:, [anchor]] + ANCHOR_ELO
    elo = elo - elo[anchor] + ANCHOR_ELO
    curves = []
    for system in np.unique(tournament.system):
        players = np.flatnonzero(tournament.system == system)
        own = panel.only(system).at(tournament.checkpoint[players])
        weights = slope_weights(own.checkpoints, pipeline.slope_window)
        band = _unless_flat(percentiles(pinned[:, players]))
        slope_band = _unless_flat(percentiles(slopes(resamples[:, players], weights)))
        if np.bincount(own.task).max() < 2:
            band[:] = slope_band[:] = np.nan
        if not np.isnan(band).all():
            band[:, players == anchor] = ANCHOR_ELO
        curves.append(
            Curve(
                name=own.systems[0],
                budgets=own.checkpoints,
                elo=elo[players],
                low=band[0],
                high=band[1],
                slope=slopes(elo[players], weights),
                slope_low=slope_band[0],
                slope_high=slope_band[1],
                panel=own,
                unrated=np.isnan(pinned[: pipeline.resamples, players]).sum(axis=0),
            )
        )
    return curves


def _unless_flat(band: Floats) -> Floats:
    """Resamples that all agree show that there was nothing to resample, not certainty."""
    return np.where(band[1] - band[0] > 0.01, band, np.nan)


def _anchor(tournament: Tournament, pipeline: Pipeline) -> int:
    if pipeline.anchor is None or pipeline.mode == "self":
        return 0
    rated = [tournament.panel.systems[s] for s in tournament.system]
    if pipeline.anchor not in rated:
        raise unknown("anchor system", pipeline.anchor, set(rated))
    return rated.index(pipeline.anchor)


def _require_linked(tournament: Tournament) -> None:
    """Pseudo-games would put unconnected players on one scale, and the gap would mean nothing."""
    linked = tournament.games[0] > 0
    while not linked.all():
        wider = linked | tournament.games[linked].any(axis=0)
        if (wider == linked).all():
            names = tournament.panel.systems
            inside, outside = (
                listed(names[s] for s in np.unique(tournament.system[side]))
                for side in (linked, ~linked)
            )
            raise InputError(
                f"no task links {inside} to {outside}, so only pseudo-games would connect their "
                "ratings. Use --mode self, or run them on a common task"
            )
        linked = wider


def _why_no_games(panel: Panel, joint: bool) -> str:
    if panel.depths.max() == 0:
        return f"no session reaches the first checkpoint, {format_budget(panel.checkpoints[0])}"
    if panel.depths.max() == 1:
        return "a rating needs at least two players, and the sessions reach only one checkpoint"
    hint = "" if joint else " With one session a system, only --mode joint can rate them."
    return f"there are no games: self Elo needs two sessions of one system on one task.{hint}"
