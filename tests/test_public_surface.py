"""Everything that programs may rely on, pinned in a readable list.

Lines may be added to it, and a call may gain optional parameters; nothing else may change after a release.
Write it again with `python tests/test_public_surface.py`.
"""

import ast
import importlib
import inspect
import pkgutil
import textwrap
import tomllib
from pathlib import Path

import gymnasium
import pettingzoo
import pyspiel
import typer

import eights_env
import eights_env.openspiel
from eights_agents import load
from eights_agents.arena._league.running import LeagueSettings
from eights_agents.arena._running import RunSettings
from eights_agents.benchmark._suites import SUITES
from eights_app._cli import build
from eights_app._table import store
from eights_app._table.catalog import BUILT_IN, Catalog
from eights_app._table.limits import Limits
from eights_app._table.server import make_app
from eights_env import observation
from eights_env._rules import OPTIONS, PRESETS
from eights_train._recipe import Recipe, Stage, built_in_recipes

ROOT = Path(__file__).parents[1]
SNAPSHOT = ROOT / "tests" / "fixtures" / "public-surface.txt"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PACKAGES = ("eights_env", "eights_agents", "eights_train", "eights_app")
GYMNASIUM_ID = "eights_env:CrazyEights-v1"
# Users are handed these, or only name them; how they are made is ours to change.
NO_CONSTRUCTOR = (
    "Agent",
    "AgentResult",
    "Comparison",
    "Curves",
    "Difference",
    "Exploitability",
    "IllegalAction",
    "InputError",
    "Interrupted",
    "Point",
    "Position",
    "Record",
    "Result",
    "Review",
    "Score",
    "Solution",
    "View",
)


def is_public(name):
    return not name.startswith("_")


def indented(lines):
    return [f"    {line}" for line in lines]


def signature(function):
    """Without annotations, whose text varies with the versions of Python and NumPy."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls", "_cls")
    ]
    return str(inspect.Signature(parameters))


def own_attributes(cls):
    """Its fields, and what its methods assign to `self`."""
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls))))
    assigned = [node for node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store]
    return [*inspect.get_annotations(cls), *(at.attr for at in assigned if ast.unparse(at.value) == "self")]


def members(cls):
    """Those that we define. A framework's base class is the framework's promise."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith(PACKAGES)]
    for name in sorted({name for base in ours for name in (*vars(base), *own_attributes(base))}):
        if is_public(name):
            value = inspect.getattr_static(cls, name, None)
            is_method = inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)
            yield f".{name}{signature(getattr(cls, name))}" if is_method else f".{name}"


def described(name, value):
    if inspect.isclass(value) and value.__module__.startswith(PACKAGES):
        is_tuple = issubclass(value, tuple)
        call = "" if name in NO_CONSTRUCTOR else signature(value.__new__ if is_tuple else value.__init__)
        built_in = next(base for base in value.__mro__ if not base.__module__.startswith(PACKAGES))
        base = f": {built_in.__name__}" if is_tuple or issubclass(value, BaseException) else ""
        return [f"class {name}{call}{base}", *indented(members(value))]
    if inspect.isfunction(inspect.unwrap(value)):
        return [name + signature(value)]
    return [f"{name} = {value!r}" if isinstance(value, int | str | tuple | type) else name]


def public_modules(name):
    yield name
    for module in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
        if is_public(module.name):
            child = f"{name}.{module.name}"
            yield from public_modules(child) if module.ispkg else [child]


def read_without_importing(name):
    """Its public classes, from the source."""
    for cls in ast.parse(Path(importlib.util.find_spec(name).origin).read_text(encoding="utf-8")).body:
        if isinstance(cls, ast.ClassDef) and is_public(cls.name):
            yield f"class {cls.name}"
            for method in cls.body:
                if isinstance(method, ast.FunctionDef) and (
                    is_public(method.name) or method.name == "__init__"
                ):
                    for node in ast.walk(method.args):
                        node.annotation = None
                    call = f"({ast.unparse(method.args).removeprefix('self').lstrip(', ')})"
                    is_property = "property" in map(ast.unparse, method.decorator_list)
                    yield f"    .{method.name}{'' if is_property else call}"


def module_lines(name):
    if name in ("eights_env.rllib", "eights_env.openenv"):  # their frameworks live in other environments
        return read_without_importing(name)
    module = importlib.import_module(name)
    exported = getattr(module, "__all__", None)
    assert exported is not None or name in ("eights_train", "eights_app"), f"{name} needs an __all__"
    return [line for each in sorted(exported or ()) for line in described(each, getattr(module, each))]


