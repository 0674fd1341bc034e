"""The benchmark: that its suite stays as it is, its statistics, its gaps and its files."""

import csv
import hashlib
import io
import json
import sys
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from benchmark_helpers import shrunk

from eights_agents import benchmark, load
from eights_agents._policy import load_weights
from eights_agents._policy.shipped import FOLDER
from eights_agents.benchmark import Result, Score
from eights_agents.benchmark._scores import difference, over_panel, over_seeds
from eights_agents.benchmark._suites import PANEL, SUITES
from eights_env import InputError, Rules

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
FIXTURE = FORMATS / "benchmark-v1.json"


def digest(value):
    return hashlib.sha256(value if isinstance(value, bytes) else repr(value).encode()).hexdigest()[:16]


# A failure of the next two means that published figures no longer hold. Undo the change, or add a new suite.
def test_the_first_suite_is_defined_as_released():
    tasks = [(task.name, task.fields, [*map(tuple, task.panel)], task.samples) for task in SUITES["eights-1"]]
    weights = [digest((FOLDER / f"{name}.safetensors").read_bytes()) for name in ("normal-1", "hard-1")]
    assert digest((tasks, weights)) == "de7ee46082d86a19"


class Witness:
    """Its moves follow from its cards, so what it is asked follows from the deals and the panel's moves."""

    observation_version = 2

    def __init__(self):
        self.asked = []

    def reset(self, seed):
        """So that the arena plays this instance, and no copy."""

    def act(self, view):
        raise AssertionError("it plays in batches")

    def act_batch(self, observations, masks):
        self.asked.append(masks.copy())
        return masks.argmax(axis=1)


def test_the_first_suite_deals_and_plays_as_released(monkeypatch):
    # As one of ours it gets each deal from every seat, as a bot in a file does, and no process need start.
    monkeypatch.setattr(Witness, "__module__", "eights_agents.witness")
    found = {}
    for task in SUITES["eights-1"]:
        panel = tuple(each._replace(games=2 if task.rules.target else 24) for each in task.panel)
        monkeypatch.setitem(SUITES, "eights-1", (replace(task, panel=panel, samples=None),))
        witness = Witness()
        assert benchmark.run([witness], suite="eights-1").scores[0].forfeits == 0
        found[task.name] = digest(sorted(row.tobytes() for masks in witness.asked for row in masks))
    assert found == {
        "tiny": "e772f49164630ed1",
        "small": "c1c3aa2c3509d371",
        "must-play": "41c3ada31175ad8d",
        "action": "cf58a373952f17a9",
        "classic": "043efaf756597159",
    }


def test_the_second_suite_has_the_tasks_of_the_first():
    assert set(map(repr, SUITES["eights-1"])) < set(map(repr, SUITES["eights-2"]))


def test_the_headline_task_and_its_panel_are_frozen():
    task = SUITES["eights-2"][0]
    weights = [digest(file.read_bytes()) for file in PANEL.values()]
    assert task.rules == Rules.preset(task.name, target=None)
    assert digest((task.fields, [*map(tuple, task.panel)], weights)) == "0972ceda72a11202"


def test_the_panel_comes_from_its_recipe_and_is_far_above_normal_1():
    from eights_train._recipe import parse_recipe, read_recipe

    recipe = read_recipe(str(Path(__file__).parents[2] / "benchmarks" / "reference" / "self-play.toml"))
    made = [parse_recipe(load_weights(file).training["recipe"], name) for name, file in PANEL.items()]
    assert [(each.seed, each.stages) for each in made] == [(seed, recipe.stages) for seed in (101, 102, 103)]
    result = benchmark.run(["normal-1"], "no-reshuffle")
    assert all(result.score("normal-1", "no-reshuffle", name).high < 0.35 for name in PANEL)


def test_the_tasks_are_the_presets_that_they_are_named_after():
    changes = {"must-play": {"target": None}, "action": {"target": None, "players": 4}}
    for task in SUITES["eights-1"]:
        assert task.rules == Rules.preset(task.name, **changes.get(task.name, {}))


def test_an_outside_batched_agent_gets_whole_units_from_the_start(monkeypatch, capsys):
    shrunk(monkeypatch)
    benchmark.run([witness := Witness()], "must-play")
    assert len(witness.asked[0]) > 35  # it leads in about half of the 100 games
    assert "act_batch" not in capsys.readouterr().err


def rate(value, error=0.0, **fields):
    return Score("m", "a", "t", None, "win_rate", value, value - error, value + error, **fields)


