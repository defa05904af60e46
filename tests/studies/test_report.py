"""Figures, tables and parts. Fixed splits of steady agents have regrets known in closed form."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import elosim

STUDY = {
    "agents": {"agent": "steady", "slope": [100, 300, 200]},
    "estimators": {"estimator": "fixed", "sessions": [1, 10]},
    "design": {"max_sessions": [10, 100], "checkpoints": 3},
    "pipeline": {"resamples": 0},
    "measures": ["regret", "mean_slope", "milliseconds"],
    "replicates": 3,
}
ONE, TEN = "fixed(sessions=1)", "fixed(sessions=10)"
T_2 = 4.303  # the 97.5% point of Student's t for three replicates


def run(**keys):
    return elosim.run(STUDY | keys, jobs=1)


def points(panel):
    return np.array([container[0].get_xydata() for container in panel.containers])


def test_the_default_figure_is_a_line_over_a_numeric_factor():
    figure = run().plot()
    assert [panel.get_title() for panel in figure.axes] == ["max_sessions 10", "max_sessions 100"]
    assert [text.get_text() for text in figure.legends[0].texts] == [ONE, TEN]
    slopes = np.array([100, 200, 300])
    expected = [np.c_[slopes, decades * (400 - slopes)] for decades in (2, 1)]
    np.testing.assert_allclose(points(figure.axes[1]), expected, atol=0.01)


def test_the_default_figure_keeps_the_factor_with_most_levels():
    agents = {"agent": "steady", "faults": ["none", "pace(factor=2)", "pace(factor=3)"]}
    (panel,) = run(agents=agents, design={"checkpoints": 3}).plot().axes
    assert [text.get_text() for text in panel.get_yticklabels()] == agents["faults"]


def test_a_named_figure_draws_paired_differences_and_says_what_it_averages():
    chart = {"name": "gain", "x": "slope", "where": f"estimator={ONE}", "minus": f"estimator={TEN}"}
    result = run(figures=[chart], labels={"slope": "True slope", "max_sessions": "the limit"})
    panel = Figure().subplots()
    result.plot("gain", ax=panel)
    np.testing.assert_allclose(points(panel)[0, :, 1], [300, 200, 100], atol=0.01)
    assert panel.get_xlabel() == "True slope"
    assert "means over the limit." in result._repr_html_()
    assert result.plot("heat").axes


def test_arms_that_differ_in_one_number_are_an_axis():
    fixed = {"estimator": "fixed", "sessions": [1, 2, 10]}
    one = {"agents": {"agent": "steady", "slope": 300}, "design": {"max_sessions": 10}}
    (panel,) = run(estimators=fixed, figures={"x": "arm"}, **one).plot().axes
    assert (panel.get_xlabel(), panel.get_xscale()) == ("Sessions of fixed", "log")
    np.testing.assert_allclose(points(panel), [[[1, 100], [2, 69.9], [10, 0]]], atol=0.01)


def test_bars_are_95_percent_intervals():
    result = run(figures=[{"measure": "mean_slope", "x": "condition", "where": f"estimator={ONE}"}])
    bars = np.array(result.plot().axes[0].containers[0][2][0].get_segments())[..., 0]
    rows = result.summary.query("measure == 'mean_slope' and estimator == @ONE")
    np.testing.assert_allclose(bars.mean(axis=1), rows["estimate"], rtol=1e-6)
    np.testing.assert_allclose(np.ptp(bars, axis=1), 2 * T_2 * rows["mcse"], rtol=1e-3)


def test_only_a_measure_with_an_ideal_has_stems():
    regret, slope, _ = run().plot("lollipop").axes
    assert (len(regret.collections), len(slope.collections)) == (2, 1)


def test_markdown_reads_from_the_top_and_the_page_has_the_cells(tmp_path):
    table = {"rows": "slope", "columns": "arm", "where": "slope=300|100; max_sessions=10"}
    words = {"question": "Why?", "findings": ["Because."], "about": "{Set} of {advised}."}
    run(figures={"x": "slope"}, tables=[table], labels={ONE: "One"}, **words).save(tmp_path)
    text, page = ((tmp_path / f"report.{kind}").read_text() for kind in ("md", "html"))
    rows = f"| Slope | One | {TEN} |\n|---|---|---|\n| 300 | 100.0 ± 0.0 | 0.0 ± 0.0 |\n| 100 | 300"
    order = ["Why?", "Because.", "![", rows, "## Method and limits", "{Set} of 5.5 ± 0.0."]
    assert sorted(order, key=text.index) == order
    assert "by condition" in page
    assert "by condition" not in text
    assert page.count(">Time a replicate (ms)</th>") == 1


def test_parts_of_different_kinds_share_a_report_and_keep_their_own_results(tmp_path):
    ladder = {"kind": "ladder", "ladder": {"opponents": [4, 8]}}
    cells = [["Split", "Sessions"], ["ten", f"{{advised: estimator={TEN}}}"]]
    whole = {
        "replicates": 4,
        "findings": [f"{{regret: part=a; estimator={ONE}; slope=100; max_sessions=10}}"],
        "parts": [
            STUDY | {"name": "a", "figures": {"x": "arm"}, "tables": {"cells": cells}},
            ladder | {"name": "b", "figures": {"x": "opponents"}},
        ],
    }
    result = elosim.run(whole, jobs=1, out=tmp_path)
    assert result.to_dict()["findings"][0] == "300.0 ± 0.0"
    assert "| ten | 10.0 ± 0.0 |" in (tmp_path / "report.md").read_text()
    alone = elosim.run(ladder, replicates=4, jobs=1).summary
    own = result.summary.query("part == 'b'")[alone.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, alone)
    rows = pd.read_csv(tmp_path / "replicates.csv")
    assert rows["part"].value_counts().to_dict() == {"a": 36, "b": 8}
    last = rows.iloc[-1]
    assert elosim.run(whole, replay=last["replay"]).values["rank"] == last["rank"]
    assert elosim.load(tmp_path).summary.equals(result.summary)
    with pytest.raises(elosim.InputError, match="must name its part"):
        elosim.run(whole | {"findings": ["{regret}"]}, dry_run=True)
