"""Tables as people save them give the clean table's values, or an error that names the cause."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elosim import InputError
from elosim.readers import formats
from elosim.readers.logs import read_logs
from elosim.readers.tables import read_table
from elosim.reports.text import write_csv

HEAD = "system,task,session,budget,score\n"
BODY = "NA,é,01,1000,0.5\nNA,é,01,2500000,\nNA,é,1,2500000,-1234.25\n"
CLEAN = HEAD + BODY
EXPECTED = [
    ("NA", "é", "01", 1000, 0.5),
    ("NA", "é", "01", 2500000, None),
    ("NA", "é", "1", 2500000, -1234.25),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned with spaces": CLEAN.replace(",\n", ",nan\n").replace(",", "   "),
    "decimal commas": GERMAN,
    "dots for thousands": GERMAN.replace("1000", "1.000").replace("1234", "1.234"),
    "commas for thousands": CLEAN.replace("1000", '"1,000"').replace("2500000", '"2,500,000"'),
    "suffixes": CLEAN.replace("1000", "1k").replace("2500000", "2.5M"),
    "typeset": CLEAN.replace("-1234", "\u22121\u202f234").replace("0.5", "50 %"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "header case": " System ,TASK,Session,Budget:,Score\n" + BODY,
    "title": "Score by budget, system and task\n\nsep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "comments": HEAD + "# restarted, twice\n" + BODY,
    "joined files": HEAD + BODY.replace("\n", "\n\ufeff" + HEAD, 1),
    "trailing separators": HEAD + BODY.replace("\n", ",\n"),
    "index column": "".join(f"{i or ''},{line}" for i, line in enumerate(CLEAN.splitlines(True))),
    "decomposed accent": CLEAN.replace("é", "e\u0301\u00a0", 1),
    "words for no score": CLEAN.replace(",\n", ",N/A\n"),
}


@pytest.mark.parametrize("chunk", [2, formats.CHUNK])
@pytest.mark.parametrize("form", FORMS)
def test_saved_forms(form, chunk, write, rows, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK", chunk)
    assert rows(write(FORMS[form])) == EXPECTED


def test_other_formats(tmp_path, write, rows):
    frame = pd.DataFrame(EXPECTED, columns=HEAD.strip().split(","))
    records = [{k: v for k, v in r.items() if pd.notna(v)} for r in frame.to_dict("records")]
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    sources = [
        frame,
        frame.convert_dtypes(),
        frame.astype("category"),
        frame.set_index(["system", "task"]),
        frame.reindex([0, 7, 1, 2]),
        pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False),
        write("\n\n".join(map(json.dumps, records)), "log.jsonl"),
        write(json.dumps(records, indent=1), "log.json"),
        tmp_path / "log.csv.gz",
    ]
    for source in sources:
        assert rows(source) == EXPECTED
    assert rows(write(CLEAN, encoding="utf-16"), encoding="utf-16") == EXPECTED
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "log.parquet")
    assert rows(tmp_path / "log.parquet") == EXPECTED


def test_json_keys_may_nest_and_come_late(write, rows, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK", 1)
    lines = '{"session": 1, "usage": {"n": 5}}\n{"Score": true, "session": 1.0, "usage": {"n": 9}}'
    found = rows(write(lines, "log.jsonl"), columns={"budget": "usage.n"})
    assert found == [("agent", "task", "1", 5, None), ("agent", "task", "1", 9, 1)]


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(FINITE, min_size=1), st.sampled_from(".,"))
def test_numbers_keep_every_bit(tmp_path_factory, values, mark):
    path = tmp_path_factory.getbasetemp() / "bits.csv"
    path.write_text("x;y\n" + "".join(f"{v!r};0\n" for v in [*values, 0.5]).replace(".", mark))
    assert read_table(path, ["x"], numbers=["x"]).numbers["x"].tolist() == [*values, 0.5]


@given(st.lists(st.text('=+-@,;"\n#01.eNA$<é', min_size=1).filter(str.strip), min_size=1))
def test_our_own_csv_gives_names_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_csv(pd.DataFrame({"left": names, "right": "x"}), path)
    found = read_table(path, ["left", "right"]).filled("left")
    assert [found[row] for row in range(len(found.codes))] == [name.strip() for name in names]


@given(st.text('ab1.,;"\t\n -{}[]:#e'), st.sampled_from(["", HEAD, HEAD + "a,b,c,1,"]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, start):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(start + text)
    try:
        assert np.isfinite(read_logs(path).table.budgets).all()
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the file is empty"),
        (HEAD, ": no rows under the header"),
        (CLEAN.replace("score", "scroe"), ": no column 'score' .* Is it 'scroe'.* --column score="),
        ("a,b\n1,2,3\n", ": no column 'session' in the header, which has 'a', 'b'"),
        ("Title\n" + HEAD + "\na,t,s,1,good\n", ", row 4: score 'good' is not a number$"),
        (CLEAN + "a,t,s,-5,1\n", ", row 5: budget -5 is negative"),
        (CLEAN + "a,t,s,,1\n", ", row 5: budget is blank"),
        (CLEAN + "a,t,s,inf,1\n", ", row 5: budget is infinite"),
        (CLEAN + "a,t,s,1,inf\n", ", row 5: the score is infinite"),
        (CLEAN + "a,t, ,1,1\n", ", row 5: session is blank"),
        (CLEAN + "a,t,s,1,0,5\n", ", row 5: 6 cells under a header of 5"),
        (CLEAN + 'a,t,s,1,"0,5"\n', ", row 5: score '0,5' does not fit the decimal point"),
        (CLEAN + 'a,t,"s,1,1\n' + BODY, ', row 5: a cell opens with "'),
        ((CLEAN + 'a,t,"s,1,1\n' + BODY).replace(",", "\t"), ', row 5: a cell opens with "'),
        (HEAD + "a,t,s,2026-01-02,1\n", ", row 2: budget .* --axis time"),
        (HEAD + 'a,t,s,1,"1,234"\n', ", row 2: score '1,234' may have .* --decimal"),
        ("session;budget;score\ns;1.000;2\n", ", row 2: budget '1.000' may have .* --decimal"),
        ("session,budget,score,score\ns,1,2,3\n", ": 2 columns are named 'score'"),
        ('{"session": 1, "budget": 1, "score": 1}\n{"ses\n', ", row 2: not one JSON object"),
        ('{"session": 1, "budget": 1, "score": [1]}', r", row 1: score '\[1\]' is not a number"),
    ],
)
def test_errors_name_file_row_and_cause(text, message, write, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK", 3)
    with pytest.raises(InputError, match=r"log\.csv" + message):
        read_logs(write(text))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("log.csv", "not UTF-8 text.*--encoding"),
        ("log.xlsx", "not an Excel workbook"),
        ("log.ods", "Save it as .xlsx or CSV"),
        ("log.csv.zip", "not a zip file"),
        ("log.csv.gz", "Not a gzipped file"),
        ("log.parquet", "Parquet"),
        ("log.sqlite", "not a ShinkaEvolve database"),
        ("log.eval", "Inspect"),
    ],
)
def test_files_of_another_kind(name, message, write):
    path = write(CLEAN, name, "cp1252")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_logs(path)
    path.unlink()
    with pytest.raises(InputError, match="No such file"):
        read_logs(path.with_suffix(".json"))


def test_a_dataframe_is_left_alone_and_named_by_its_index():
    frame = pd.DataFrame({"session": "s", "budget": [1, 2], "score": [np.nan, 2]}, index=[10, 20])
    copy = frame.copy()
    read_logs(frame, lower_is_better=True, per_call=True)
    pd.testing.assert_frame_equal(frame, copy)
    with pytest.raises(InputError, match="the DataFrame, row 20: budget -2 is negative"):
        read_logs(frame.assign(budget=[1, -2]))


def test_doubts_are_settled_by_an_option_or_warned_of(write, rows):
    path = write(HEAD + 'a,t,s,1,"1,234"\n')
    assert [rows(path, decimal=mark)[0][4] for mark in ".,"] == [1234, 1.234]
    assert rows(write(CLEAN.replace(",\n", "\n")), warns="row 3: a row ends before") == EXPECTED


def test_unquoted_tab_separated_text_may_start_with_a_quote(write, rows):
    path = write('session\tbudget\tscore\tnote\ns\t1\t2\t"warm" start\ns\t2\t1\t5" more\n')
    assert [row[3:] for row in rows(path)] == [(1, 2), (2, 1)]


@given(
    st.lists(
        st.lists(st.text("a1 #\\'\u2028\x0c", max_size=3), min_size=2, max_size=2), min_size=1
    ),
    st.sampled_from(",\t;"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_the_fast_parser_agrees_with_the_careful_one(tmp_path_factory, lines, separator, ending):
    path, found = tmp_path_factory.getbasetemp() / "twin.csv", []
    for last in (["x", "y"], ['"x"', "y"]):  # a quote sends its chunk to the careful one
        text = ending.join(map(separator.join, [["left", "right"], *lines, last]))
        path.write_bytes(text.encode())
        table = read_table(path, ["left", "right"])
        found.append([(n, *(c[i] for c in table.names.values())) for i, n in enumerate(table.rows)])
    assert found[0] == found[1]
