import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elosim
from elosim import InputError


def table(*results):
    """From (left, right, left's wins, right's wins)."""
    rows = [
        (left, right, winner)
        for left, right, won, lost in results
        for winner in ["left"] * won + ["right"] * lost
    ]
    return pd.DataFrame(rows, columns=["left", "right", "winner"])


SEVEN_THREE = table(("a", "b", 7, 3))
THREE = table(("mid", "top", 12, 28), ("low", "mid", 12, 28), ("top", "low", 34, 6))


@pytest.fixture
def rate(cli, tmp_path):
    def run(games, *options):
        text = games if isinstance(games, str) else games.to_csv(index=False)
        (tmp_path / "games.csv").write_text(text, encoding="utf-8")
        return cli("rate", tmp_path / "games.csv", *options)

    return run


def test_seven_wins_to_three(rate):
    result = rate(SEVEN_THREE, "--json").json
    first, second = result["players"]
    assert result["schema"] == 1
    assert (first["name"], first["wins"], first["ties"], first["losses"]) == ("a", 7, 0, 3)
    assert first["elo"] + second["elo"] == pytest.approx(2400)
    assert first["elo"] - second["elo"] == pytest.approx(147.191, abs=1e-3)
    assert (first["lead"], first["lead_se"]) == pytest.approx((147.191, 119.877), abs=1e-3)
    assert [first["se"], second["se"]] == pytest.approx([119.877 / 2] * 2, abs=1e-3)
    assert result == elosim.rate(SEVEN_THREE).to_dict()


def test_llmfao_matches_evalica(data):
    """Ustalov's LLMFAO comparisons, and evalica's ratings of them."""
    expected = pd.read_csv(data / "llmfao" / "ratings.csv", index_col="player")["elo_from_mean"]
    elo = elosim.rate(data / "llmfao" / "games.csv", resamples=0).players.set_index("name")["elo"]
    assert len(elo) == len(expected) == 59
    assert (elo - 1200 - expected).abs().max(skipna=False) < 0.01