def test_an_interval_across_seeds_is_students_with_the_error_of_the_deals():
    mean = over_seeds([rate(0.50), rate(0.52), rate(0.54)])
    assert (mean.agent, mean.seeds) == (None, 3)
    assert (mean.value, mean.high - mean.value) == pytest.approx((0.52, 4.302653 * 0.02 / 3**0.5))
    alike = over_seeds([rate(0.5, 0.01, games=10)] * 3)
    assert (alike.low, alike.high, alike.games) == pytest.approx((0.49, 0.51, 30))
    assert over_seeds([rate(0.01), rate(0.99)]).low == 0


def test_opponents_weigh_alike_however_many_games_they_played():
    mean, *_ = over_panel([rate(0.2, 0.03, games=10), rate(0.6, 0.04, games=1000)])
    assert (mean.value, mean.low, mean.high) == pytest.approx((0.4, 0.375, 0.425))


def test_a_difference_across_seeds_is_welchs():
    from scipy.stats import ttest_ind

    ones, others = [0.50, 0.52, 0.57], [0.40, 0.41, 0.43, 0.44]
    found = difference([*map(rate, ones)], [*map(rate, others)])
    assert found[-2:] == pytest.approx(tuple(ttest_ind(ones, others, equal_var=False).confidence_interval()))


def test_a_difference_covers_the_truth_and_drops_the_luck_that_both_had():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(300):
        luck = rng.normal(0, 0.3, 50)
        seeds = (
            rng.normal(mean, 0.005, (3, 1)) + luck + rng.normal(0, 0.05, (3, 50)) for mean in (0.55, 0.5)
        )
        found = difference(*([rate(own.mean(), 0.1, blocks=tuple(own)) for own in each] for each in seeds))
        covered.append(found.low < 0.05 < found.high)
        widths.append(found.high - found.value)
    assert (np.mean(covered) >= 0.95, np.mean(widths) < 0.03) == (True, True)


def test_methods_meet_the_same_deals(monkeypatch):
    shrunk(monkeypatch)
    result = benchmark.run(
        {"a": "watcher", "b": "watcher", "c": "uniform", "d": "normal-1"}, ["must-play", "tiny"]
    )
    own = result.score("a", "must-play")
    assert np.mean(own.blocks) == pytest.approx(own.value)
    assert result.difference("a", "b", "must-play")[-3:] == (0, 0, 0)
    assert result.difference("c", "a", "must-play").high < 0
    assert result.difference("c", "a", "tiny")[-2:] == (None, None)
    assert len(result.differences) == 5
    assert "c minus a" in str(result)
    rows = [row for row in csv.DictReader(io.StringIO(result.render("csv").decode())) if row["baseline"]]
    assert sorted(float(row["difference"]) for row in rows) == sorted(
        each.value for each in result.differences
    )
    with pytest.raises(InputError, match="gap"):
        result.difference("d", "a", "tiny")


def test_what_an_agent_cannot_play_is_a_named_gap(monkeypatch):
    shrunk(monkeypatch)

    class OnlyTiny:
        only_rules = Rules.preset("tiny")

        def act(self, view):
            raise KeyError("no such state")

    methods = {"old": "normal-1", "mixed": ["uniform", "normal-1"], "new": "uniform", "broken": OnlyTiny()}
    result = benchmark.run(methods, ["TINY", "must_play"])
    assert result.score("new", "tiny").value == pytest.approx(0.208763, abs=1e-6)
    for method in ("old", "mixed"):
        assert "normal-1 knows only observation version 1" in result.score(method, "tiny").gap
        assert result.score(method, "tiny").value is None
    assert "no such state" in result.score("broken", "tiny").gap
    assert "made for" in result.score("broken", "must-play").gap
    mixed, old, new = (result.score(name, "must-play").value for name in ("mixed", "old", "new"))
    assert (mixed, old > new) == (pytest.approx((old + new) / 2), True)
    assert "Gap in tiny for old" in str(result)
    assert "observation_version = 2" in str(result)
    assert b"no such state" in result.render("html")


def test_forfeits_count_as_lost_and_are_told(monkeypatch, capsys):
    shrunk(monkeypatch)
    result = benchmark.run({"cheat": lambda view: "pass"}, "must-play")
    score = result.score("cheat", "must-play")
    assert (score.value, score.forfeits) == (0, score.games)
    assert "forfeited" in str(result)
    assert "act_batch" in capsys.readouterr().err  # and so it is slow


