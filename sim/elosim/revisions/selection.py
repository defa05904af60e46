"""Three ways to choose one answer from many generations."""

from typing import Literal

import numpy as np

from elosim.arrays import Floats
from elosim.revisions.agent import ANSWERS, RIGHT, Generations

Selection = Literal["majority", "verifier", "weighted"]


def accuracy(generations: Generations, selection: Selection) -> Floats:
    """[question] The chance that the chosen answer is right, with ties broken at random."""
    count = len(generations.answer)
    slot = (generations.answer + ANSWERS * np.arange(count)[:, None]).ravel()
    scores = generations.score.ravel()
    if selection == "verifier":
        support = np.zeros(count * ANSWERS)
        np.maximum.at(support, slot, scores)
    else:
        support = np.bincount(slot, scores if selection == "weighted" else None, count * ANSWERS)
    by_answer = support.reshape(count, ANSWERS)
    leading = by_answer == by_answer.max(axis=1, keepdims=True)
    return np.asarray(leading[:, RIGHT] / leading.sum(axis=1))
