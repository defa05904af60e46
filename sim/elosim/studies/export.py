"""Every replicate as a row of a table, a few thousand at a time."""

import json
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from elosim.studies.runner import replay_name
from elosim.studies.store import Store
from elosim.studies.summary import Summary

CHUNK = 2_000


def replicate_frames(summary: Summary, store: Store) -> Iterator[pd.DataFrame]:
    """Lists, such as a value for each checkpoint, stay in the store."""
    study = summary.study
    factors = [*study.conditions[0].labels, *study.arms[0].labels]
    names = {key: f"result.{key}" if key in factors else key for key in sorted(summary.columns)}
    rows = (
        [
            *condition.labels.values(),
            *study.arms[arm].labels.values(),
            replicate,
            *map(json.loads(results).get, names),
            error,
            replay_name(study, index, arm, replicate),
        ]
        for index, condition in enumerate(study.conditions)
        for arm, replicate, results, error, _ in store.outcomes(index)
    )
    header = [*factors, "replicate", *names.values(), "error", "replay"]
    while chunk := list(islice(rows, CHUNK)):
        yield pd.DataFrame(chunk, columns=header, dtype=object)
