"""Entries that start quickly, and what must be equal in two leagues."""

import sys

PROGRAM = """#!{python} -SE
import json, sys, time
for line in sys.stdin:
    told = json.loads(line)
    if told["type"] == "hello":
        print('{{"protocol": 1}}', flush=True)
    elif told["type"] == "start":
        seed = told["seed"]
    else:
        legal = told["legal"]
        print(json.dumps({{"id": told["id"], "action": {choice}}}), flush=True)
"""


def write_program(path, choice="legal[0]"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PROGRAM.format(python=sys.executable, choice=choice))
    path.chmod(0o755)


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key != "timing"}
