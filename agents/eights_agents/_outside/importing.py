"""Making an agent by running someone's Python: a file, a module, a plug-in or a pickled model."""

import hashlib
import importlib
import os
import sys
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from eights_agents._outside.generators import borrowed_globals
from eights_agents._outside.neighbours import HelperClash, own_helpers
from eights_agents._outside.specs import Spec
from eights_env._agent import (
    Agent,
    ModelAgent,
    as_agent,
    can_act,
    described,
    installed_agents,
    takes_one_argument,
    takes_view,
    with_arguments,
)
from eights_env._support import InputError, quoted, suggestion


def imported_maker(spec: Spec) -> Callable[[], Agent]:
    if spec.kind == "zip":
        return partial(saved_model, spec.target)
    factory = imported(spec)
    if not callable(factory):
        raise InputError(f"cannot load the agent {spec.text}: it is not a class or a function")
    if "torch" in sys.modules:  # or it is no module's class, and other bots start sooner without this import
        from eights_agents._module_agent import is_network, module_maker

        if is_network(factory, spec.arguments):
            return module_maker(factory, spec.arguments, spec.text)
    make = with_arguments(factory, spec.arguments, spec.text)
    return lambda: checked_agent(run_theirs(spec, make), spec.text)


def imported(spec: Spec) -> Any:
    """Import the class or function that the spec of a plug-in, a file or a module names."""
    if spec.kind == "plug-in":
        return run_theirs(spec, installed_agents()[spec.target].load)
    module = run_theirs(spec, partial(_import_file if spec.kind == "file" else _import_module, spec.target))
    return _find(spec, module)


def saved_model(path: str) -> ModelAgent:
    """Load a model as an agent. That unpickles, so it runs any code in the file."""
    from sb3_contrib import MaskablePPO

    small = {"n_envs": 1, "n_steps": 2, "batch_size": 2}  # or its buffers would be as large as in training
    try:
        with borrowed_globals(0):  # loading reseeds every global generator, and they are the caller's
            model = MaskablePPO.load(path, device="cpu", custom_objects=small)
    except Exception as error:
        raise InputError(f"cannot load {path} as a MaskablePPO model: {described(error)}") from error
    return ModelAgent(model, path)


def checked_agent(agent: Any, name: str) -> Agent:
    if isinstance(agent, type):
        raise InputError(f"the agent {name} is a class; give an instance of it")
    agent = as_agent(agent)
    if not can_act(agent):
        raise InputError(f"the agent {name} has no act(view) method")
    for method, argument in (("act", "view"), ("reset", "seed")):
        if getattr(agent, method, None) is not None and not takes_one_argument(getattr(agent, method)):
            raise InputError(f"the agent {name} must define {method} as {method}(self, {argument})")
    checked: Agent = agent
    return checked


def run_theirs(spec: Spec, step: Callable[[], Any]) -> Any:
    """Run a step of loading that calls the user's code, and turn its failure into one line."""
    try:
        return step()
    except HelperClash as error:
        raise InputError(f"cannot load the agent {spec.text}: {error}") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the agent {spec.text}: {described(error)}") from error


def _look_in(folder: Path) -> None:
    """Put a folder last on the import path, so that no file of the user's shadows one of Python's."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _import_module(name: str) -> ModuleType:
    _look_in(Path.cwd())
    return importlib.import_module(name)


def _import_file(path: str) -> ModuleType:
    """Import a file under a name made from its path and contents, so that two called bot.py differ."""
    if b"\0" in (source := Path(path).read_bytes()):  # as in UTF-16, which PowerShell writes
        raise SyntaxError("Python cannot read this file; save it as UTF-8")
    name = f"_eights_bot_{hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        _look_in(Path(path).parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        try:
            code = compile(source, path, "exec", dont_inherit=True)
            with own_helpers(Path(path)):
                exec(code, module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # a worker could not import it by this name
    return sys.modules[name]


def _find(spec: Spec, module: ModuleType) -> Any:
    own = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }
    bots = [name for name, value in own.items() if hasattr(value, "act")]
    bots = bots or [name for name, value in own.items() if hasattr(value, "act_batch")]
    if not bots and takes_view(getattr(module, "act", None)):
        own, bots = {"act": module.act}, ["act"]
    if not spec.attribute:
        if len(bots) == 1:
            return own[bots[0]]
        problem = (
            f"add a colon and one of {', '.join(bots)}"
            if bots
            else "it has no class with an act method, and no function act(view)"
        )
        raise InputError(f"cannot load the agent {spec.text}: {problem}")
    try:
        return reduce(getattr, spec.attribute.split("."), module)
    except AttributeError:
        hint = suggestion(spec.attribute, own) or (f" (it has {', '.join(bots)})" if bots else "")
        raise InputError(
            f"cannot load the agent {spec.text}: there is no {quoted(spec.attribute)} in it{hint}"
        ) from None
