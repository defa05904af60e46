import numpy as np
import pandas as pd
import pytest

import elosim

LOG = "Run,tokens,loss,note\n=b,300,0.5,x\n01,200,,y\n=b,100,0.25,z\n01,50,2,z\n"
FLAGS = ["--column", "session=run", "--column", "budget=tokens", "--column", "score=loss"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    return tmp_path / "log.csv"


def test_the_command_says_what_it_read(cli, path):
    found = cli("read", path, *FLAGS, "--per-call", "--lower-is-better", "--json").json
    assert found["columns"] == {"session": "Run", "budget": "tokens", "score": "loss"}
    assert (found["ignored"], found["lower_is_better"]) == (["note"], ["task"])
    sessions = [(s["session"], s["scored"], s["end"], s["best"]) for s in found["sessions"]]
    assert sessions == [("01", 1, 250, 2), ("=b", 2, 400, 0.25)]
    text = " ".join(cli("read", path, *FLAGS).out.split())
    assert "2 sessions of 1 system on 1 task" in text and "Ignored columns: note." in text


def test_the_written_table_reads_back_as_the_returned_one(path, tmp_path):
    columns = {"session": "run", "budget": "tokens", "score": "loss"}
    out = tmp_path / "clean.csv"
    table = elosim.read(path, columns=columns, lower_is_better=True, end=500, output=out)
    assert list(table) == ["system", "task", "session", "budget", "score"]
    assert table["budget"].tolist() == [50, 200, 500, 100, 300, 500]
    np.testing.assert_array_equal(table["score"], [2, np.nan, np.nan, 0.25, 0.5, np.nan])
    pd.testing.assert_frame_equal(elosim.read(out), table)


def test_it_needs_no_scores_and_says_that_there_are_none():
    log = pd.DataFrame({"session": range(40), "budget": 5})
    with pytest.warns(UserWarning, match="no score column"):
        table = elosim.read(log)
    assert table["score"].isna().all() and len(table.attrs["warnings"]) == 1


def test_many_sessions_are_summed_up(cli, tmp_path):
    pd.DataFrame({"session": range(40), "budget": range(1, 41), "score": 1}).to_csv(tmp_path / "a")
    assert "agent task 40 0 40 1 to 40 1" in " ".join(cli("read", tmp_path / "a").out.split())


def test_a_log_is_never_overwritten(cli, path):
    outcome = cli("read", path, *FLAGS, "-o", path)
    assert (outcome.code, path.read_text()) == (2, LOG)