# They hang only when they are asked for their exploitability, by which time the games have been played.
HANGS = """
import os, time
def act(view):
    time.sleep(600 * os.path.exists("played"))
    return view.legal_actions[0]
"""
PROGRAM_HANGS = """
import json, os, sys, time
for request in map(json.loads, sys.stdin):
    if request["type"] == "hello":
        print('{"protocol": 1}', flush=True)
    elif request["type"] == "move":
        time.sleep(600 * os.path.exists("played"))
        print(json.dumps({"id": request["id"], "action": request["legal"][0]}), flush=True)
"""


@pytest.mark.parametrize(
    ("source", "agent"),
    [(HANGS, "bot.py"), (PROGRAM_HANGS, f"cmd:'{sys.executable}' -S bot.py")],
    ids=["py", "cmd"],
)
def test_the_move_timeout_ends_the_wait_for_an_exploitability(monkeypatch, tmp_path, source, agent):
    tiny = SUITES["eights-1"][0]
    monkeypatch.setitem(SUITES, "eights-2", (replace(tiny, panel=(tiny.panel[0]._replace(games=100),)),))
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(source)
    result = benchmark.run(
        {"slow": agent, "quick": "uniform"},
        move_timeout=0.5,
        progress=lambda played, most: played == 100 and Path("played").touch(),
    )
    assert "0.5 s" in result.score("slow", "tiny").gap
    assert result.score("quick", "tiny").gap is None


def test_an_agent_without_batches_is_warned_before_it_is_sampled(capsys):
    def stop(played, most):
        raise KeyboardInterrupt

    with pytest.raises(benchmark.Interrupted):
        benchmark.run(["search"], "tiny", progress=stop)
    assert "one move at a time" in capsys.readouterr().err


def test_ctrl_c_keeps_the_tasks_that_had_ended(monkeypatch):
    shrunk(monkeypatch)

    def progress(played, most):
        if played > 0.6 * most:
            raise KeyboardInterrupt

    with pytest.raises(benchmark.Interrupted) as stop:
        benchmark.run(["random"], ["must-play", "action"], progress=progress)
    result = stop.value.result
    assert (result.complete, result.score("random", "must-play").gap) == (False, None)
    assert "interrupted" in result.score("random", "action").gap
    assert str(result).lower().count("interrupted") == 1


NOTES_ITS_MOVES = """
import helper
class Bot:
    observation_version = 2
    def act(self, view):
        return view.legal_actions[0]
    def act_batch(self, observations, masks):
        with open("asked.log", "a") as log:
            log.write(".")
        return helper.choose(masks)
"""


def test_a_folder_resumes_until_the_agent_changes_or_a_file_is_damaged(monkeypatch, tmp_path, capsys):
    shrunk(monkeypatch)
    monkeypatch.chdir(tmp_path)
    Path("bot.py").write_text(NOTES_ITS_MOVES)
    Path("helper.py").write_text("def choose(masks): return masks.argmax(axis=1)")

    def run(**options):
        Path("asked.log").write_text("")
        return benchmark.run(["bot.py"], "must-play", **options), len(Path("asked.log").read_text())

    def stop(played, most):
        if played == 100:
            raise KeyboardInterrupt

    whole, calls = run()
    with pytest.raises(benchmark.Interrupted):
        run(out="kept", progress=stop)
    resumed, rest = run(out="kept")
    assert (resumed, 0 < rest < calls) == (whole, True)
    assert run(out="kept") == (whole, 0)
    (file,) = Path("kept").glob("*/must-play-against-easy.json")
    file.write_text(file.read_text().replace('"games": 100', '"games": 101'))
    assert run(out="kept")[0] == whole
    assert "damaged" in capsys.readouterr().err
    Path("helper.py").write_text("def choose(masks): return 58 - masks[:, ::-1].argmax(axis=1)")
    assert run(out="kept")[0] != whole
    assert "has changed" in capsys.readouterr().err


def test_the_first_format_of_a_folder_opens():
    from eights_agents.benchmark._store import Store

    store = Store(FORMATS / "benchmark-progress-v1")
    assert store.read("tiny")["value"] == pytest.approx(0.208763, abs=1e-6)
    assert (store.read("tiny-against-easy")["games"], len(store.read("positions"))) == (10_000, 1000)


