"""From `--set`, `--agent` and `--sweep` to cases. Whatever is wrong is refused here, at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from elosim.agents.catalogue import Recipe
from elosim.agents.curves import Diminishing
from elosim.agents.faults import left_running
from elosim.agents.population import drawn, is_population
from elosim.agents.protocol import Agent, Branching
from elosim.agents.sampling import Sampling
from elosim.agents.searches import Search
from elosim.agents.sticky import Sticky
from elosim.budgets import format_budget
from elosim.errors import InputError, listed, unknown
from elosim.settings import validated
from elosim.theorems.agents import Draws, OtherBasins
from elosim.theorems.cases.case import Asked, Case
from elosim.theorems.measure import scores_of

_SHARED = {"horizon", "start", "margin"}
_DRAWS = {"distribution", "ties", "tau", "correlation"}
# Each theorem's own settings, and those of the agent that it uses when none is named.
TAKES: dict[str, tuple[set[str], set[str]]] = {
    "3.1": ({*_SHARED, "c"}, {*_DRAWS, "noise"}),
    "6.1": ({*_SHARED, "k", "freeze"}, set()),
    "6.2": ({*_SHARED, "k"}, _DRAWS),
    "7.1": ({*_SHARED, "c"}, {"distribution", "tau", "sigma_spread"}),
    "ours-1": ({*_SHARED, "k"}, _DRAWS),
    "ours-2": ({*_SHARED, "k"}, _DRAWS),
    "ours-3": (set(), set()),
}
MOST_VALUES = 30  # in a sweep
MOST_DRAWS = 10_000  # in a session whose every attempt is drawn
MOST_CONTINUATIONS = 1_000
FEWEST_POOLED = 20


@dataclass(frozen=True)
class Request:
    cases: Sequence[tuple[str, Case]]  # each with its value of the swept setting, or ""
    swept: str
    skipped: Mapping[str, str]  # why a theorem cannot apply
    warnings: Sequence[str]


def request(
    named: Sequence[str],
    agent: object,
    settings: Mapping[str, Any],
    sweep: Mapping[str, Any],
    rng: np.random.Generator,
) -> Request:
    """With no theorem named, it takes all that the agent or the settings bear on."""
    if not (isinstance(settings, Mapping) and isinstance(sweep, Mapping)):
        raise InputError('settings and sweep must be dicts, such as {"tau": 0.5} and {"K": [2, 4]}')
    swept, values = _sweep(sweep)
    fixed = {_key(name, agent): value for name, value in settings.items()}
    key = _key(swept, agent)
    if key in fixed:
        raise InputError(f"{swept} is both set and swept")
    keys = [*fixed, *filter(None, [key])]
    numbers = _theorems(named, agent, [k for k in keys if agent is None or k in Asked.model_fields])

    cases, skipped, warnings = [], {}, {}
    seed = rng.integers(2**63)
    for value in values:
        given = fixed | ({key: value} if swept else {})
        # Every value of a sweep meets the same member of a population.
        recipe = None if agent is None else _recipe(agent, given)
        built = recipe and left_running(recipe.build())
        if built is not None and is_population(built):
            built = drawn(built, 1, np.random.default_rng(seed))[0]
            warnings["One agent of the population is checked. Another seed draws another."] = None
        for number in numbers:
            case = _case(number, given, recipe, built)
            if reason := _obstacle(case):
                skipped[number] = reason
                continue
            _require_room(case)
            warnings |= dict.fromkeys(_probe(case, np.random.default_rng(seed)))
            cases.append((str(value), case))
    return Request(cases, swept, skipped, list(warnings))


def _sweep(sweep: Mapping[str, Any]) -> tuple[str, list[Any]]:
    if not sweep:
        return "", [""]
    if len(sweep) > 1:
        raise InputError(f"sweep one setting at a time, not {listed(map(str, sweep))}")
    ((name, values),) = sweep.items()
    if isinstance(values, str):  # commas within brackets belong to a value, as in beta(2, 5)
        values = filter(None, map(str.strip, re.split(r",(?![^()]*\))", values)))
    values = list({str(v): v for v in values}.values()) if isinstance(values, Iterable) else []
    if not 2 <= len(values) <= MOST_VALUES:
        raise InputError(f"a sweep takes 2 to {MOST_VALUES} values, as in {name}=1,2,4")
    return str(name), values


def _key(name: str, agent: object) -> str:
    """The theorems' settings go in either case. Those of a user's agent are left as typed."""
    lower = str(name).strip().lower()
    if agent is None:
        return "tau" if lower == "spread" else lower
    return lower if lower in Asked.model_fields else name


def _theorems(named: Sequence[str], agent: object, keys: Sequence[str]) -> list[str]:
    takes = {number: own | of_agent for number, (own, of_agent) in TAKES.items()}
    for key in keys:
        takers = [number for number in takes if key in takes[number]]
        if not takers:
            error = unknown("setting", key, set().union(*takes.values()))
            raise InputError(f"{error}. An agent's settings and faults need --agent")
        if named and not set(takers) & set(named):
            raise InputError(f"{key} is a setting of {listed(takers, 7)}, not of {listed(named)}")
    return list(named) or [n for n in takes if agent is not None or takes[n] & set(keys)]


def _recipe(agent: object, given: Mapping[str, Any]) -> Recipe:
    own = {key: value for key, value in given.items() if key not in Asked.model_fields}
    try:
        return Recipe.of(agent, {key.removeprefix("agent."): value for key, value in own.items()})
    except InputError as error:
        for key in own:
            if close := get_close_matches(key.lower(), Asked.model_fields, n=1, cutoff=0.8):
                raise InputError(f"{error}. Or did you mean the theorems' {close[0]!r}?") from None
        raise


def _case(number: str, given: Mapping[str, Any], recipe: Recipe | None, agent: Any) -> Case:
    own, of_agent = ({k: v for k, v in given.items() if k in keys} for keys in TAKES[number])
    asked = validated(Asked, own, "check")
    if recipe is None:
        agent, name = _default_agent(number, asked, of_agent)
    else:
        name, of_agent = (
            recipe.name,
            {k: v for k, v in given.items() if k not in Asked.model_fields},
        )
    subject = ", ".join([name, *(f"{key} = {value}" for key, value in of_agent.items())])

    core = agent
    while hasattr(core, "fault"):
        core = core.agent
    cost, horizon, pool = _scale(core, recipe)
    span = max(100, 2 * asked.k, 10 * round(asked.c))
    if recipe is None and number == "7.1":
        horizon = 1e12  # its maxima are drawn directly, so a long session costs no more
    start = asked.start or cost
    horizon = asked.horizon or horizon or (span * start if start else 1e8)
    horizon = horizon if asked.horizon or not asked.freeze else max(horizon, 10 * asked.freeze)
    start = start or float(np.clip(_first_score(recipe), horizon / span, horizon / (span // 5)))
    if horizon / start > 1e300:
        raise InputError("the horizon may be at most 1e300 times the start")
    if isinstance(core, Draws | Sampling) and horizon > MOST_DRAWS * (cost or 1):
        raise InputError(
            f"{number} draws every attempt, so its horizon may be at most {MOST_DRAWS:,} attempts, "
            f"a budget of {format_budget(MOST_DRAWS * (cost or 1))}"
        )
    if cost and abs(start / cost - max(1, round(start / cost))) > 1e-9:
        raise InputError(f"start must pay for whole attempts, which cost {format_budget(cost)}")
    steps = float(np.floor(horizon / start * (1 + 1e-12)))
    return Case(number, agent, subject, asked, start, steps, pool)


def _default_agent(number: str, asked: Asked, settings: Mapping[str, Any]) -> tuple[Agent, str]:
    if number == "6.1":
        knee = asked.freeze or (asked.horizon or 1e8) / 10
        return Diminishing(inflection=knee), "diminishing returns"
    if number != "7.1":
        return validated(Draws, settings, "check"), "sampling"
    law = validated(Draws, {"distribution": settings.get("distribution", "norm")}, "check")
    rest = {key: value for key, value in settings.items() if key != "distribution"} | {"cost": 1}
    if law.distribution == "norm":
        return validated(Sticky, rest, "check"), "sticky basins"
    return validated(OtherBasins, rest | {"distribution": law.distribution}, "check"), "basins"


def _scale(core: Any, recipe: Recipe | None) -> tuple[float | None, float | None, int]:
    """An attempt's cost and a natural horizon, where the agent has them, and its pool's size."""
    if recipe and recipe.pool:
        ends = recipe.pool.table.ends[recipe.pool.members]
        return None, float(np.quantile(ends, 0.1, method="lower")), len(ends)
    if isinstance(core, Search):
        return 1, core.length if core.pool else None, core.pool
    if isinstance(core, Diminishing):
        return None, core.curve[-1][0] if core.curve else 10 * core.inflection, 0
    if isinstance(core, Sampling | Sticky):
        return core.cost, None, 0
    return 1 if isinstance(core, Draws) else None, None, 0


def _first_score(recipe: Recipe | None) -> float:
    """The budget by which nine in ten of a log's sessions have a score; 0 for any other agent."""
    if recipe is None or recipe.pool is None:
        return 0.0
    table, scored = recipe.pool.table, np.isfinite(recipe.pool.table.scores)
    first = table.ends.copy()
    np.minimum.at(first, table.session[scored], table.budgets[scored])
    return float(np.quantile(first[recipe.pool.members], 0.9, method="higher"))


