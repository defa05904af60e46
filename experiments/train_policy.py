"""Trains the default policy on the population alone, and writes its weights into the package."""

import numpy as np

from elosim.policies.learnt import WEIGHTS
from elosim.policies.school import School, fingerprint
from elosim.policies.training import trained

AGENTS, UPDATES, DEALS = 40_000, 3_000, 160

school, rng = School.drawn(AGENTS, np.random.default_rng(0)), np.random.default_rng(1)
layers = trained(lambda: school.lesson(DEALS, rng), UPDATES, rng)
np.savez(WEIGHTS, fingerprint=fingerprint(), **{f"layer{i}": a for i, a in enumerate(layers)})
