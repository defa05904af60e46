"""Trains the default policy on agents of the population, and writes its weights into the package.

    python experiments/train_policy.py DATA POOLS

DATA is the folder of public logs, and POOLS the folder that `make pools` wrote. No real session is
played: the shaping sources only decide how often each simulated agent comes up.
"""

import sys
from pathlib import Path

import numpy as np
from policy_likeness import likeness, real_ranks

from elosim.policies.learnt import WEIGHTS
from elosim.policies.school import School, fingerprint
from elosim.policies.training import trained

AGENTS, UPDATES, DEALS = 36_000, 2_400, 160

real = real_ranks(*map(Path, sys.argv[1:]), np.random.default_rng(2))
school, rng = School.drawn(AGENTS, np.random.default_rng(0)), np.random.default_rng(1)
often = likeness(school.players, real)
layers = trained(lambda: school.lesson(DEALS, rng, often), UPDATES, rng)
np.savez(WEIGHTS, fingerprint=fingerprint(), **{f"layer{i}": a for i, a in enumerate(layers)})
