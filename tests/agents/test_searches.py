import numpy as np
import pytest

import twin
from elosim.agents import truth
from elosim.agents.catalogue import Recipe
from elosim.agents.objectives import circles, rastrigin, schwefel
from elosim.agents.searches import Search


def test_objectives_at_known_points():
    assert circles(np.array([[0.25, 0.75, 0.25, 0.75, 0.25, 0.25, 0.75, 0.75]]))[0] == 1
    assert circles(np.array([[0.5, 0.5]]))[0] == 0.5
    assert rastrigin(np.full((1, 10), 0.5))[0] == 0
    assert schwefel(np.full((1, 10), 0.9209687))[0] == pytest.approx(0, abs=0.01)


def test_random_search_gains_400_a_decade():
    best = np.maximum.accumulate(
        Search(method="random").run(np.tile([5.0, 50], (2000, 1)), np.random.default_rng(0)), axis=1
    )
    wins = (best[:1000, 1] > best[1000:, 0]).mean()
    assert wins == pytest.approx(10 / 11, abs=4 * (10 / 121 / 1000) ** 0.5)  # 1 in 15,000


@pytest.mark.parametrize("method", ["hill", "annealing", "evolution"])
def test_each_search_beats_random_search(method):
    budgets, rng = np.full((5, 1), 3000.0), np.random.default_rng(1)
    own, random = (
        Search(method=m, problem="rastrigin").run(budgets, rng) for m in (method, "random")
    )
    assert own.mean() > random.mean()


def test_a_pool_of_logged_sessions_has_its_own_truth(tmp_path):
    twin.one_system([[1, 4], [2, 2], [3, 5]]).to_csv(tmp_path / "log.csv")
    pool = Recipe.of("logged", {"file": "log.csv"}, tmp_path).build()
    drawn = pool.run(np.tile([1.0, 2], (3, 1)), np.random.default_rng(0))
    assert sorted(drawn.tolist()) == [[1, 4], [2, 2], [3, 5]]
    assert truth.Contest.of(pool, np.array([1.0, 2])).chances[1, 0] == pytest.approx(7.5 / 9)
