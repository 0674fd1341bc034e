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
RUN_BARE = {"agents", "play", "rules", "serve", "solve"}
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


def test_a_bad_value_is_not_called_missing(eights):
    status, _, err = eights("arena easy easy --games many")
    assert (status, "--games" in err, "missing" in err) == (2, True, False)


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
