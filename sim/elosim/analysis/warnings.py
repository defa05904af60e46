"""Everything that a reader of an analysis should be warned of, with repeats merged."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from elosim.analysis.diagnostics import diagnose
from elosim.analysis.systems import SystemAnalysis, mostly_unscored
from elosim.budgets import format_budget
from elosim.errors import listed
from elosim.trajectories.panel import Panel

MOST_REPEATS = 3


def warnings_of(analyses: Sequence[SystemAnalysis], panel: Panel, resamples: int) -> list[str]:
    """`panel` has every system and checkpoint that was asked for, rated or not."""
    systems = panel.systems
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for analysis in analyses:
        for kind, message in _of_one(analysis, resamples).items():
            kinds[kind][analysis.curve.name] = message
    warnings = []
    if unrated := sorted(set(systems) - {analysis.curve.name for analysis in analyses}):
        warnings.append(
            f"Not rated, for want of games: {listed(unrated)}. Self Elo needs two sessions on one "
            "task, and one of them must reach two checkpoints."
        )
    if len(beyond := panel.checkpoints[max(len(a.curve.budgets) for a in analyses) :]):
        warnings.append(f"No session reaches {listed(map(format_budget, beyond))}: not rated.")
    for messages in kinds.values():
        (name, message), *others = messages.items()
        if len(others) < MOST_REPEATS:
            warnings += [f"{n}: {m}" if len(systems) > 1 else m for n, m in messages.items()]
        else:
            warnings.append(f"{name}: {message} Likewise {listed(n for n, _ in others)}.")
    return warnings


def _of_one(analysis: SystemAnalysis, resamples: int) -> dict[str, str]:
    curve, advice = analysis.curve, analysis.advice
    panel, last = curve.panel, format_budget(curve.budgets[-1])
    depths = panel.depths
    found = {}
    if never := int(((depths > 0) & ~(panel.values > -np.inf).any(axis=1)).sum()):
        found["unscored"] = (
            f"{never} of {len(depths)} sessions never score by {last}. They tie with each other, "
            "and lose to every score."
        )
    if mostly_unscored(panel):
        return found | {
            "flat": "Most sessions never rise above the lowest score, so the curve is mainly "
            "ties. No inflection point or advice is drawn from it."
        }
    if len(blank := curve.budgets[~(panel.values > -np.inf).any(axis=0)]):
        found["blank"] = (
            f"No session has a score by {format_budget(blank[-1])}, so the pseudo-games alone set "
            "the rise from there, and bands across it mean nothing. Start the checkpoints later."
        )
    if len(curve.budgets) > 1:
        found |= diagnose(curve)
    if (short := int((depths < len(curve.budgets)).sum())) > len(depths) / 4:
        found["ended"] = (
            f"{short} of {len(depths)} sessions end before {last}. If they were stopped because "
            "they had stalled, the later ratings are too high."
        )
    if curve.unrated.any():
        found["unrated"] = (
            f"Up to {curve.unrated.max()} of {resamples} resamples had no real game at a "
            "checkpoint. They are left out of its interval."
        )
    if np.isnan(curve.low).any() and (resamples or curve.noise):
        found["no band"] = (
            f"The interval is unavailable at {np.isnan(curve.low).sum()} of {len(curve.low)} "
            "checkpoints: too few sessions of one task get that far, or they all score the same."
        )
    if advice is not None and advice.extrapolated:
        found["beyond"] = (
            f"The curve ends at {last}, short of the budget. What longer sessions are worth is "
            "extrapolated, not measured."
        )
    return found
