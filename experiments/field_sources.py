"""The real and simulated sources of the field reports."""

from pathlib import Path

import pandas as pd

# The population was shaped on these. The small ones have too few sessions for a win rate.
SHAPING = ("codamosa", "bayesian-optimisation", "maxsat")
SMALL = ("bora", "gepa", "drqv2")
HELD_OUT = ("vertex-cover", "random-search", "reaction-yields")

# The agents of the study of calibrated advice: smooth curves and basins, with nothing else.
SMOOTH = [
    *(
        {"agent": "diminishing", "inflection": at, "early": early, "late": late, "softness": soft}
        for at, early, late, soft in (
            ("2M", 900, 120, 0),
            ("11M", 700, 200, 0),
            ("45M", 850, 100, 0),
            ("4M", 750, 100, 0.25),
            ("16M", 600, 50, 0.15),
            ("55M", 1000, 150, 0.3),
        )
    ),
    {"agent": "convex", "early": 280, "late": 720},
    {"agent": "steady", "slope": 520},
    {"agent": "steady", "slope": 260},
    *(
        {"agent": "sticky", "tau": tau, "warmup": warmup, "warmup_gain": gain}
        for tau, warmup, gain in ((1.3, "5M", 1.5), (0.7, "14M", 0.8), (0.9, "36M", 1.2))
    ),
]


def real_sources(data: Path, made: Path) -> dict[str, Path | pd.DataFrame]:
    """By name. `data` holds the public logs, and `made` what `make pools` wrote."""
    found = {name: data / "pools" / f"{name}.csv.gz" for name in (*SHAPING, *SMALL, *HELD_OUT)}
    # The set-ups of one model differ only in a prompt's mutation rate, and are pooled.
    llamea = pd.read_csv(data / "llamea-bbob" / "trajectories.csv")
    llamea["session"] = llamea.system + "/" + llamea.session
    llamea["system"] = llamea.system.str.partition("/")[0]
    found["llamea-bbob"] = llamea[llamea.system.str.startswith("gpt")]
    if not (files := sorted(made.glob("*.csv.gz"))):
        raise SystemExit(f"{made} has no pools: run `make pools` first")
    return found | {file.name.removesuffix(".csv.gz"): file for file in files}


def group(source: str) -> str:
    return "shaping" if source in (*SHAPING, *SMALL) else "held out"