def test_labels_stay_with_their_values():
    players = elosim.rate(THREE).players
    assert players["name"].tolist() == ["top", "mid", "low"]
    assert players["wins"].tolist() == [62, 40, 18]
    for column in ("elo", "low", "high", "parametric_low", "parametric_high", "first_share"):
        assert players[column].is_monotonic_decreasing
    assert (players["low"] < players["elo"]).all() and (players["elo"] < players["high"]).all()


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([None, "day"]))
def test_row_order_and_sides_change_nothing(seed, cluster):
    rng = np.random.default_rng(seed)
    games = THREE.assign(arena=rng.choice(["x", "y"], 120), day=rng.integers(30, size=120))
    swapped = games.assign(
        left=games["right"],
        right=games["left"],
        winner=games["winner"].map({"left": "right", "right": "left"}),
    )
    flip = rng.random(120) < 0.5
    mixed = pd.concat([games[flip], swapped[~flip]]).sample(frac=1, random_state=rng)
    one, other = (elosim.rate(g, cluster=cluster, resamples=20).to_dict() for g in (games, mixed))
    assert one == other


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        (table(("a", "a", 2, 1)), (), "at least two players"),
        (table(("a", "b", 2, 1), ("a", "weak", 3, 0)), (), "for weak: no win"),
        (table(("a", "b", 2, 1), ("a", "strong", 0, 3)), (), "for strong: no loss"),
        (table(("a", "b", 1, 1), ("c", "d", 1, 1), ("a", "c", 5, 0)), (), "for c, d: no win"),
        (table(("a", "b", 2, 1), ("c", "d", 2, 1)), (), "no game links c, d to a, b"),
        (table(("a", "b", 2, 1), ("c", "d", 2, 1)), ("--l2", 1), "no game links c, d to a, b"),
        ("left,right,winner\na,b,left\na,b,c\n", (), "games.csv, row 3: winner is 'c'"),
        ("left,right,winner\na,b,left\na,,tie\n", (), "row 3: right is blank"),
        ("left,right,winner\nDraw,b,b\nDraw,b,Draw\n", (), "row 3: winner 'Draw' could be"),
        ("left,right\na,b\n", (), "no column 'winner'"),
        (SEVEN_THREE, ("--cluster", "Match ID"), "no column 'Match ID'"),
        (SEVEN_THREE, ("--cluster", "Left"), "a column of their own"),
        (SEVEN_THREE.assign(count=-1), (), "row 2: count must be 0 or more"),
        (SEVEN_THREE.assign(count=1e12), (), "games is 10,000,000,000,000, past the limit"),
        (SEVEN_THREE, ("--column", "lfet=a"), "Did you mean 'left'"),
        (SEVEN_THREE, ("--l2", -1), "l2 must be"),
        (SEVEN_THREE, ("--l2", "nan"), "l2 must be"),
        (SEVEN_THREE, ("--resamples", 10**6), "past the limit"),
    ],
)
def test_bad_input_names_its_cause(rate, games, options, cause):
    outcome = rate(games, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err and len(outcome.err.splitlines()) == 1


TALLY = THREE.value_counts().reset_index()


@pytest.mark.parametrize(
    ("name", "columns"), [("count", None), ("Weight", None), ("n", {"count": "n"})]
)
def test_counts_give_what_the_listed_games_give(name, columns):
    tally = TALLY.rename(columns={"count": name})
    tally.loc[len(tally)] = ["mid", "absent", "left", 0]
    counted = elosim.rate(tally, columns=columns, resamples=20)
    assert counted.to_dict() == elosim.rate(THREE, resamples=20).to_dict()


def test_counts_under_another_name_are_pointed_out_and_words_are_ignored():
    (warning,) = elosim.rate(TALLY.rename(columns={"count": "n"}), resamples=0).warnings
    assert "--column count=n" in warning
    assert not elosim.rate(THREE.assign(weight="heavy"), resamples=0).warnings


def test_weights_have_no_scale_and_their_errors_are_a_sandwich():
    weights = np.random.default_rng(0).uniform(0.1, 2, 400)
    games = table(("a", "b", 280, 120)).assign(weight=weights)
    won = np.arange(400) < 280
    share, elo = np.average(won, weights=weights), 400 / np.log(10)
    error = np.linalg.norm(weights * (won - share)) / weights.sum() / (share * (1 - share))
    for scale in (1, 1000.5):
        first = elosim.rate(games.assign(weight=scale * weights), resamples=400).players.iloc[0]
        assert first["lead"] == pytest.approx(elo * np.log(share / (1 - share)))
        assert first["lead_se"] == pytest.approx(elo * error, rel=0.01)
        # The width of 400 resamples' interval has an error of 5%, so this is four of those.
        assert first["high"] - first["low"] == pytest.approx(1.96 * elo * error, rel=0.2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model_a,model_b,winner\nx,y,model_a\nx,y,tie (bothbad)\ny,x,model_b\nx,y,both_bad", ()),
        ("Player 1,Player 2,winner\nx,y,1\nx,y,draw\ny,x,2\nx,y,tie", ()),
        ("p_a,p_b,winner_p_a,winner_p_b\nx,y,1,0\nx,y,0,0\ny,x,0,1\ny,x,0,0", ()),
        ("winner,loser,count\nx,y,3\ny,x,1", ()),
        (
            "home,away,result\nx,y,Home\ny,x,away\nx,y,x\nx,y,y",
            ("--column", "left=home", "--column", "right=away", "--column", "winner=result"),
        ),
    ],
)
def test_other_tables_of_votes(rate, text, options):
    first = rate(text, *options, "--resamples", 0, "--json").json["players"][0]
    assert (first["name"], first["lead"]) == ("x", pytest.approx(400 * np.log10(3)))


def test_too_many_players_are_refused():
    with pytest.raises(InputError, match="number of players is 3,001"):
        elosim.rate(table(*((f"p{i}", f"p{i + 1}", 1, 1) for i in range(3000))))


