"""A league equals one played from scratch, and plays only what it lacks."""

import json
import re
import shutil
from pathlib import Path

import pytest
from league_helpers import figures, write_program

from eights_agents import arena
from eights_agents.arena._league import store
from eights_agents.arena._league.entries import Source, entries_in
from eights_agents.arena._play import roster
from eights_agents.arena._play.units import UnitSizes
from eights_env import InputError, Rules, records
from eights_env._support import locked_folder

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
HAND = Rules(target=None, draw_limit=1)
TERMS = {"rules": HAND, "games": 8, "seed": 1}
BUILT_IN = ["easy", "random", "normal(skill=0.5)"]


@pytest.fixture(autouse=True)
def _in_a_contest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_program(Path("bots/first"))
    write_program(Path("bots/seeded"), "legal[seed % len(legal)]")


def names(result):
    return [agent.name for agent in result.agents]


def stop_at(games, error=KeyboardInterrupt):
    def progress(played, most):
        if played >= games:
            raise error

    return progress


def test_after_late_changed_and_removed_entries_it_equals_one_from_scratch():
    write_program(Path("bots/leaves"))
    assert arena.league("kept", ["random", "bots"], **TERMS).new_games == 6 * 8
    assert arena.league("kept").new_games == 0
    assert arena.league("kept", ["easy"], add=True).new_games == 4 * 8
    Path("bots/leaves").unlink()
    write_program(Path("bots/first"), "legal[-1]")
    result = arena.league("kept")
    assert (result.new_games, result.dropped) == (3 * 8, ("leaves",))
    assert names(result) == ["easy", "first", "random", "seeded"]
    assert figures(result) == figures(arena.league("fresh", ["easy", "bots", "random"], workers=2, **TERMS))
    assert figures(result) == figures(arena.Result.load("kept"))
    assert figures(result) != figures(
        arena.league("other", ["easy", "bots", "random"], **TERMS | {"seed": 2})
    )


def test_an_entry_that_returns_keeps_its_games_and_replay_drops_them():
    whole = arena.league("kept", BUILT_IN, **TERMS)
    assert arena.league("kept", BUILT_IN[:2]).games == 8
    back = arena.league("kept", BUILT_IN[::-1])
    assert (back.new_games, figures(back)) == (0, figures(whole))
    assert arena.league("kept", replay=["easy"]).new_games == 16


@pytest.mark.parametrize("players", [2, 3])
def test_a_league_of_two_has_the_figures_of_the_arena(players, monkeypatch):
    monkeypatch.setattr(store, "hashed_seed", lambda *_, size: 1)
    rules = Rules(target=None, players=players)
    league = figures(arena.league("kept", ["easy", "random"], rules, 40, 1))
    del league["league"]
    assert league | {"sha256": 0} == figures(arena.run(["easy", "random"], rules, 40, 1)) | {"sha256": 0}


def test_stopping_and_raising_the_games_change_nothing(monkeypatch):
    monkeypatch.setattr(store, "BATCHED_SIZES", UnitSizes(3, 3))
    agents = ["easy", "random", "bots"]
    with pytest.raises(arena.Interrupted) as stop:
        arena.league("kept", agents, progress=stop_at(19), **TERMS)
    assert (stop.value.result.complete, stop.value.result.games) == (False, 20)
    assert arena.league("kept").new_games == 6 * 8 - 20
    more = arena.league("kept", games=14)
    assert more.new_games == 5 * 6 + 14  # the batched pairing had ended inside a unit
    assert figures(more) == figures(arena.league("fresh", agents, **TERMS | {"games": 14}))


@pytest.mark.parametrize("error", [SystemExit, ZeroDivisionError])
def test_the_games_so_far_are_saved_whatever_ends_the_call(error):
    with pytest.raises(error):
        arena.league("kept", ["easy", "random", "uniform"], progress=stop_at(16, error), **TERMS)
    assert arena.league("kept").new_games == 8


