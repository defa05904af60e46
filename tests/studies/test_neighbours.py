"""The kinds of study for leaderboards and revisions, each against a figure from theory."""

import numpy as np
import pytest
from scipy import stats

import elosim

Z = 5  # with errors estimated from 20 replicates or more, a false alarm once in 10,000


def figures(kind, replicates, **sections):
    """A function from a measure and its factors' levels to its estimate and its error."""
    result = elosim.run({"kind": kind, "replicates": replicates, **sections}, jobs=1)
    assert not result.warnings

    def figure(measure, **levels):
        rows = result.summary
        for column, level in {"measure": measure, **levels}.items():
            rows = rows[rows[column] == level]
        return tuple(rows[["estimate", "mcse"]].to_numpy().squeeze(axis=0))

    return figure


def assert_near(figure, expected):
    estimate, mcse = figure
    assert estimate == pytest.approx(expected, abs=Z * mcse + 1e-9)


def test_dependent_rounds_understate_errors_by_the_design_effect():
    fit = {"games": ["tournaments", "rounds", "clustered rounds"]}
    figure = figures("leaderboard", 40, league={"dependence": 0.3, "arenas": 2}, fit=fit)
    assert_near(figure("ratio", games="rounds"), np.sqrt(1 + 14 * 0.3))
    for games in ("tournaments", "clustered rounds"):
        assert_near(figure("ratio", games=games), 1)
        assert_near(figure("coverage", games=games), 0.95)


def test_a_dealt_board_has_the_published_errors():
    figure = figures("leaderboard", 2, league={"dealt": True})
    assert (round(figure("least_se")[0]), round(figure("most_se")[0])) == (16, 20)


def test_a_ladder_of_equals_is_climbed_geometrically():
    figure = figures("ladder", 300, ladder={"opponents": 20, "spread": 1e-6}, scoring={"tries": 5})
    reach = (stats.binom.sf(1, 6, 0.5) / 2) ** np.arange(1, 21)
    assert_near(figure("bias"), (1 - (1 - reach) ** 5).sum() - 10)


def test_pairs_from_one_game_need_clusters():
    rating = {"method": ["pairwise", "pairwise clustered"]}
    figure = figures("multiplayer", 60, play={"ratings": "equal"}, rating=rating)
    assert_near(figure("false_leads", method="pairwise clustered"), 0.05)
    # A rank among six has variance 35 / 12, where five independent games would have 5 / 4.
    assert_near(figure("false_leads", method="pairwise"), 2 * stats.norm.sf(1.96 / np.sqrt(7 / 3)))


def test_the_saving_of_an_agent_that_always_mends():
    exam = {"ease": 50, "spread": 0, "first": 0.1, "mend": 1, "spoil": 0, "noise": 0, "bias": 0}
    exam |= {"budget": 8, "selection": "verifier", "questions": 200}
    policies = {"policy": "tuned", "bins": "estimated", "samples": 3}
    figure = figures("revisions", 20, exam=exam, policies=policies)
    needed = 2 ** ((1 - 0.9**8 - 0.1) / 0.9)  # between 0.1 at one generation and 1 at two
    assert_near(figure("saving"), 8 / needed)
    assert_near(figure("net_saving"), 8 / (needed + 3))


def test_the_400_line_holds_for_verifier_scores_and_not_for_pass_fail():
    exam = {"ease": 0, "spread": 0, "first": 0.6, "budget": 2, "questions": 10}
    policies = [
        {"name": score, "policy": "elo", "revising": False, "score": score}
        for score in ("pass", "verifier")
    ]
    figure = figures("revisions", 30, exam=exam, policies=policies)
    assert_near(figure("first_slope", policy="verifier"), 400)
    score = 0.5 + ((1 - 0.7**2) - 0.3) / 2  # of the best of two against one, ties counting half
    assert_near(figure("first_slope", policy="pass"), 400 * np.log2(score / (1 - score)))
