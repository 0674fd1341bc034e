"""`eights dataset`: its rows against the engine's, its files, and its refusals."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from command_helpers import run_command

from eights_agents import _dataset, dataset, load
from eights_env import Game, InputError, Rules, observation, records
from eights_env.cards import PASS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "formats" / "dataset-v1.parquet"


@pytest.fixture(autouse=True)
def in_small_groups(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_dataset, "_GROUP_ROWS", 500)


def read(path="d.parquet"):
    table = pq.read_table(path)
    columns = {name: np.array(table[name].to_pylist()) for name in table.column_names}
    return columns, json.loads(table.schema.metadata[b"eights"])


def played(monkeypatch, agents, decisions, rules, **options):
    """Write a dataset, and return it with each match replayed as a Game from its deal."""
    seeds, replay = [], _dataset._replay
    monkeypatch.setattr(
        _dataset, "_replay", lambda p, own, *rest: seeds.extend(p.seeds[own]) or replay(p, own, *rest)
    )
    count = dataset.write("d.parquet", agents, decisions, rules, seed=1, **options)
    columns, _ = read()
    assert count == len(columns["match"]) >= decisions
    return columns, [Game(rules, int(seed)) for seed in seeds]


@pytest.mark.parametrize(
    ("rules", "reward"),
    [
        (Rules(target=60), "points"),
        (Rules.preset("action", players=4, target=None, last_card_penalty=2), "win"),
        (
            Rules(players=5, hand_size=1, target=3, scoring="wins"),
            "points",
        ),  # seats are paid before they move
        (Rules(players=5, hand_size=1, target=None), "win"),  # and some never move
        (Rules.preset("tiny"), "win"),
    ],
)
def test_rows_are_what_each_seat_saw_did_and_was_paid_and_records_give_the_same(monkeypatch, rules, reward):
    options = {"reward": reward, "hidden_cards": True}
    columns, games = played(monkeypatch, ["easy", "uniform"], 1200, rules, **options)
    assert np.unique(columns["match"]).tolist() == list(range(len(games)))
    matches = []
    for match, game in enumerate(games):
        rows = np.flatnonzero(columns["match"] == match)
        paid, latest = np.zeros(len(columns["match"])), {columns["seat"][row]: row for row in rows[::-1]}
        assert len(latest) == rules.players
        for row in rows:
            view, action = game.view(int(columns["seat"][row])), int(columns["action"][row])
            assert (columns["observation"][row] == view.observation).all()
            assert columns["hands"][row].tolist() == [
                hand.count(card) for hand in game.hands for card in range(52)
            ]
            assert tuple(np.flatnonzero(columns["mask"][row])) == (view.legal_actions or (PASS,))
            assert columns["forced"][row] == (len(view.legal_actions) < 2)
            if not game.done:
                latest[view.seat] = row
                game.step(action)
                paid[[latest[seat] for seat in range(rules.players)]] += game.rewards(reward)
        assert game.done
        assert columns["reward"][rows] == pytest.approx(paid[rows])
        assert columns["reward"][rows].sum() == pytest.approx(0)
        assert set(rows[columns["last"][rows]]) == set(latest.values())
        matches.append(
            records.Record.from_game(game, [columns["agent"][latest[s]] for s in range(rules.players)])
        )
    dataset.from_records("r.parquet", matches, **options)
    again, _ = read("r.parquet")
    assert [name for name in columns if not np.array_equal(again[name], columns[name])] == ["probability"]


def test_it_stops_with_the_match_that_reaches_the_count_and_repeats_for_a_seed():
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        dataset.write(name, ["easy", "watcher", "random"], 3000, Rules(target=None), seed)
    (columns, about), contents = read("a"), [Path(name).read_bytes() for name in "abc"]
    assert contents[0] == contents[1] != contents[2]
    assert (columns["match"] < columns["match"][-1]).sum() < 3000 <= len(columns["match"])
    assert len(set(zip(columns["seat"], columns["agent"], strict=True))) == 6
    assert (about["seed"], about["agents"]) == (5, ["easy", "watcher", "random"])
    assert Rules(**about["rules"]) == Rules(target=None)
    assert "hands" not in columns


STATES_ITS_ODDS = """
class Bot:
    remembers = False
    def act(self, view):
        return view.legal_actions[0]
    def action_probabilities(self, view):
        return {view.legal_actions[0]: 0.75, view.legal_actions[-1]: 0.25}
