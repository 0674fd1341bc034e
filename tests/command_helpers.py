"""Running the `eights` command in the test's own process."""

import re
import sys

import pytest

from eights_app._cli import main


def run_command(words, monkeypatch, capture):
    """Its status, output and errors. The notice of compiling is left out: it falls to whichever test is first."""
    monkeypatch.setattr(sys, "argv", ["eights", *words])
    with pytest.raises(SystemExit) as stop:
        main()
    out, err = capture.readouterr()
    return stop.value.code or 0, out, re.sub(r"eights-env: compiling .*\n", "", err)