def _obstacle(case: Case) -> str:
    if case.theorem == "ours-3":
        return "It is about estimators, not agents. elosim.laws.least_error takes other slopes."
    if case.theorem == "6.1" and not isinstance(case.agent, Branching):
        return (
            "It needs a session that can be frozen and then continued several times. Built-in "
            "agents with a curve, sticky and iid can be, but only without faults."
        )
    return ""


def _require_room(case: Case) -> None:
    k, c = case.asked.k, case.asked.c
    least = {"3.1": np.ceil(c), "6.1": 3 * case.frozen_at, "7.1": np.ceil(2 * c)}
    if case.steps < (needed := least.get(case.theorem, k + 1)):
        raise InputError(
            f"with these settings {case.theorem} needs a horizon of at least {case.budget(needed)}"
        )
    if case.theorem == "6.1" and case.steps > MOST_CONTINUATIONS * case.frozen_at:
        raise InputError(f"6.1 needs a horizon of at most {MOST_CONTINUATIONS:,} times the freeze")
    if 0 < case.pool < (fewest := max(FEWEST_POOLED, 6 * k)):
        raise InputError(f"the pool has {case.pool} sessions, and a check needs at least {fewest}")


def _probe(case: Case, rng: np.random.Generator) -> list[str]:
    """Run a few sessions, so that a broken agent is refused before the work. Returns warnings."""
    budgets = case.start * np.array([1, case.steps])
    ended = np.isnan(scores_of(case.agent, case.pool or 100, budgets, rng)).any(axis=1).mean()
    if ended > 0.5:
        raise InputError(
            f"{ended:.0%} of sessions end before {case.budget(case.steps)}. Set a lower horizon"
        )
    notes = {
        f"About {ended:.0%} of sessions end before the horizon, and are left out.": ended,
        f"The agent has only {case.pool:,} sessions. The errors allow for that, so expect "
        "inconclusive verdicts unless a theorem is far off.": case.pool,
    }
    return [note for note, applies in notes.items() if applies]