def test_agents_of_one_name_stay_apart(monkeypatch):
    shrunk(monkeypatch)
    result = benchmark.run([load("easy"), load("watcher")], "must-play")
    assert len({score.method for score in result.summary}) == 2


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        ("easy", {}, "list"),
        ([], {}, "at least one agent"),
        ({"ppo": []}, {}, "needs a name and an agent"),
        ({"ppo": ["easy", "Easy"]}, {}, "twice"),
        (["easy", "missing.safetensors"], {}, "no such file"),
        (["easy"], {"tasks": ["tinny"]}, "tiny"),
        (["easy"], {"tasks": []}, "at least one"),
        (["easy"], {"suite": "eights-9"}, "eights-1"),
        (["easy"], {"workers": -1}, "workers"),
        (["easy"], {"move_timeout": 0}, "move_timeout"),
    ],
)
def test_bad_input_is_refused_before_any_game(agents, options, cause):
    with pytest.raises(InputError, match=cause):
        benchmark.run(agents, **options, progress=lambda *_: pytest.fail("it began"))


def test_the_first_format_opens_whole():
    result, stored = Result.load(FIXTURE), json.loads(FIXTURE.read_text())
    for part in ("scores", "summary"):
        for row, before in zip(result.to_dict()[part], stored[part], strict=True):
            assert {name: row[name] for name in before} == pytest.approx(before)
    rows, before = (
        list(csv.reader(io.StringIO(text)))
        for text in (result.render("csv").decode(), (FORMATS / "benchmark-v1.csv").read_text())
    )
    kept = before[0].index("format_version")
    rows, before = ([row[:kept] for row in each] for each in (rows, before))
    assert (rows[0], rows[-len(result.scores) :]) == (before[0], before[-len(result.scores) :])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "eights-arena"}, "not in the format"),
        ({"format_version": 99}, "version 99"),
        ({"suite": "eights-9"}, "eights-9"),
        ({"scores": []}, "damaged"),
        ({"scores": [{"method": 1}]}, "damaged"),
        ({"scores": json.loads(FIXTURE.read_text())["scores"][:-1]}, "damaged"),
    ],
)
def test_another_file_is_refused(tmp_path, change, cause):
    (path := tmp_path / "r.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Result.load(path)


def test_the_second_format_opens():
    result, stored = (
        Result.load(FORMATS / "benchmark-v2.json"),
        json.loads((FORMATS / "benchmark-v2.json").read_text()),
    )
    assert json.loads(result.render("json"))["scores"] == stored["scores"]
    assert (
        [each._asdict() for each in result.differences]
        == list(map(pytest.approx, stored["differences"]))
        != []
    )


def test_the_csv_has_the_columns_and_cells_of_its_fixture():
    rows, stored = (
        list(csv.DictReader(text.splitlines()))
        for text in (
            Result.load(FORMATS / "benchmark-v2.json").render("csv").decode(),
            (FORMATS / "benchmark-v2.csv").read_text(),
        )
    )
    assert list(rows[0]) == list(stored[0])
    for row, before in zip(rows, stored, strict=True):
        for name, cell in before.items():
            assert row[name] == cell or float(row[name]) == pytest.approx(float(cell))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("field", ["value", "games"])
def test_a_changed_figure_is_noticed(tmp_path, version, field):
    stored = json.loads((FORMATS / f"benchmark-v{version}.json").read_text())
    row = next(row for row in stored["scores"] if row["games"])
    row[field] += 0.001 if field == "value" else 1
    (path := tmp_path / "r.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        Result.load(path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_opens_in_any_unicode_form(tmp_path, version, encoding):
    name, decomposed = "Zo\u00eb", unicodedata.normalize("NFD", "Zo\u00eb")
    result = Result.load(FIXTURE)
    result = replace(result, scores=tuple(replace(each, method=name + each.method) for each in result.scores))
    text = json.dumps(result.to_dict() | {"format_version": version}, ensure_ascii=False)
    for count in (-1, text.count(name) - 1):  # in every row, or in all but one
        (path := tmp_path / "r.json").write_text(text.replace(name, decomposed, count), encoding=encoding)
        assert Result.load(path) == result
    assert result.score(decomposed + "plain", "tiny") == result.score(name + "plain", "tiny")


def test_names_stay_text_in_every_form():
    result, name = Result.load(FIXTURE), "=<script>$\\x$\x1b"
    renamed = (replace(score, method=name) if score.method == "plain" else score for score in result.scores)
    result = replace(result, scores=tuple(renamed))
    assert "\x1b" not in str(result)
    assert b",'=<script>" in result.render("csv")
    for form in ("html", "svg"):
        assert b"&lt;script&gt;$\\x$" in (text := result.render(form))
        assert b"<script>" not in text
