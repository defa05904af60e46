"""Which design to buy, and whether it repays its tokens."""

import numpy as np
import pandas as pd

from elosim.rating.solver import SAMPLING_SLOPE


def costed(
    designs: pd.DataFrame, budget: float, price: float | None, runs: int | None
) -> pd.DataFrame:
    """With each design's money, and the production runs after which it has repaid its tokens.

    Sampling buys 400 Elo with a tenfold budget. So a gain is worth the extra tokens that each
    production run would need to match it.
    """
    factor = 10 ** (designs["gain"] / SAMPLING_SLOPE)
    saved = (budget * (factor - 1)).where(designs["gain"] > 0)
    even = designs["tokens"] / saved
    per_elo = even * budget * factor / saved * np.log(10) / SAMPLING_SLOPE
    return designs.assign(
        money=designs["tokens"] / 1e6 * (np.nan if price is None else price),
        break_even_runs=even,
        break_even_mcse=per_elo * designs["gain_mcse"],
        repays=None if runs is None else even <= runs,
    )


def cheapest(designs: pd.DataFrame, max_regret: float) -> int | None:
    """The row of the cheapest design whose expected regret is within the limit."""
    enough = designs[designs["regret"] <= max_regret].sort_values(["tokens", "regret"])
    return int(enough.index[0]) if len(enough) else None
