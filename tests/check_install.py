"""Install the project as a user would, in a clean environment outside the checkout, and use it there.

`make test-wheel` runs this with no options, and `make test-install` with all of them.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import tomllib
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PATIENCE = 1800  # seconds for any one step, on a busy machine
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")

BOT = "class First:\n    def act(self, view):\n        return view.legal_actions[0]\n"
NO_EXTRAS = """
import importlib.util, sys, eights_env
assert eights_env.__file__.startswith(sys.prefix), eights_env.__file__
assert not any(map(importlib.util.find_spec, ["torch", "fastapi", "ray"]))
"""


def require(holds, complaint):
    if not holds:
        sys.exit(f"check_install: {complaint}")


def built_wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def check_contents(wheel):
    """Exactly the packages' files, with their weights, recipes and pages, and the licence."""
    packages = [ROOT / name for name in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    sources = {
        file.relative_to(package.parent).as_posix()
        for package in packages
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    packed = {name for name in names if ".dist-info/" not in name}
    require(packed == sources, f"the wheel and the packages differ in {sorted(packed ^ sources)}")
    require(any(name.endswith("/LICENSE") for name in names), "the wheel has no licence")
    print(f"{wheel.name}: {len(packed)} files, {wheel.stat().st_size / 1e6:.1f} MB")


def oldest_versions():
    """Constraints that hold each dependency at the floor that pyproject.toml gives it."""
    project = PYPROJECT["project"]
    extras = project["optional-dependencies"]
    floors = (each.partition(",")[0] for each in (*project["dependencies"], *extras["table"]))
    return "\n".join(each.replace(">=", "==") for each in floors)


class User:
    """Works in a folder whose own `train.py` and `agents/` must not be mistaken for ours."""

    def __init__(self, folder, python, source, constraints):
        self.source, self.constraints, self.home = source, constraints, folder / "work"
        self.programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        subprocess.run([python, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        (self.home / "agents").mkdir(parents=True)
        (self.home / "agents" / "__init__.py").write_text("")
        (self.home / "agents" / "mine.py").write_text(BOT)
        (self.home / "train.py").write_text("raise SystemExit('the user\\'s train.py was imported')\n")

    def install(self, extra=""):
        wanted = f"eights-env{f'[{extra}]' if extra else ''} @ {self.source}"
        limits = ["--constraint", self.constraints] if self.constraints else []
        pip = [*PIP[:3], "--python", self.programs.parent, *PIP[3:]]
        subprocess.run([*pip, "install", "--no-compile", *limits, wanted], check=True, env=self.variables)

    def start(self, program, *arguments, **settings):
        words = [self.programs / program, *arguments]
        return subprocess.Popen(
            words, cwd=self.home, env=self.variables, stdout=subprocess.PIPE, text=True, **settings
        )

    def run(self, *words, status=0):
        """Its standard output or, if it is meant to fail, its standard error."""
        with self.start(*words, stderr=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        require(process.returncode == status, f"{words} exited with {process.returncode}:\n{output}{errors}")
        return errors if status else output

    def arena(self, *agents):
        options = ["--games", "12", "--seed", "1", "--set", "target=none", "--json", "-"]
        result = json.loads(self.run("eights", "arena", *agents, *options))
        require(result["games"] == 12 and not result["forfeits"], f"the arena went wrong: {result}")


def check_base(user):
    user.install()
    user.run("python", "-c", NO_EXTRAS)
    user.arena("easy", "normal", "hard")
    user.arena("agents.mine:First", "easy")
    for extra, command in {
        "train": "train --out run",
        "table": "serve --port 0",
        "export": "export normal --out bot",
    }.items():
        complaint = user.run("eights", *command.split(), status=2)
        require(f"[{extra}]" in complaint, f"`eights {command}` does not name its extra: {complaint}")


def check_table(user):
    user.install("table")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with user.start("eights", "serve", "--host", "127.0.0.1", "--port", "0", "--data", "data") as server:
        watchdog = threading.Timer(PATIENCE, server.kill)
        watchdog.start()
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            require(address, "the server gave no address")
            page = fetch(address[0]).read().decode()
            parts = re.findall(r"static/[\w.-]+", page)
            require("Crazy Eights" in page and parts, f"this is not the table's page: {page}")
            for part in (*parts, "api/options"):
                require(fetch(address[0] + part).read(), f"{part} is empty")
        finally:
            watchdog.cancel()
            server.terminate()


def check_train(user):
    user.install("train")
    user.run("eights", "train", "--out", "run", "--minutes", "0.05", "--cores", "1")
    user.arena("run/policy.safetensors", "easy")


def main():
    checks = {"base": check_base, "table": check_table, "train": check_train}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", help="table, train: install and use these too")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--git", action="store_true", help="install the last commit by its git URL")
    parser.add_argument(
        "--versions",
        choices=["pinned", "newest", "oldest"],
        default="pinned",
        help="of the dependencies: those of constraints.txt, pip's choice, or the floors",
    )
    options = parser.parse_args()
    require(set(options.extras) <= {"table", "train"}, "the extras are table and train")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        if options.git:
            source = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips want a host
        else:
            wheel = built_wheel(folder)
            check_contents(wheel)
            source = wheel.as_uri()
        (folder / "oldest.txt").write_text(oldest_versions())
        constraints = {"pinned": ROOT / "constraints.txt", "oldest": folder / "oldest.txt", "newest": None}
        user = User(folder, options.python, source, constraints[options.versions])
        python = user.run("python", "--version").strip()
        for part in ("base", *options.extras):
            checks[part](user)
            print(f"{python}, {'git' if options.git else 'wheel'}, {options.versions} versions: {part} works")


if __name__ == "__main__":
    main()
