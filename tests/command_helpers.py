"""Running the `eights` command in tests."""

import re
import signal
import sys

import pytest

from eights_app._cli import main


def hear_ctrl_c():
    """For a child process: a shell's background jobs inherit deafness to it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def run_command(words, monkeypatch, capture):
    """Its status, output and errors, less the notice of compiling, which falls to whichever test is first."""
    monkeypatch.setattr(sys, "argv", ["eights", *words])
    with pytest.raises(SystemExit) as stop:
        main()
    out, err = capture.readouterr()
    return stop.value.code or 0, out, re.sub(r"eights-env: compiling .*\n", "", err)
