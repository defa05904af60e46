"""`elosim simulate`: a synthetic agent's sessions, as the table that real logs use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elosim import limits
from elosim.agents import design, truth
from elosim.agents.catalogue import Recipe
from elosim.agents.protocol import attempts
from elosim.arrays import Seed, generator
from elosim.budgets import Budget
from elosim.commands.result import Origin, Result
from elosim.errors import InputError
from elosim.keywords import suggests_keywords
from elosim.reports.document import Document
from elosim.reports.simulation import simulation_document
from elosim.reports.text import replace_csv
from elosim.settings import validated

ROWS = 200


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Simulation(Result):
    table: pd.DataFrame  # system, task, session, budget, score
    _recipe: Recipe
    _design: design.Design
    _agents: list[Any]

    @cached_property
    def true_curve(self) -> pd.DataFrame:
        """budget, elo, and the standard error of the brute force behind it: 0 if it is exact."""
        curve = self._contest.curve()
        return pd.DataFrame({"budget": self._design.grid, "elo": curve.value, "mcse": curve.error})

    @cached_property
    def true_inflection(self) -> float:
        """inf if the agent has not slowed within the range, and 0 if it is slow throughout."""
        return truth.true_inflection(self._agents, self._design.grid, self._contest)

    @cached_property
    def true_splits(self) -> pd.DataFrame:
        """sessions, their Elo gain over one session, their regret, and the regret's error."""
        contest = truth.splits_of(self._agents, self._design.budget, self._design.max_sessions)
        regret, gain = contest.regret(), contest.gaps().value[:, 0]
        columns = {"gain": gain, "regret": regret.value, "mcse": regret.error}
        return pd.DataFrame({"sessions": np.arange(1, len(gain) + 1), **columns})

    @cached_property
    def _contest(self) -> truth.Contest:
        return truth.Contest.of(self._agents, self._design.grid)

    def _fields(self) -> dict[str, Any]:
        shape = self._design.model_dump(include={"tasks", "sessions", "budget"})
        return {"agent": self._recipe.content(), **shape, "rows": len(self.table)}

    def _document(self) -> Document:
        return simulation_document(self.table, self._recipe.content())


@suggests_keywords
def simulate(
    agent: object,
    *,
    tasks: int = 1,
    sessions: int = 5,
    budget: Budget = 1e8,
    settings: Mapping[str, Any] | None = None,
    rows: int | None = None,
    name: str | None = None,
    seed: Seed = 0,
    output: str | Path | None = None,
) -> Simulation:
    """Run `sessions` sessions of `budget` tokens on each task, and write them to `output`.

    `agent` is a built-in name, "file.py:name", or a function or class of your own. A session makes
    200 evenly spaced submissions, or one an attempt if `settings` gives an attempt's cost.
    """
    origin = Origin.of("simulate", locals())
    limits.whole_number(sessions, "the number of sessions", 1, limits.SESSIONS)
    shape = {"tasks": tasks, "sessions": max(sessions, 2), "budget": budget}
    plan = validated(design.Design, shape, "simulate").model_copy(update={"sessions": sessions})
    if output is not None and Path(output).suffix.lower() not in ("", ".csv", ".gz", ".txt"):
        raise InputError(f"{output}: simulate writes CSV, so give it a name that ends in .csv")
    settings = dict(settings or {})
    recipe = Recipe.of(agent, settings)
    costed = recipe.code is None and recipe.name in ("iid", "sticky")
    if costed and rows is None and "cost" in settings:
        cost = getattr(Recipe(recipe.name, recipe.settings).build(), "cost")  # noqa: B009
        rows = max(1, int(attempts(np.array(plan.budget), cost)))
    else:
        rows = ROWS if rows is None else rows
        limits.whole_number(rows, "the number of rows", 1, limits.SIMULATED_ROWS)
        cost = plan.budget / rows
        if recipe.name == "search" and recipe.code is None:  # whole evaluations
            rows = max(1, min(rows, int(plan.budget)))
            cost = plan.budget // rows
        if costed:
            recipe = Recipe.of(agent, {"cost": cost, **settings})
    if tasks * sessions * rows > limits.SIMULATED_ROWS:
        raise InputError(
            f"tasks x sessions x rows is past the limit of {limits.SIMULATED_ROWS:,} rows. "
            "Use fewer --rows"
        )
    budgets = np.append(cost * np.arange(1, rows), plan.budget)
    rng = generator(seed)
    agents = plan.task_agents(recipe.build(), rng)
    table = design.submissions(agents, sessions, budgets, name or recipe.name, rng)
    if table.empty:
        raise InputError(f"every session of {recipe.name} ended before its first row")
    if output is not None:
        replace_csv([table], Path(output))
    return Simulation(_origin=origin, table=table, _recipe=recipe, _design=plan, _agents=agents)
