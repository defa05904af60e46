"""Signs that one system's sessions break an assumption of the method."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import expit, fdtrc, logit, ndtri, stdtrit

from elosim.arrays import Bools, Floats, Ints
from elosim.budgets import format_budget
from elosim.rating.curve import Curve
from elosim.rating.standings import Standings, ranks_of

DIAGNOSTICS = {
    "ties": "many ties",
    "ceiling": "a ceiling",
    "misfit": "a poor Bradley-Terry fit",
    "sticky": "sticky basins",
    "tasks": "tasks that disagree",
    "few": "too few sessions",
}
ALARM = 0.03  # the chance that each of the three tests goes off without cause
MANY_TIES, MANY_TIES_SOMEWHERE = 0.05, 0.3
LEAST_MISFIT = 0.02  # of a win chance: less than this is not worth a warning, however certain
ENOUGH_SPARE = 9  # sessions beyond the first of each task


def diagnose(curve: Curve) -> dict[str, str]:
    """A message for each of DIAGNOSTICS that applies."""
    sessions = _Sessions(curve)
    checks: dict[str, Callable[[], str | None]] = {n: getattr(sessions, n) for n in DIAGNOSTICS}
    return {name: message for name, check in checks.items() if (message := check())}


class _Sessions:
    def __init__(self, curve: Curve) -> None:
        self.panel, self.budgets = curve.panel, curve.budgets
        self.task = self.panel.task
        self.present: Bools = ~np.isnan(self.panel.values)
        self.ranks = ranks_of(self.panel)
        self.span = int(self.ranks.max()) + 1
        self.standings = Standings(self.ranks, self.present, self.task, self.span)
        task, column = self.task[:, None], np.arange(len(self.budgets))
        # All are [session, checkpoint], among the sessions of its task that reach the checkpoint.
        self.peers: Ints = self.standings.sizes[task * len(column) + column]
        self.lower, self.equal = self.standings.counts(self.ranks, task, column)
        self.improved: Bools = self.present[:, 1:] & (np.diff(self.ranks) > 0)  # [session, step]

    def ties(self) -> str | None:
        tied, pairs = ((self.present * (n - 1)).sum(axis=0) for n in (self.equal, self.peers))
        rates, overall = tied / np.maximum(pairs, 1), tied.sum() / max(pairs.sum(), 1)
        if overall < MANY_TIES and rates.max() < MANY_TIES_SOMEWHERE:
            return None
        return (
            f"{overall:.0%} of comparisons between sessions at one checkpoint are ties "
            f"({rates.max():.0%} at {format_budget(self.budgets[rates.argmax()])}). The 400 line "
            "assumes continuous scores: where ties are common, sampling itself gains less."
        )

    def ceiling(self) -> str | None:
        values = np.where(self.present, self.panel.values, -np.inf)
        top = np.full(len(self.panel.tasks), -np.inf)
        np.maximum.at(top, self.task, values.max(axis=1))
        # At the task's best score, and still there a checkpoint later.
        stuck = ((values == top[self.task, None]) & (values > -np.inf)).sum(axis=1) > 1
        counts, sizes = np.bincount(self.task, stuck), np.bincount(self.task)
        capped = np.flatnonzero(counts >= np.maximum(np.clip(sizes, 2, 3), sizes / 3))
        if not len(capped):
            return None
        task = capped[(counts / np.maximum(sizes, 1))[capped].argmax()]
        others = f", and likewise on {len(capped) - 1} more" if len(capped) > 1 else ""
        return (
            f"{counts[task]:.0f} of {sizes[task]} sessions stop at the same best score on task "
            f"{self.panel.tasks[task]}{others}. If that ceiling is the best possible score, no "
            "split can beat a session that reaches it, whatever gain is stated."
        )

    def misfit(self) -> str | None:
        """On one scale, the log odds across two stretches of budget add up."""
        reached = np.flatnonzero((self.present & (self.peers > 1)).sum(axis=0) > ENOUGH_SPARE)
        if len(reached) < 3:
            return None
        columns = np.unique(np.linspace(0, reached[-1], 5).round()).astype(np.int64)
        used = self.present[:, columns[-1]] & (self.peers[:, columns[-1]] > 1)
        ranks, task = self.ranks[used][:, columns], self.task[used]
        standings = Standings(ranks, np.ones(ranks.shape, dtype=bool), task, self.span)
        own, other = ranks[:, :, None], ranks[:, None, :]
        beaten = standings.below(own, task[:, None, None], np.arange(len(columns)), 0.5)
        rivals = self.peers[used, columns[-1], None, None] - 1
        points = (beaten - (np.sign(own - other) + 1) / 2) / rivals  # [session, own, other]
        count = len(points)
        chance = (points.sum(axis=0) + 0.25) / (count + 0.5)
        shares = points - points.transpose(0, 2, 1)
        shares = (shares - shares.mean(axis=0)) / count  # of each chance's error

        a, b, c = np.array(list(combinations(range(len(columns)), 3))).T
        first, second = chance[b, a], chance[c, b]
        implied = expit(logit(first) + logit(second))
        through = shares[:, b, a] / (first * (1 - first)) + shares[:, c, b] / (
            second * (1 - second)
        )
        variance = ((shares[:, c, a] - implied * (1 - implied) * through) ** 2).sum(axis=0)
        miss = chance[c, a] - implied
        t = np.abs(miss) / np.sqrt(variance + 1 / (count * rivals.mean()) / 8)
        t[np.abs(miss) < LEAST_MISFIT] = 0
        if t.max() < stdtrit(count - 1, 1 - ALARM / len(t)):
            return None
        worst = t.argmax()
        early, late = (format_budget(self.budgets[columns[i[worst]]]) for i in (a, c))
        return (
            f"The Bradley-Terry model fits poorly: sessions at {late} beat those at {early} "
            f"{chance[c, a][worst]:.0%} of the time, where the steps between imply "
            f"{implied[worst]:.0%}. The ratings then depend on the grid."
        )

    def sticky(self) -> str | None:
        """A log-rank test. Without basins, a new best score is as likely to come from any
        session that has not passed it, whether that session was ahead or behind."""
        lead = ((self.lower + self.equal / 2) / np.maximum(self.peers, 1) - 0.5)[:, :-1]
        lead = np.where(self.present[:, 1:], lead, 0)
        order = np.argsort(self.task[:, None] * self.span + self.ranks[:, 1:], axis=0)
        ordered = order, np.arange(order.shape[1])
        row, step = np.nonzero((self.improved & (self.equal[:, 1:] == 1))[ordered])
        lead, behind = lead[ordered], self.lower[:, 1:][ordered][row, step]
        sums = np.zeros((2, len(lead) + 1, lead.shape[1]))
        sums[:, 1:] = np.cumsum([lead, lead**2], axis=1)
        mean, square = (sums[:, row + 1, step] - sums[:, row - behind, step]) / (behind + 1)
        z = (lead[row, step] - mean).sum() / np.sqrt(max((square - mean**2).sum(), 1e-9))
        if z < ndtri(1 - ALARM):
            return None
        return (
            "Sessions that lead keep their lead more than the curve explains "
            f"(z = {z:.1f}), a sign of sticky basins. The curve may then misjudge what a "
            "split is worth. The calibrated advice allows for that, better with more sessions."
        )

    def tasks(self) -> str | None:
        """How often a session improves depends on the slope alone, so tasks can be compared."""
        steps, ratios = self.improved.shape[1], self.budgets[:-1] / self.budgets[1:]
        windows = [w for w in np.array_split(np.arange(steps), 3) if len(w)]
        for window in reversed(windows):
            used = self.present[:, window[-1] + 1]
            counts, task = self.improved[used][:, window].sum(axis=1), self.task[used]
            sizes = np.bincount(task)
            means = np.where(sizes > 0, np.bincount(task, counts), np.nan) / np.maximum(sizes, 1)
            groups = np.count_nonzero(sizes)
            if groups < 2 or len(counts) == groups:
                continue
            between = np.nansum(sizes * (means - counts.mean()) ** 2) / (groups - 1)
            # One made-up miss keeps a spread of zero from proving anything.
            within = (((counts - means[task]) ** 2).sum() + 1) / (len(counts) - groups + 1)
            unusual = fdtrc(groups - 1, len(counts) - groups, between / within)
            sampling: Floats = (1 - ratios[window]).sum()
            if unusual < ALARM / len(windows) and np.nanmin(means) < sampling < np.nanmax(means):
                fast, slow = (self.panel.tasks[f(means)] for f in (np.nanargmax, np.nanargmin))
                start, end = map(format_budget, self.budgets[[window[0], window[-1] + 1]])
                return (
                    f"Tasks disagree about where it slows: from {start} to {end}, sessions "
                    f"improve more often than sampling would on {fast}, and less often on {slow}. "
                    "The pooled advice may suit neither, so analyse the task that you will run."
                )
        return None

    def few(self) -> str | None:
        last = self.present[:, -1]
        if last.sum() - len(np.unique(self.task[last])) >= ENOUGH_SPARE:
            return None
        return (
            f"Only {last.sum()} sessions reach {format_budget(self.budgets[-1])}, so every "
            "estimate is rough. The plan command shows what more would buy."
        )
