"""Install the project as a user would, in a clean environment outside the checkout, and use it there.

`make test-wheel` runs this with no options, and `make test-install` with all of them. Each further part starts
from the plain install, so that no extra can lean on another's packages.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import tomllib
import urllib.request
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

from model_server import KEY, ModelServer

ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PATIENCE = 1800  # seconds for any one step, on a busy machine
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
PINS = (ROOT / "constraints.txt").read_text(encoding="utf-8")
ISOLATED = ROOT / "tests" / "ray" / "isolated"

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


def constraints_for(versions):
    """PyTorch keeps its pin in every case, since each other release is a download of gigabytes."""
    if versions == "pinned":
        return PINS
    project = PYPROJECT["project"]
    extras = [
        each for name, listed in project["optional-dependencies"].items() if name != "dev" for each in listed
    ]
    floors = dict(
        re.match(r"([\w-]+).*?>=([\d.]+)", each).groups() for each in project["dependencies"] + extras
    )
    chosen = (floors if versions == "oldest" else {}) | {"torch": re.search(r"^torch==(.*)", PINS, re.M)[1]}
    return "\n".join(f"{name}=={version}" for name, version in chosen.items())


def first_example(page, language="python"):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.search(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)[1]


class User:
    """Works in a folder whose own `train.py` and `agents/` must not be mistaken for ours."""

    def __init__(self, folder, python, source, constraints):
        self.source, self.constraints, self.home = source, folder / "constraints.txt", folder / "work"
        self.venv, self.plain = folder / "venv", folder / "plain"
        self.programs = self.venv / ("Scripts" if os.name == "nt" else "bin")
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self.variables |= {"OPENAI_API_KEY": KEY, "EIGHTS_SMALL": "1", "IPYTHONDIR": str(folder / "ipython")}
        self.constraints.write_text(constraints)
        subprocess.run([python, "-m", "venv", "--without-pip", self.venv], check=True)
        (self.home / "agents").mkdir(parents=True)
        (self.home / "agents" / "__init__.py").write_text("")
        (self.home / "agents" / "mine.py").write_text(BOT)
        (self.home / "train.py").write_text("raise SystemExit('the user\\'s train.py was imported')\n")

    def pip(self, *words):
        done = subprocess.run([*PIP[:3], "--python", self.venv, *PIP[3:], *words], env=self.variables)
        require(done.returncode == 0, f"pip {words[0]} failed for {words[-1]}")

    def install(self, extra="", source=None):
        wanted = f"eights-env{f'[{extra}]' if extra else ''} @ {source or self.source}"
        self.pip("install", "--no-compile", "--constraint", self.constraints, wanted)

    def return_to_plain_install(self):
        """The first call keeps the environment. It comes back at the same path, where compiled code is still valid."""
        if self.plain.exists():
            shutil.rmtree(self.venv)
        else:
            self.venv.rename(self.plain)
        shutil.copytree(self.plain, self.venv, symlinks=True, copy_function=os.link)

    def start(self, program, *arguments, isolated=False, **settings):
        words = [*[ISOLATED] * isolated, self.programs / program, *arguments]
        return subprocess.Popen(
            words, cwd=self.home, env=self.variables, stdout=subprocess.PIPE, text=True, **settings
        )

    def run(self, *words, status=0, isolated=False):
        """Its standard output or, if it is meant to fail, its standard error."""
        with self.start(*words, isolated=isolated, stderr=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        require(process.returncode == status, f"{words} exited with {process.returncode}:\n{output}{errors}")
        return errors if status else output

    def eights(self, command, **settings):
        return self.run("eights", *shlex.split(command), **settings)

    @contextmanager
    def serving(self, command):
        """Yield the address of a server on a free port of loopback."""
        with self.start("eights", *command.split(), "--host", "127.0.0.1", "--port", "0") as server:
            watchdog = threading.Timer(PATIENCE, server.kill)
            watchdog.start()
            try:
                address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
                require(address, "the server gave no address")
                yield address[0]
            finally:
                watchdog.cancel()
                server.terminate()

    def arena(self, agents, **settings):
        result = json.loads(
            self.eights(f"arena {agents} --games 12 --seed 1 --set target=none --json -", **settings)
        )
        require(result["games"] == 12 and not result["forfeits"], f"the arena went wrong: {result}")

    def command_lacks(self, extra, command, **settings):
        lines = self.eights(command, status=2, **settings).splitlines()
        complaint = [line for line in lines if "compiling for this machine" not in line]
        is_named = len(complaint) == 1 and f"[{extra}]" in complaint[0]
        require(is_named, f"`eights {command}` does not name its extra in one line: {complaint}")

    def code_lacks(self, extra, code):
        last = self.run("python", "-c", code, status=1).splitlines()[-1]
        require(f"[{extra}]" in last, f"`{code}` does not end by naming its extra: {last}")


def check_main_job(user):
    user.run("python", "-c", NO_EXTRAS)
    user.arena("easy normal hard")
    user.arena("agents.mine:First easy")


def check_base(user):
    user.install()
    check_main_job(user)
    user.command_lacks("train", "train --out run")
    user.command_lacks("table", "serve --port 0")
    user.command_lacks("export", "export normal --out bot")


def check_git(user):
    user.pip("uninstall", "--yes", "eights-env")
    user.install(source=ROOT.as_uri().replace("file://", "git+file://localhost"))  # older pips want a host
    check_main_job(user)


def check_train(user):
    user.code_lacks("train", "import eights_env.sb3")
    user.install("train")
    user.eights("train --out run --minutes 0.05 --cores 1")
    user.run("python", "-c", re.sub(r"\.learn\([\d_]+", ".learn(1", first_example("README.md")))
    user.arena("run/policy.safetensors mine.safetensors")


def check_table(user):
    user.install("table")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with user.serving("serve --data data") as address:
        page = fetch(address).read().decode()
        parts = re.findall(r"static/[\w.-]+", page)
        require("Crazy Eights" in page and parts, f"this is not the table's page: {page}")
        for part in (*parts, "api/options"):
            require(fetch(f"{address}/{part}").read(), f"{part} is empty")


def check_llm(user):
    with closing(ModelServer()) as server:
        command = f"benchmark '{server.spec()}' random easy --tasks positions --out runs/model"
        user.command_lacks("llm", command)
        user.code_lacks("llm", f"import eights_agents; eights_agents.load('{server.spec()}')")
        user.install("llm")
        user.eights(command)
        require(server.answered == 1000, f"the model was asked about {server.answered} positions")


def check_openenv(user):
    user.command_lacks("openenv", "openenv --port 0")
    user.code_lacks("openenv", "import eights_env.openenv")
    user.install("openenv")
    with user.serving("openenv easy --rules must-play --set target=none --seed 1") as address:
        client, found = re.subn(r"http://[\d.:]+", address, first_example("docs/language-models.md", "py"))
        require(found == 1, "the client's example names no address")
        reward = user.run("python", "-c", client)
    require(abs(float(reward)) == 1, f"the episode paid {reward}")


def check_data(user):
    command = "dataset easy normal --decisions 10000 --out moves.parquet"
    user.command_lacks("data", command)
    user.code_lacks("data", "from eights_agents import dataset")
    user.install("data")
    user.eights(command)
    user.run("python", "-c", first_example("docs/datasets.md"))


def check_export(user):
    user.code_lacks("export", "import eights_agents; eights_agents.export('normal', 'bot')")
    user.install("export")
    user.eights("export normal --out bot")
    user.arena("'cmd:node bot/bot.js' normal")


def check_ray(user):
    user.command_lacks("ray", "arena easy hard --ray local", isolated=True)
    user.code_lacks("ray", "import eights_env.rllib")
    user.install("ray")
    user.arena("easy hard --ray local", isolated=True)
    user.run("python", "-c", "import eights_env.rllib", isolated=True)


def check_openspiel(user):
    user.code_lacks("openspiel", "import eights_env.openspiel")
    user.install("openspiel")
    result = user.run("python", "-c", first_example("docs/frameworks.md"))
    require("10 games" in result, f"the arena went wrong: {result}")


def check_notebooks(user):
    user.install("notebooks")
    notebook = Path(shutil.copy(ROOT / "notebooks" / "1-tour.ipynb", user.home))
    user.run("jupyter", "execute", notebook)


PARTS = {
    "git": check_git,
    "train": check_train,
    "table": check_table,
    "llm": check_llm,
    "openenv": check_openenv,
    "data": check_data,
    "export": check_export,
    "ray": check_ray,
    "openspiel": check_openspiel,
    "notebooks": check_notebooks,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="extras to try, git for the last commit by its URL, or all")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument(
        "--versions",
        choices=["pinned", "newest", "oldest"],
        default="pinned",
        help="of the dependencies: those of constraints.txt, pip's choice, or the floors",
    )
    options = parser.parse_args()
    parts = list(PARTS) if options.parts == ["all"] else options.parts
    require(set(parts) <= set(PARTS), f"the parts are {', '.join(PARTS)}")
    unchecked = PYPROJECT["project"]["optional-dependencies"].keys() - {*PARTS, "dev"}
    require(not unchecked, f"these extras have no check: {sorted(unchecked)}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        wheel = built_wheel(folder)
        check_contents(wheel)
        user = User(folder, options.python, wheel.as_uri(), constraints_for(options.versions))
        if parts:  # they share what is compiled
            user.variables["NUMBA_CACHE_DIR"] = str(folder / "compiled")
        setting = f"{user.run('python', '--version').strip()}, {options.versions} versions"
        check_base(user)
        print(f"{setting}: the wheel works")
        for part in parts:
            user.return_to_plain_install()
            PARTS[part](user)
            print(f"{setting}: {part} works")


if __name__ == "__main__":
    main()
