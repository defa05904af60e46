"""What all public functions and their results share."""

import pickle
from importlib.util import find_spec

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import elosim

FUNCTIONS = [n for n in elosim.__all__ if n.islower() and find_spec(f"elosim.commands.{n}")]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_names_its_keywords_and_can_go_to_a_worker(name):
    function = getattr(elosim, name)
    with pytest.raises(elosim.InputError, match=r"'no_such_thing'.*Choose from") as caught:
        function("x", no_such_thing=1)
    assert isinstance(caught.value, TypeError)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    ("typed", "meant"), [("max_session", "max_sessions"), ("column", "columns")]
)
def test_a_mistyped_keyword_suggests_the_right_one(typed, meant):
    with pytest.raises(elosim.InputError, match=f"Did you mean '{meant}'"):
        elosim.analyze("absent.csv", **{typed: 1})


def test_a_figure_of_one_panel_stays_within_the_callers_axes():
    result = elosim.analyze(elosim.simulate("iid", rows=16).table, method="paper", resamples=20)
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert result.plot("curves", ax=left) is figure
    assert left.lines
    assert left.get_xlabel()
    assert not (right.lines or figure.texts or figure.legends)
    assert result.plot("curves") is not figure


def test_several_panels_are_refused_before_anything_is_drawn():
    axes = Figure().subplots()
    with pytest.raises(elosim.InputError, match="2 panels"):
        elosim.simulate("iid", tasks=2).plot(ax=axes)
    assert not axes.lines


def test_pyplot_gets_a_figure_only_when_it_is_shown(monkeypatch):
    shown = []
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    before = pyplot.get_fignums()
    figure = elosim.simulate("iid").plot()
    assert pyplot.get_fignums() == before
    for _ in range(2):  # a closed window opens again
        figure.show()
        pyplot.close(figure)
    assert shown == [figure, figure]


@pytest.mark.parametrize("name", elosim.__all__)
def test_every_export_loads_and_is_documented(name):
    exported = getattr(elosim, name)
    assert exported.__name__.rpartition(".")[2] == name
    assert exported.__doc__
    assert not exported.__doc__.startswith(f"{name}(")  # what a dataclass has without one