def test_a_penalty_rates_a_player_without_a_win_and_says_so():
    result = elosim.rate(table(("a", "b", 5, 5), ("a", "weak", 3, 0)), l2=0.01)
    assert result.players["name"].iloc[-1] == "weak"
    assert any("only losses for weak" in warning for warning in result.warnings)


def test_a_table_as_people_save_it(rate):
    clean = rate("left,right,winner\na,b,left\na,b,right\nb,a,tie\nb,a,right\n", "--json").json
    typed = "\ufeffLeft;RIGHT; Winner\r\na;b;Left\r\n\r\na; b;b\r\nb;a;DRAW\r\nb;a;a\r\n"
    assert rate(typed, "--json").json == clean


def test_games_against_itself_and_twin_names_are_pointed_out():
    result = elosim.rate(table(("a", "b", 7, 0), ("A", "b", 0, 3), ("a", "a", 2, 0)), resamples=0)
    assert result.players.equals(elosim.rate(SEVEN_THREE, resamples=0).players)
    assert "A as a" in result.warnings[0] and "left out: 2" in result.warnings[1]


def test_each_arena_is_rated_as_if_alone():
    parts = {"chess": THREE, "go": table(("low", "top", 30, 10)), "odd": table(("mid", "x", 2, 0))}
    games = pd.concat([part.assign(Game=name) for name, part in parts.items()], ignore_index=True)
    result = elosim.rate(games, arena="game", l2=0.01)
    for name, part in parts.items():
        own = result.arenas[result.arenas["arena"] == name].drop(columns="arena")
        alone = elosim.rate(part, l2=0.01).players
        pd.testing.assert_frame_equal(own.reset_index(drop=True), alone)
    assert result.players["elo"].tolist() == elosim.rate(games, l2=0.01).players["elo"].tolist()


def test_an_arena_that_cannot_be_rated_still_counts_in_the_pool():
    games = pd.concat([THREE.assign(arena="x"), table(("low", "top", 2, 0)).assign(arena="y")])
    result = elosim.rate(games).to_dict()
    assert (result["games"], [arena["name"] for arena in result["arenas"]]) == (122, ["x"])
    assert "Arena y counts in the pooled ratings only: no finite" in result["warnings"][-1]


def test_nothing_to_redraw_is_not_certainty():
    ties = pd.DataFrame({"left": ["a"] * 20, "right": "b", "winner": "tie"})
    result = elosim.rate(ties)
    assert result.players["rank"].tolist() == [1, 1] and result.players["low"].isna().all()
    assert result.to_dict()["stability"]["nonparametric"] is None
    one_cluster = elosim.rate(THREE.assign(day=1), cluster="day")
    assert one_cluster.players[["se", "low", "first_share"]].isna().all(axis=None)
    assert "no standard error can be given" in repr(one_cluster)


def test_first_place_is_clear_only_against_every_rival():
    games = table(("a", "b", 300, 200))
    assert "first place is clear" in repr(elosim.rate(games, resamples=0))
    newcomer = pd.concat([games, table(("b", "c", 2, 1))])
    assert "is not settled" in " ".join(repr(elosim.rate(newcomer, resamples=0)).split())


def test_the_report_keeps_names_as_text(rate, tmp_path):
    games = THREE.replace({"top": "<b>$x^$</b>", "mid": "=1+1"}).assign(arena="../up")
    assert rate(games, "--out", tmp_path / "out", "--resamples", 50).code == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x^$" in page and "<b>" not in page
    assert "'=1+1" in (tmp_path / "out" / "players.csv").read_text(encoding="utf-8")
    assert (tmp_path / "out" / "figures" / "arena-up.png").exists()


def test_the_plot_puts_each_name_at_its_rating():
    result = elosim.rate(THREE, resamples=0)
    axes = result.plot().axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["top", "mid", "low"]
    assert axes.lines[0].get_xdata().tolist() == result.players["elo"].tolist()