def command_lines():
    root = typer.main.get_command(build())
    for name, command in {"": root, **dict(sorted(root.commands.items()))}.items():
        yield f"eights {name}".strip()
        for parameter in command.params:
            is_argument = parameter.param_type_name == "argument"
            text = parameter.name.upper() if is_argument else " ".join(parameter.opts)
            text += "" if is_argument or parameter.is_flag else " VALUE"
            text += "..." if parameter.multiple or parameter.nargs == -1 else ""
            if parameter.required:
                text += " (required)"
            elif parameter.default is not False and parameter.default not in (None, ""):
                text += f" = {parameter.default}"
            yield f"    {text}"


def route_lines():
    app = make_app(Catalog(BUILT_IN, {2: eights_env.Rules()}), Limits())
    return [
        f"{' '.join(sorted(getattr(route, 'methods', ['WebSocket'])))} {route.path}" for route in app.routes
    ]


def returned_lines():
    """Objects that users are handed, although they never name the class."""
    single, vector = gymnasium.make(GYMNASIUM_ID).unwrapped, gymnasium.make_vec(GYMNASIUM_ID, 1).unwrapped
    returned = {
        f"gymnasium.make{signature(single.__init__)}": members(type(single)),
        f"gymnasium.make_vec{signature(vector.__init__)}": members(type(vector)),
        "eights_env.env": members(type(eights_env.env().unwrapped)),
        "eights_env.observation.layout": [
            f".{name}"
            for name in ("high", "size", "slices", "version")
            if hasattr(observation.layout(1), name)
        ],
        "eights_agents.load, for a trained bot": [
            f".{name}{signature(getattr(load('normal'), name))}"
            for name in ("act", "act_batch", "probabilities", "reset")
        ],
    }
    return [line for source, lines in returned.items() for line in (f"from {source}", *indented(lines))]


def bot_lines():
    """The arguments that `load`, and a name in text, pass on."""
    for name, target in sorted(PROJECT["entry-points"]["eights.agents"].items()):
        yield name + signature(pkgutil.resolve_name(target))


def name_lines():
    names = {
        "extras": PROJECT["optional-dependencies"],
        "eights.agents": PROJECT["entry-points"]["eights.agents"],
        "Gymnasium ids": [name for name in gymnasium.registry if "Eights" in name],
        "PettingZoo AEC ids": [name for name in pettingzoo.aec_registry if "eights" in name],
        "PettingZoo parallel ids": [name for name in pettingzoo.parallel_registry if "eights" in name],
        "arena options": RunSettings.__optional_keys__,
        "league options": LeagueSettings.__optional_keys__,
        **{f"tasks of {name}": [task.name for task in tasks] for name, tasks in SUITES.items()},
        "recipes": built_in_recipes(),
        "recipe settings": Recipe.model_fields,
        "stage settings": Stage.model_fields,
        "OpenSpiel games": [name for name in pyspiel.registered_names() if "eights_env" in name],
        "OpenSpiel parameters": pyspiel.load_game("eights_env").get_type().parameter_specification,
        "environment variables": [store.VARIABLE],
        "presets": PRESETS,
        **{name: option.values.choices for name, option in OPTIONS.items() if option.values.choices},
    }
    return [f"{kind}: {', '.join(sorted(each))}" for kind, each in names.items()]


def surface():
    sections = {name: module_lines(name) for package in PACKAGES for name in public_modules(package)} | {
        "Returned objects": returned_lines(),
        "Names": name_lines(),
        "Bots": bot_lines(),
        "Observation": [f"{name} {part.start}:{part.stop}" for name, part in observation.SLICES.items()],
        "Observation, version 2 adds": [
            f"{name} {part.start}:{part.stop}"
            for name, part in observation.layout(2).slices.items()
            if name not in observation.SLICES
        ],
        "Commands": command_lines(),
        "Routes": route_lines(),
    }
    return "\n".join("\n".join([f"# {title}", *lines, ""]) for title, lines in sections.items())


def test_the_public_surface_is_as_pinned():
    assert surface() == SNAPSHOT.read_text(encoding="utf-8"), __doc__


if __name__ == "__main__":
    SNAPSHOT.write_text(surface(), encoding="utf-8", newline="\n")