def test_few_bots_run_at_once_and_the_result_is_the_same(monkeypatch):
    for number in range(3):
        write_program(Path(f"bots/copy{number}"))
    expected, running = figures(arena.league("fresh", ["bots"], **TERMS)), []
    among = roster.Roster.among
    monkeypatch.setattr(roster, "MOST_PROCESSES", 6)
    monkeypatch.setattr(
        roster.Roster, "among", lambda self, pair: running.append(len(self._closers)) or among(self, pair)
    )
    assert figures(arena.league("kept", ["bots"], **TERMS)) == expected
    assert max(running) == 3


def test_entries_that_fail_are_listed_and_leave_no_trace_in_the_standings():
    clean = figures(arena.league("fresh", ["bots", "easy"], move_timeout=3, **TERMS | {"games": 60}))
    write_program(Path("bots/illegal"), "99")
    write_program(Path("bots/flaky"), "legal[0] if seed % 9 else 99")
    Path("bots/junk.safetensors").write_text("junk")
    result = arena.league("kept", ["bots", "easy", "nobody"], move_timeout=3, **TERMS | {"games": 60})
    assert [each.name for each in result.not_loaded] == ["junk.safetensors", "nobody"]
    assert [(each.name, each.in_trial) for each in result.set_aside] == [("flaky", False), ("illegal", True)]
    assert (result.set_aside[0].games, result.set_aside[1].games) == (180, 4)
    for key in ("agents", "head_to_head", "tally"):
        assert figures(result)[key] == clean[key]
    assert arena.league("kept").new_games == 0
    assert arena.Result.load("kept").set_aside == result.set_aside


def test_an_entry_that_hangs_now_and_then_meets_nobody():
    write_program(Path("bots/dozes"), "legal[0] if seed % 5 else time.sleep(99)")
    result = arena.league("kept", ["bots/dozes", "easy", "random"], move_timeout=0.1, **TERMS)
    assert ([each.in_trial for each in result.set_aside], result.new_games) == ([True], 8)


def test_an_unchanged_entry_that_has_stopped_loading_is_listed():
    arena.league("kept", ["bots"], **TERMS)
    Path("bots/first").chmod(0o644)
    result = arena.league("kept", ["easy"], add=True)
    assert (names(result), result.not_loaded[0].name) == (["easy", "seeded"], "first")


def test_a_python_bot_changes_with_its_helper():
    Path("py").mkdir()
    Path("py/bot.py").write_text("from choice import AT\ndef act(view): return view.legal_actions[AT]")
    Path("py/choice.py").write_text("AT = 0")
    before = arena.league("kept", ["py", "easy"], **TERMS)
    assert (names(before), arena.league("kept").new_games) == (["bot.py", "easy"], 0)
    Path("py/choice.py").write_text("AT = -1")
    assert arena.league("kept").agents[0].needless_draws > before.agents[0].needless_draws == 0


def test_a_declared_bot_plays_many_matches_at_once_and_still_equals_a_league_from_scratch():
    Path("bot.py").write_text(
        "import random\ndef act(view): return random.choice(view.legal_actions)\nact.remembers = False"
    )
    terms, told = TERMS | {"games": 40}, []
    arena.league("kept", ["bot.py", "easy"], **terms | {"games": 22})
    fresh = arena.league("fresh", ["bot.py", "easy"], **terms, progress=lambda played, _: told.append(played))
    assert told == [0, 2, 4, 6, 8, 12, 18, 26, 38, 40]
    assert figures(arena.league("kept", games=40)) == figures(fresh)


