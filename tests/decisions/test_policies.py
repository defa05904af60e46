import numpy as np
import pytest
from scipy.stats import gumbel_r, kstest

import elosim
from elosim.agents.curves import Steady
from elosim.agents.sticky import Sticky
from elosim.decisions import policies

POLICIES = [
    (policies.equal_split, 5),
    (policies.luby, 30),
    (policies.halving, 4),
    (policies.restart_on_stall, 0.15),
    (policies.branching, 3),
]


@pytest.mark.parametrize(("policy", "setting"), POLICIES)
def test_every_policy_spends_exactly_its_budget(policy, setting):
    """For a sampler, the best score depends on the total spent and on nothing else."""
    scores = policy(Steady(), 1e8, 20_000, np.random.default_rng(0), setting)
    assert kstest(scores, gumbel_r(np.log(1e8 / 1e5)).cdf).pvalue > 1e-4  # 5% more is caught


@pytest.mark.parametrize(("policy", "setting"), POLICIES)
def test_fresh_starts_beat_one_sticky_session(policy, setting):
    rng = np.random.default_rng(1)
    single = policies.equal_split(Sticky(), 1e8, 2000, rng, 1)
    assert (policy(Sticky(), 1e8, 2000, rng, setting) > single).mean() > 0.6


def test_a_study_of_policies_finds_the_exact_gain_and_charges_the_pilot():
    study = {
        "kind": "policies",
        "agents": {"agent": "diminishing", "inflection": "10M", "late": 100},
        "policies": ["oracle", "calibrated"],
        "design": {"sessions": 9},
        "replicates": 100,
    }
    summary = elosim.run(study, jobs=1).summary.set_index(["policy", "measure"])
    oracle, ours = summary.loc["oracle"], summary.loc["calibrated"]["estimate"]
    assert oracle["estimate"]["elo"] == pytest.approx(300, abs=4 * oracle["mcse"]["elo"])
    assert ours["elo"] - ours["charged"] == pytest.approx(400)  # ten times the tokens
