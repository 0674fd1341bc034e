"""Writing the folder of an exported bot."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import eights_env
from eights_agents._export.features import LAYOUT
from eights_agents._export.graph import for_javascript, for_onnx
from eights_agents._export.policy import code_of, policy_graph, unreadable_rules
from eights_agents._loading import maker, parse_spec
from eights_agents._outside import protocol
from eights_agents._policy import SHIPPED_FOLDER, PolicyAgent
from eights_agents.policy import feature_names, features
from eights_env import Game, Rules, View, observation
from eights_env._rules import OPTIONS, as_rules, oldest_spelling, presets_for
from eights_env._support import InputError, as_path, check_writable, made_folder, naming
from eights_env.cards import NUM_ACTIONS, action_text

FORMAT_VERSION = 1
MANIFEST = "export.json"
_SOURCES = Path(__file__).with_name("javascript")


def export(
    agent: str | os.PathLike[str],
    out: str | os.PathLike[str],
    rules: Rules | str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a trained bot to the folder `out`, as a JavaScript module and an ONNX model, and return the folder.

    With `rules`, only the network that plays them is kept. `overwrite` replaces the files of an earlier export.
    """
    bot, name = _trained_bot(agent)
    chosen, folder = None if rules is None else as_rules(rules), as_path(out)
    if chosen:
        observation.layout(bot.observation_version).check(chosen, name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        if not (folder / MANIFEST).is_file() or not (folder / "policy.onnx").is_file():
            raise InputError(f"{out} already exists, and holds no export: choose a new or empty folder")
        if not overwrite:
            raise InputError(
                f"{out} holds an export: choose another name, or ask to overwrite it (--overwrite)"
            )
    files = _files(bot, Path(name).name, chosen)

    # Nothing reaches the folder until every file has been written.
    home = folder if folder.exists() else made_folder(folder.parent)
    check_writable(folder / MANIFEST if folder.exists() else folder, overwrite=True)
    with naming(folder), TemporaryDirectory(prefix=".", dir=home) as scratch:
        staged = made_folder(Path(scratch, "export"))
        for file, contents in files.items():
            (staged / file).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        for file in files if folder.exists() else [""]:
            (staged / file).replace(folder / file)
    return folder


def _trained_bot(agent: str | os.PathLike[str]) -> tuple[PolicyAgent, str]:
    spec = parse_spec(agent, allow_pickle=True)  # a .zip is refused below, and never opened
    is_shipped = spec.kind == "built-in" and (SHIPPED_FOLDER / f"{spec.target}.safetensors").is_file()
    bot = maker(spec)() if is_shipped or spec.kind == "weights" else None
    if not isinstance(bot, PolicyAgent):
        raise InputError(f"cannot export {spec.text}: give normal, hard or a weights file of our own network")
    if spec.arguments:
        raise InputError(f"cannot export {spec.text}: leave out the brackets, and give skill to the module")
    return bot, spec.text


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _files(bot: PolicyAgent, name: str, rules: Rules | None) -> dict[str, str | bytes]:
    """Return the contents of each file, by name."""
    weights = bot.weights
    kept = [weights.index_for(oldest_spelling(rules))] if rules else range(len(weights.networks))
    columns, policy = policy_graph(weights, kept)
    graph, networks = for_javascript(columns, policy)
    # When the graph has no network for a game's rules, the module blames the first of these that differs.
    expected = unreadable_rules(weights)
    for network in weights.networks if rules else ():
        expected |= {field: getattr(oldest_spelling(rules), field) for field in network.when}
    model = graph | {
        "moves": [action_text(action) for action in range(NUM_ACTIONS)],
        "size": LAYOUT.size,
        "parts": {part: (at.start, LAYOUT.parts[part].digits) for part, at in LAYOUT.slices.items()},
        "options": {field: _described(field) for field in OPTIONS},
        "expected": {field: (value, code_of(field, value)) for field, value in expected.items()},
    }
    presets = (each for seats in (2, 3, 6) for each in presets_for(seats).values())
    tables = [each for each in presets if not observation.layout(bot.observation_version).lacks(each)]
    views = list(_views(rules, 20)) if rules else [view for each in tables for view in _views(each, 3)]
    about = {"version": FORMAT_VERSION, "agent": name, "release": eights_env.__version__}
    about |= {"observation_version": LAYOUT.version, "features_version": weights.config.features_version}
    vectors = about | {"feature_names": feature_names(weights.config.features_version)._asdict()}

    files: dict[str, str | bytes] = {each.name: each.read_bytes() for each in _SOURCES.iterdir()}
    for page in ("README.md", "example.html"):
        template = Template((_SOURCES / page).read_text("utf-8"))
        files[page] = template.substitute(facts=_example(views[0]), agent=shlex.quote(name))
    return files | {
        "model.js": f'export {{ default as weights }} from "./weights.js";\nexport default {_json(model)};\n',
        "weights.js": f"export default {_json(networks)};\n",
        "policy.onnx": for_onnx(policy | columns, {key: str(value) for key, value in about.items()}),
        "vectors.json": _json(vectors | {"vectors": [_vector(bot, view) for view in views]}),
        MANIFEST: json.dumps(about | {"rules": rules and rules.to_dict()}, indent=2) + "\n",
    }


def _described(name: str) -> dict[str, Any]:
    """Return an option's default, and the values that it can take, as `model.d.ts` describes them."""
    default, values = OPTIONS[name].default, OPTIONS[name].values
    if values.shape:
        return {"usual": default, "high": values.high}
    if type(values.decode(1)) is not int:
        return {"usual": default, "choices": [values.decode(code) for code in range(values.high + 1)]}
    low = int(values.allowed.partition("-")[0])
    return {"usual": default, "low": low, "high": values.high, "nullable": values.decode(0) is None}


def _views(rules: Rules, count: int) -> Iterator[View]:
    """Yield decisions from seeded random play. The first comes early, to be the example."""
    rng, game = np.random.default_rng(0), Game(rules, seed=0)
    for moves in [2] + [45] * (count - 1):
        for _ in range(moves):
            game.step(int(rng.choice(game.legal_actions)))
            game = Game(rules, seed=int(rng.integers(2**31))) if game.done else game
        yield game.view()


def _facts(view: View) -> dict[str, Any]:
    """Return what the module takes: the protocol's `move` message, with the rules."""
    message = json.loads(protocol.move(view, 0, 0, False))
    facts = {key: value for key, value in message.items() if key not in ("type", "id", "events_from")}
    return {"rules": view.rules.to_dict()} | facts


def _example(view: View) -> str:
    """Return a position as JavaScript, without the facts that follow from its events."""
    facts, lines = _facts(view), ["{"]
    facts["rules"] = {key: value for key, value in facts["rules"].items() if value != OPTIONS[key].default}
    for key in ("rules", "seat", "hand", "top", "suit", "hand_sizes", "scores", "legal"):
        lines.append(f"  {key}: {json.dumps(facts[key])},")
    return "\n".join(
        [*lines, "  events: [", *(f"    {_event(each)}," for each in facts["events"]), "  ],", "}"]
    )


def _event(event: dict[str, Any]) -> str:
    """Return an event as JavaScript, with only what the module reads."""
    unread = {"deal": "cards", "draw": "action", "pass": "action", "call": "action"}.get(event["kind"])
    keys = (key for key in event if key == "seat" or (event[key] and key != unread))
    return "{ " + ", ".join(f"{key}: {json.dumps(event[key])}" for key in keys) + " }"


def _vector(bot: PolicyAgent, view: View) -> dict[str, Any]:
    """Return a position with what Python, not the graph, makes of it."""
    obs, mask = LAYOUT.converted(view.observation, "the export")[None], view.action_mask[None]
    inputs = features(obs, mask, bot.weights.config.features_version)
    arrays: dict[str, NDArray[Any]] = {"observation": obs[0], "mask": mask[0]}
    arrays["probabilities"] = bot.probabilities(obs, mask)[0]
    arrays |= {"position_features": inputs.positions[0], "action_features": inputs.action_features}
    return {"facts": _facts(view)} | {key: _listed(each) for key, each in arrays.items()}


def _listed(array: NDArray[Any]) -> Any:
    return (array.astype(float).round(6) if array.dtype.kind == "f" else array).tolist()
