"""What all the commands share: their help, their first refusal, and their files."""

import errno
import json
import os
import runpy
import shlex
from pathlib import Path

import pytest
import typer
from command_helpers import run_command

from eights_app._cli import build
from eights_app._cli._examples import example_of

COMMANDS = typer.main.get_command(build()).commands
RUN_BARE = {"agents", "openenv", "play", "rules", "serve", "solve"}
REVIEW = "review uniform --against easy --set target=none --games 1 --effort 0.005 --seed 1"


@pytest.fixture
def eights(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    return lambda line: run_command(line.split(), monkeypatch, capfd)


def test_the_list_of_commands_cuts_no_summary_short(eights):
    listed = eights("--help")[1].partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed if not line.endswith("...")] == list(COMMANDS)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - RUN_BARE))
def test_a_bare_command_gives_one_line_with_an_example_that_parses(eights, name):
    status, out, err = eights(name)
    example = example_of(COMMANDS[name].callback)
    assert (status, out, err.count("\n"), example in err) == (2, "", 1, True)
    assert not list(Path().iterdir())
    program, command, *arguments = shlex.split(example)
    assert (program, command) == ("eights", name)
    COMMANDS[name].make_context(name, arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_mistyped_flag_or_value_takes_one_line(eights, name):
    options = [each for each in COMMANDS[name].params if each.opts[0].startswith("--")]
    mistakes = ["--hlep", *(f"{each.opts[0]}=x" if each.is_flag else each.opts[0] for each in options)]
    for mistake in mistakes:
        status, out, err = eights(f"{name} {mistake}")
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert err.startswith("eights: ")
        assert mistake.removesuffix("=x") in err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("arena easy easy --games many", ["--games", "'many'"]),
        ("arena easy easy --gmaes 5", ["--gmaes", "--games"]),
        ("arena easy easy --games " + "9" * 5000, ["--games"]),
        ("play --pace slow", ["--pace", "'slow'"]),
        ("rules extra", ["extra"]),
        ("arnea", ["'arnea'", "'arena'"]),
        ("--verison", ["--verison", "--version"]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_usage_error_names_its_cause(eights, line, words):
    status, _, err = eights(line)
    assert (status, err.count("\n"), "missing" in err) == (2, 1, False)
    assert all(word in err for word in words)
    assert len(err) < 400


def test_no_words_at_all_give_the_help(eights):
    assert "Commands:\n" in "".join(eights("")[1:])


@pytest.mark.parametrize("line", ["check easy --rules tiny", "exploit uniform --exact", REVIEW])
def test_dev_stdout_is_standard_output(eights, line):
    status, out, err = eights(f"{line} --json /dev/stdout")
    assert (status, "version" in json.loads(out), bool(err)) == (0, True, True)


def test_a_file_that_cannot_be_written_costs_neither_the_summary_nor_another_file(eights, monkeypatch):
    replace = Path.replace

    def refusing(source, target):
        if Path(target).name == "r.html":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    status, out, err = eights(f"{REVIEW} --report r.html --json r.json")
    assert (status, "uniform" in out, "r.html: No space" in err) == (2, True, True)
    assert [path.name for path in Path().iterdir()] == ["r.json"]


def test_the_demo_ends_in_a_row_for_each_opponent(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gauntlet.py"))
    result = example["main"](["watcher", "--games=40", "--seed=1"])
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[-4:]]
    assert rows == [[agent.name, f"{1 - agent.win_rate:.1%}"] for agent in result.agents[1:]]
