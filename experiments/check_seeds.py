"""On how many seeds does every claim hold and every control fail? About 35 seconds a seed.

python experiments/check_seeds.py paper --seeds 20
"""

import argparse

import pandas as pd

import elosim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("theorems", nargs="*", help="all if none is given")
    parser.add_argument("--seeds", type=int, default=20, help="run seeds 1 to this")
    options = parser.parse_args()

    tables, passed = [], 0
    for seed in range(1, options.seeds + 1):
        result = elosim.check(options.theorems, seed=seed)
        print(f"seed {seed}: {'passed' if result.passed else result}", flush=True)
        tables.append(result.checks)
        passed += result.passed

    checks = pd.concat(tables, ignore_index=True)
    claims, controls = (checks[checks["kind"] == kind] for kind in ("claim", "control"))
    furthest = pd.concat([claims["high"] - claims["expected"], claims["expected"] - claims["low"]])
    nearest = (controls["measured"] - controls["expected"]).abs() - (
        controls["high"] - controls["measured"]
    )
    print(f"\n{passed} of {options.seeds} seeds passed")
    print(checks.groupby(["kind", "verdict"]).size().to_string())
    print(f"furthest end of a claim's interval: {(furthest / claims['margin']).max():.2f} margins")
    print(
        f"nearest end of a control's interval: {(nearest / controls['margin']).min():.2f} margins"
    )

    # Are the errors honest? Across seeds, a value should vary by as much as its error says.
    by_check = claims[claims["mcse"] > 0].groupby(["theorem", "name"])
    ratio = (by_check["measured"].var() / by_check["mcse"].agg(lambda e: (e**2).mean())).mean()
    print(f"spread across seeds / stated error: {ratio**0.5:.2f}")
    raise SystemExit(passed < options.seeds)


if __name__ == "__main__":
    main()