"""


def test_probabilities_are_the_agents_own():
    Path("bot.py").write_text(STATES_ITS_ODDS)
    dataset.write("d.parquet", ["hard-1", "easy", "bot.py"], 1500, Rules(target=None, max_moves=100), seed=0)
    columns, _ = read()
    found = {name: (columns["agent"] == name) & ~columns["forced"] for name in ("hard-1", "easy", "bot.py")}
    stated = load("hard-1").probabilities(
        *(columns[n][found["hard-1"]].astype("i1") for n in ("observation", "mask"))
    )
    chosen = stated[np.arange(len(stated)), columns["action"][found["hard-1"]]]
    assert columns["probability"][found["hard-1"]].tolist() == pytest.approx(chosen.tolist(), abs=0.02)
    assert chosen.min() < 0.9
    assert chosen.mean() == pytest.approx((stated**2).sum(axis=1).mean(), abs=0.05)  # so they were sampled
    assert set(columns["probability"][found["easy"]]) == {None}
    assert set(columns["probability"][found["bot.py"]]) == {0.75}
    assert set(columns["probability"][columns["forced"]]) == {1}


def test_a_bot_that_may_remember_sees_each_of_its_turns_in_one_match_at_a_time():
    class Counter:
        def reset(self, seed):
            self.turns = 0

        def act(self, view):
            assert self.turns == sum(event.seat == view.seat for event in view.history[1:])
            self.turns += 1
            return view.legal_actions[0]

    assert dataset.write("d.parquet", [Counter()], 300, Rules(target=None), seed=0) >= 300


def test_a_forfeit_is_paid_but_is_no_row_and_unfinished_matches_are_left_out(capsys):
    game = Game(seed=0)
    for _ in range(6):
        game.step(game.legal_actions[0])
    unfinished, loser = records.Record.from_game(game), game.current
    game.forfeit()
    assert dataset.from_records("d.parquet", [unfinished, records.Record.from_game(game)]) == 6
    columns, _ = read()
    assert [columns["reward"][columns["seat"] == seat].sum() for seat in (loser, 1 - loser)] == [-1, 1]
    assert "left out 1 record" in capsys.readouterr().err
    (other := Game("tiny")).forfeit()
    with pytest.raises(InputError, match="match 2 has others"):
        dataset.from_records("e.parquet", map(records.Record.from_game, (game, other)))


def test_an_interruption_or_a_failing_bot_leaves_the_old_file_and_the_matches_so_far(tmp_path):
    def stop(rows, most):
        assert Path("d.parquet").read_text() == "old"
        (partial,) = tmp_path.glob(".*.parquet")  # what a kill would leave
        with pytest.raises(ValueError, match="Parquet"):
            pq.read_table(partial)
        raise KeyboardInterrupt

    Path("d.parquet").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        dataset.write("d.parquet", ["easy"], 5000, seed=0, overwrite=True, progress=stop)
    (kept,) = tmp_path.glob("d.first-*.parquet")
    first = pq.read_table(kept)
    dataset.write(kept, ["easy"], 5000, seed=0, overwrite=True)
    assert kept.name == f"d.first-{len(first)}.parquet"
    assert first.equals(pq.read_table(kept)[: len(first)])
    kept.unlink()
    with pytest.raises(InputError, match="chose call"):
        dataset.write("d.parquet", ["easy", lambda view: "call"], 5000, overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("d.parquet", "old")]


def test_the_kept_file_is_named_for_its_rows_wherever_ctrl_c_comes(monkeypatch, tmp_path):
    write_table = pq.ParquetWriter.write_table

    def write_and_stop(writer, table):
        write_table(writer, table)
        raise KeyboardInterrupt

    monkeypatch.setattr(pq.ParquetWriter, "write_table", write_and_stop)
    with pytest.raises(KeyboardInterrupt):
        dataset.write("d.parquet", ["easy"], 5000, "tiny", 0)
    (kept,) = tmp_path.iterdir()
    assert kept.name == f"d.first-{len(pq.read_table(kept))}.parquet"


def test_a_language_model_is_announced_and_plays_no_match_in_vain(model_server, capsys):
    dataset.write("d.parquet", [model_server.spec()], 1, Rules(target=None, max_moves=100), 0)
    assert 0 < len(model_server.requests) <= (~read()[0]["forced"]).sum()
    assert "will be asked" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_full_disk_gets_one_line_and_leaves_no_file(tmp_path):
    program = (
        "import resource; from eights_app._cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); main()"
    )
    dataset.write("warm", ["easy"], 1)  # so that nothing is compiled under the limit
    Path("warm").unlink()
    words = [sys.executable, "-c", program, "dataset", "easy", "--decisions", "5000", "--out", "d.parquet"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n"), "d.parquet" in done.stderr) == (2, 1, True)
    assert list(tmp_path.iterdir()) == []


def test_the_first_format_opens_and_is_what_is_written_now():
    (stored, about), _ = (
        read(FIXTURE),
        dataset.write("d.parquet", ["random"], 20, "tiny", 0, hidden_cards=True),
    )
    assert pq.read_schema(FIXTURE).equals(pq.read_schema("d.parquet"))
    assert (about["format"], about["format_version"], about.keys()) == ("eights-dataset", 1, read()[1].keys())
    assert stored["observation"].shape[1] == observation.layout(about["observation_version"]).size


def test_the_command_plays_and_converts(monkeypatch, capsys):
    for line in (
        "dataset easy random --decisions 100 --players 3 --out d.parquet",
        "arena easy random --games 2 --record r.jsonl",
        "dataset --records r.jsonl --out r.parquet",
    ):
        assert run_command(line.split(), monkeypatch, capsys)[0] == 0
    assert set(read()[0]["seat"]) == {0, 1, 2}
    assert set(read("r.parquet")[0]["match"]) == {0, 1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("easy", "--out is missing"),
        ("--out d", "name an agent"),
        ("easy --out d --decisions 0", "decisions"),
        ("easy --out d --reward score", "points"),
        ("easy --out d.csv", "Parquet"),
        ("easy --out -", "Parquet"),
        ("easy --out old", "already exists"),
        ("normal-1 --rules tiny --out d", "observation version"),
        ("easy --records old --out d", "give no agent"),
        ("--records old --out old --overwrite", "replace the records"),
        ("--records missing --out d", "missing"),
    ],
)
def test_bad_input_gets_one_line(monkeypatch, capsys, tmp_path, line, cause):
    Path("old").write_text("old")
    status, out, errors = run_command(["dataset", *line.split()], monkeypatch, capsys)
    assert (status, out, errors.count("\n"), cause in errors) == (2, "", 1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