def test_what_counts_as_an_entry_in_a_folder():
    bot = "import shared\nclass Bot:\n    def act(self, view): ...\n"
    files = {
        "a.py": bot + "import b",
        "b.py": bot,
        "shared.py": "",
        "_draft.py": bot,
        "notes.txt": "",
        "w.safetensors": "",
    }
    files |= {"ann/bot.py": bot, "ann/train.py": "", "ann/net.safetensors": "", "run/policy.safetensors": ""}
    files |= {
        "two/x.py": bot,
        "two/y.py": bot,
        "none/README": "",
        "kept/league.json": "",
        "../more/a.py": bot,
    }
    for name, text in files.items():
        Path("bots", name).parent.mkdir(exist_ok=True)
        Path("bots", name).write_text(text)
    sources = [Source(text) for text in ("bots", "more", "bots/b.py", "bots/first", "easy", "easy")]
    entries = entries_in(sources, Path("bots/kept"))
    assert " ".join(entry.name for entry in entries) == (
        "ann b.py bots/a.py easy first more/a.py none run seeded two/x.py two/y.py w.safetensors"
    )
    assert (entries[0].agent, entries[4].agent) == ("./bots/ann/bot.py", "cmd:./bots/first")
    assert entries_in(sources[::-1], Path("bots/kept")) == entries


def test_a_script_given_with_its_command_enters_once():
    Path("bots/web.js").touch()
    for more, name in ([], "web.js"), ([Source("cmd:node bots/web.js", "web")], "web"):
        entries = entries_in([Source("bots"), *more], Path("kept"))
        assert [entry.name for entry in entries] == ["first", "seeded", name]


def test_the_record_holds_every_match_whenever_it_was_played():
    arena.league("kept", ["bots"], **TERMS)
    arena.league("kept", ["bots", "easy"], record="all.jsonl")
    result = arena.league("kept", ["bots", "easy", "random"], record="all.jsonl")
    assert (result.new_games, len(list(records.read("all.jsonl")))) == (3 * 8, 6 * 8)
    arena.league("fresh", ["random", "easy", "bots"], record="fresh.jsonl", **TERMS)
    assert Path("all.jsonl").read_bytes() == Path("fresh.jsonl").read_bytes()


