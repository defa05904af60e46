"""What each constant of the gain's scale is worth, in small networks trained without it."""

from unittest.mock import patch

import numpy as np
import train

from elosim.inference import network
from elosim.inference.lessons import Lessons
from elosim.reports.document import Heading, Paragraph, Table, with_error

SYSTEMS, STEPS, RUNG = 12_000, 4_000, 3  # the rung of about three sessions
WITHOUT = {"TIED": 0, "HOPELESS": 0, "RAREST": 1e-9}


def intervals(seed):
    """The true chances of held-out pilots, and each network's 95% intervals [pilot, end]."""
    lessons = Lessons.drawn(SYSTEMS, np.random.default_rng(seed))
    pilots = lessons.pilots[: train.HELD_OUT, 1].swapaxes(0, 1).astype(float)
    found = {}
    for name in ("", *WITHOUT):
        with patch.dict(vars(network), {name: WITHOUT[name]} if name else {}):
            weights = train.fitted(lessons, STEPS, np.random.default_rng(seed))
            found[name] = network.chance_of(network.forward(weights, pilots).gain[RUNG, :, ::4])
    return lessons.beats_one[: train.HELD_OUT, RUNG].astype(float), found


def section(true, found):
    kinds = {"Exact ties": true == 0.5, "Sure losses": true == 0}
    kinds["Other agents"] = ~np.any([*kinds.values()], axis=0)
    rows = []
    for name, ends in found.items():
        held = 100 * ((ends[:, 0] <= true) & (true <= ends[:, 1]))
        # Two pilots share each system, so an error counts them as one.
        cells = [
            f"{with_error(held[own].mean(), held[own].std() / np.sqrt(own.sum() / 2), 1)}%"
            for own in kinds.values()
        ]
        rows.append([f"Without {name} = {getattr(network, name)}" if name else "With all", *cells])
    return [
        Heading("The scale of the gain"),
        Paragraph(
            "A split may always tie with one session, as at a ceiling, or always lose to it. The "
            "scale on which the gain is learnt keeps room for both. Each row is a network trained "
            f"for {STEPS:,} steps on {SYSTEMS - train.HELD_OUT // 2:,} systems, which is far less "
            f"than the shipped one. On {train.HELD_OUT:,} other pilots, it gives how often the 95% "
            "interval holds the true gain of about three sessions."
        ),
        Table(["Network", *kinds], rows),
    ]
