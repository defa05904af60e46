"""What an agent may be like before its pilot is seen.

Each agent is a row of standard normals. Several of them act as dimmers, so that plain agents
(sampling, a steady slope, one knee, no basins, no warm-up) each have a real share of the prior.
Without that, the noise of a pilot would be taken for wiggles that a study could get wrong.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from elosim.arrays import Floats

WAVES = 10  # cosines in the log slope
SIZE = 13 + WAVES


@dataclass(frozen=True)
class Shapes:
    """Many agents, in the terms of `Fitted`."""

    luck: Floats  # [agent, knot]
    warmth: Floats  # [agent, knot]
    spread: Floats  # [agent, 1]
    taper: Floats  # [agent, 1]


@dataclass(frozen=True)
class Prior:
    """Budgets here are natural logs, and slopes are in units of sampling's."""

    first: float
    seen: float  # where the pilot ends
    last: float

    def shapes(self, normals: Floats, knots: Floats) -> Shapes:
        """`normals` is [agent, SIZE]. The knots start at `first`."""
        columns = normals.T[:, :, None]
        spread = 2.2 * np.maximum(columns[0] + 0.4, 0) ** 1.5
        gain = 1.1 * np.maximum(columns[1] - 0.4, 0) ** 0.7 * np.hypot(spread, 1.3)
        warmth = -gain * np.maximum(self._somewhere(columns[2]) - knots, 0)
        rises = self._rises(columns[4:], knots)
        luck = np.column_stack([np.zeros(len(normals)), rises.cumsum(axis=1)])
        # A basin's width is measured against luck in the middle of the pilot.
        middle = (self.first + self.seen) / 2
        before = np.clip((middle - knots[:-1]) / np.diff(knots), 0, 1)
        luck -= (rises @ before)[:, None]
        # Steep agents taper more gently, or their scores would span many orders of magnitude.
        pace = np.maximum((rises @ before)[:, None] / (middle - self.first), 1)
        return Shapes(luck, warmth, spread, (0.1 * columns[3] - 0.08) / pace)

    def _rises(self, columns: Floats, knots: Floats) -> Floats:
        """[agent, step] Growth in luck: a slope that bends at a knee, times waves."""
        unlike_sampling, bent, wavy, early, late, place, softness, onward, turn = columns[:9]
        strength = np.clip((unlike_sampling + 0.8) / 0.4, 0, 1)
        early = 0.3 + 0.6 * early
        late = early + np.clip((bent + 0.8) / 0.4, 0, 1) * (0.8 * late - 0.5 - early)
        early, late = np.exp(strength * early), np.exp(strength * late)
        softness = 0.02 + 0.6 * np.maximum(softness + 0.2, 0)
        past = np.diff(softness * np.logaddexp(0, (knots - self._somewhere(place)) / softness))
        rises = early * (np.diff(knots) - past) + late * past

        middles, order = (knots[1:] + knots[:-1]) / 2, np.arange(1, WAVES + 1)[:, None]
        waves = np.cos(np.pi * order * (middles - self.first) / (self.last - self.first))
        waves /= np.hypot(1, order / 4)
        swell = 0.3 * strength * np.maximum(wavy, 0) * (columns[9:, :, 0].T @ waves)
        # Past the pilot's end, even an agent that looked plain may do anything.
        unseen = np.maximum(middles - self.seen, 0)
        drift = 0.5 * np.tanh(unseen) * onward + 0.6 * np.tanh(unseen / 3) * turn
        return np.asarray(np.maximum(rises, 0) * np.exp(swell + drift))

    def _somewhere(self, normal: Floats) -> Floats:
        return np.asarray(self.first + (self.last - self.first) * ndtr(normal))
