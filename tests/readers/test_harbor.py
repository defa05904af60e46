"""Trials written to the ATIF schema."""

import json

import pytest

from elosim import InputError
from elosim.readers.logs import read_logs

METRICS = {"prompt_tokens": 1000, "cached_tokens": 900, "completion_tokens": 10, "cost_usd": 0.5}
SUBMISSIONS = (
    "trial,timestamp,score\n"
    "pack__a1,2026-01-05T11:02:30+01:00,0.7\n"
    "pack__a1,2026-01-05 10:01:00,0.4\n"
)


def step(minute, **more):
    stamp = f"2026-01-05T10:{minute:02}:00Z"
    base = {"step_id": minute + 1, "timestamp": stamp, "source": "agent", "message": ""}
    return base | {"metrics": METRICS} | more


def trajectory(*steps, **more):
    agent = {"name": "terminus", "version": "2", "model_name": "small"}
    return {"schema_version": "ATIF-v1.8", "agent": agent, "steps": steps} | more


PLAIN = trajectory(step(0, source="user", metrics=None), step(1), step(2), step(3))


@pytest.fixture
def trial(write):
    def save(content, name="pack__a1", file="trajectory.json"):
        write(json.dumps({"task_name": "packing"}), f"job/{name}/result.json")
        return write(json.dumps(content), f"job/{name}/agent/{file}").parents[2]

    return save


@pytest.mark.parametrize(
    ("axis", "call"), [(None, 1010), ("uncached", 110), ("output", 10), ("cost", 0.5), ("time", 60)]
)
def test_submissions_join_by_timestamp(axis, call, trial, write, rows):
    second = 150 if axis == "time" else 2 * call
    assert rows(trial(PLAIN), submissions=write(SUBMISSIONS), axis=axis) == [
        ("terminus/small", "packing", "pack__a1", *pair)
        for pair in [(call, 0.4), (second, 0.7), (3 * call, None)]
    ]


def test_each_trial_may_keep_its_own_submissions(trial, write, rows):
    for name in ("a", "b"):
        job = trial(PLAIN, name)
    write("at;points;status\n2026-01-05 10:02;0,5;ok\n2026-01-05 10:03;9;bad\n", "job/a/s.csv")
    write("at;points;status\n", "job/b/s.csv")
    columns = {"budget": "at", "score": "points"}
    found = rows(job, submissions="s.csv", columns=columns, failed="bad", warns="never score: b")
    assert [row[2:] for row in found if row[4]] == [("a", 2020, 0.5)]
    assert found[-1][2:] == ("b", 3030, None)


def test_subagents_and_continuations_count_once(trial, write, rows):
    references = [{"trajectory_path": "/logs/agent/sub.json"}, {"trajectory_id": "inner"}]
    caller = step(2, observation={"results": [{"subagent_trajectory_ref": references}]})
    inner = trajectory(step(0, timestamp=None), trajectory_id="inner")
    more = {"subagent_trajectories": [inner], "continued_trajectory_ref": "next.json"}
    job = trial(trajectory(step(1), caller, **more))
    trial(trajectory(step(2)), file="sub.json")
    again = {"continued_trajectory_ref": "trajectory.json"}
    trial(trajectory(step(1, is_copied_context=True), step(5), **again), file="next.json")
    assert [row[3] for row in rows(job, submissions=write(SUBMISSIONS))] == [1010, 4040, 5050]


def test_warnings(trial, write, rows):
    rows(trial(PLAIN), submissions=write(SUBMISSIONS.replace("+01:00", "")), warns="time zones")
    stranger = SUBMISSIONS + "other,2026-01-05 10:01,1\n"
    rows(trial(PLAIN), submissions=write(stranger), warns="not read: other")
    short = PLAIN | {"final_metrics": {"total_prompt_tokens": 6060}}
    rows(trial(short), submissions=write(SUBMISSIONS), warns="hold 50% of the tokens")
    write(json.dumps(PLAIN), "job/pack__a1/user-agent/trajectory.json")
    write("", "job/broken/trial.log")
    rows(trial(PLAIN), submissions=write(SUBMISSIONS), warns="left out: broken")


@pytest.mark.parametrize(
    ("content", "submissions", "message"),
    [
        (PLAIN, None, "Add --submissions"),
        (PLAIN, SUBMISSIONS.replace("a1", "b2"), "none of its rows names one of the trials"),
        (PLAIN, SUBMISSIONS.replace("0.4", "ok"), "row 3: score 'ok' is not a number"),
        (trajectory(step(0, timestamp=None)), SUBMISSIONS, "step 1: no timestamp"),
        (trajectory(step(0, metrics=None)), SUBMISSIONS, "nothing is recorded for --axis tokens"),
        (trajectory(step(0, metrics={"prompt_tokens": -1})), SUBMISSIONS, "steps.0.metrics.prompt"),
        (PLAIN | {"continued_trajectory_ref": "gone.json"}, SUBMISSIONS, "gone.json: No such file"),
    ],
)
def test_errors(content, submissions, message, trial, write):
    with pytest.raises(InputError, match=message):
        read_logs(trial(content), submissions=submissions and write(submissions))
