"""The slow, obvious pipeline: every game is listed, and Hunter's MM update is iterated.

A session is (system, task, values), with a best score for each checkpoint that it reached.
"""

from itertools import combinations

import numpy as np
import pandas as pd


def games(sessions, same_session_games):
    """(player, player, the first one's result), where a player is (system, checkpoint)."""
    entries = [
        (task, index, (system, step), value)
        for index, (system, task, values) in enumerate(sessions)
        for step, value in enumerate(values)
    ]
    return [
        (p, q, 1.0 if x > y else 0.5 if x == y else 0.0)
        for (task, i, p, x), (other, j, q, y) in combinations(entries, 2)
        if task == other and p != q and (same_session_games or i != j)
    ]


def win_matrix(played, pseudo_wins=0.25):
    players = sorted({player for p, q, _ in played for player in (p, q)})
    index = {player: i for i, player in enumerate(players)}
    wins = pseudo_wins * (1 - np.eye(len(players)))
    for p, q, result in played:
        wins[index[p], index[q]] += result
        wins[index[q], index[p]] += 1 - result
    return players, wins


def elo(sessions, same_session_games=False):
    """By player in sorted order, the first at 1000."""
    players, wins = win_matrix(games(sessions, same_session_games))
    strength = np.ones(len(players))
    for _ in range(200_000):
        new = wins.sum(axis=1) / ((wins + wins.T) / (strength[:, None] + strength)).sum(axis=1)
        new /= new[0]
        if np.abs(np.log(new / strength)).max() < 1e-10:
            return 1000 + 400 * np.log10(new)
        strength = new
    raise AssertionError("the twin did not converge")


def table(sessions, budgets=None):
    """The same sessions as a log. Checkpoints are at 1, 2, 4, ... unless given."""
    rows = [
        (system, task, f"s{index}", 2.0**step if budgets is None else budgets[step], value)
        for index, (system, task, values) in enumerate(sessions)
        for step, value in enumerate(values)
    ]
    frame = pd.DataFrame(rows, columns=["system", "task", "session", "budget", "score"])
    return frame.replace({"score": {-np.inf: np.nan}})


def one_system(rows, budgets=None):
    return table([("a", "t", row) for row in rows], budgets)