def test_it_goes_on_from_another_working_folder_and_after_a_move(tmp_path, monkeypatch):
    monkeypatch.chdir("bots")
    arena.league("_kept", ["."], **TERMS)
    monkeypatch.chdir(tmp_path)
    Path("bots").rename("moved")
    write_program(Path("moved/late"))
    assert arena.league("moved/_kept").new_games == 2 * 8
    assert Path.cwd() == tmp_path


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seed": 2}, "seed 1"),
        ({"rules": "action"}, "draw-one"),
        ({"games": 2}, "8 games"),
        ({"move_timeout": 1}, "move-timeout"),
        ({"agents": ["easy"]}, "--add"),
        ({"agents": ["nobody", "nothing"]}, "no entry can play"),
        ({"agents": [object(), "easy"]}, "names, files or folders"),
        ({"agents": ["easy", "random"], "names": ["x", "x"]}, "called 'x'"),
        ({"replay": ["eazy"]}, "easy"),
        ({"record": "kept/league.json"}, "both"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(change, words):
    arena.league("kept", ["easy", "random"], **TERMS)
    before = Path("kept/league.json").read_bytes()
    with pytest.raises(InputError, match=words):
        arena.league("kept", **change)
    assert Path("kept/league.json").read_bytes() == before


def test_its_folder_is_locked_and_is_not_an_arenas():
    arena.league("kept", ["easy", "random"], **TERMS)
    with locked_folder("kept"), pytest.raises(InputError, match="in use"):
        arena.league("kept")
    with pytest.raises(InputError, match="holds a league"):
        arena.run(["easy", "random"], out="kept", overwrite=True)
    assert arena.league("kept", seed=2, overwrite=True).new_games == 8
    arena.run(["easy", "random"], out="run", **TERMS)
    with pytest.raises(InputError, match="not a league"):
        arena.league("run", ["easy", "random"], overwrite=True)


@pytest.mark.parametrize(
    ("damage", "words"),
    [({"format_version": 99}, "version 99"), ({"pairings": [{}]}, "damaged"), ({"seed": -1}, "seed")],
)
def test_a_damaged_or_later_store_is_refused(damage, words):
    shutil.copytree(FORMATS / "league-v1", "kept")
    Path("kept/league.json").write_text(json.dumps(json.loads(Path("kept/league.json").read_text()) | damage))
    with pytest.raises(InputError, match=words):
        arena.league("kept")


def test_a_store_that_counts_a_forfeit_that_it_does_not_hold_is_refused():
    file = Path(shutil.copytree(FORMATS / "league-v1-recorded", "kept"), "league.json")
    file.write_text(file.read_text().replace('"forfeits.illegal":[0,0]', '"forfeits.illegal":[0,2]'))
    with pytest.raises(InputError, match="damaged"):
        arena.league("kept")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_league_opens_and_its_games_are_those_of_today(version):
    shutil.copytree(FORMATS / f"league-v{version}", "kept")
    stored, result = arena.Result.load("kept"), arena.league("kept")
    assert (result.new_games, names(result)) == (0, ["easy", "normal-1", "random"])
    fresh = arena.league("fresh", [*names(result), "nobody"], **TERMS)
    assert figures(stored)["tally"] == figures(result)["tally"] == figures(fresh)["tally"]
    assert stored.not_loaded[0].name == "nobody"


def test_a_league_kept_among_its_bots_does_not_enter_its_own_matches():
    arena.league("bots", ["bots"], **TERMS | {"games": 2}, record="all.jsonl")
    assert not arena.league("bots").not_loaded


def test_a_stored_leagues_matches_make_its_record_without_playing():
    (matches,) = Path(shutil.copytree(FORMATS / "league-v1-recorded", "kept")).glob("*/*.jsonl")
    stored = matches.read_bytes()
    assert arena.league("kept", record="all.jsonl").new_games == 0
    assert Path("all.jsonl").read_bytes() == stored


@pytest.mark.parametrize("change", [{"record": "all.jsonl"}, {"games": 14}])
def test_games_that_must_be_played_again_are_kept_until_the_new_ones_catch_up(change, monkeypatch):
    monkeypatch.setattr(store, "BATCHED_SIZES", UnitSizes(3, 3))
    before = figures(arena.league("kept", ["easy", "random"], **TERMS))
    with pytest.raises(arena.Interrupted) as stop:
        arena.league("kept", **change, progress=stop_at(1))
    assert figures(stop.value.result)["tally"] == before["tally"]
    assert not Path("all.jsonl").exists()
    if "record" in change:
        after = arena.league(shutil.copytree("kept", "copy"))
        assert (after.new_games, figures(after)) == (0, before)

    resumed = arena.league("kept", **change)
    assert resumed.new_games == resumed.games - 6
    assert figures(resumed) == figures(
        arena.league("fresh", ["easy", "random"], **TERMS | {"games": resumed.games})
    )
    assert "record" not in change or len(list(records.read("all.jsonl"))) == 8


def test_a_changed_digit_costs_one_pairing_and_never_changes_the_standings(capsys):
    expected = figures(arena.league("kept", ["easy", "random", "uniform"], **TERMS))
    text, outcomes = Path("kept/league.json").read_text(), set()
    for number in list(re.finditer(r"\d+", text))[::23]:
        at = number.end() - 1
        changed = text[:at] + str(int(text[at]) ^ 1) + text[at + 1 :]
        if json.loads(changed) == json.loads(text):  # a time's seventeenth digit may not change the float
            continue
        Path("kept/league.json").write_text(changed)
        try:
            result = arena.league("kept")
        except InputError:
            outcomes.add("refused")
        else:
            assert figures(result) == expected
            outcomes.add(result.new_games)
    assert outcomes == {"refused", 8}
    assert "damaged in 1 pairing" in capsys.readouterr().err


def test_recorded_matches_with_a_changed_digit_are_played_again():
    arena.league("kept", ["easy", "random"], **TERMS, record="first.jsonl")
    (matches,) = Path("kept").glob("*/*.jsonl")
    matches.write_text(matches.read_text().replace('"players":2', '"players":3', 1))
    arena.league("kept", record="second.jsonl")
    assert Path("second.jsonl").read_bytes() == Path("first.jsonl").read_bytes()
