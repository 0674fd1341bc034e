"""`eights export`: the folder plays as Python does, in Node, in onnxruntime and in a browser."""

import errno
import json
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import onnx
import onnxruntime
import pytest
from command_helpers import run_command
from engine_helpers import random_rules
from export_helpers import facts_of, in_node, need_node, views_of

from eights_agents import arena, export, load
from eights_agents._policy.model_config import ModelConfig
from eights_agents._policy.weights import Network, Weights, save_weights
from eights_agents.policy import features
from eights_env import Game, Rules, observation
from eights_env._rules import presets_for
from eights_env.cards import parse_action

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures" / "formats"
VERSIONS = {"hard": 2, "normal": 2, "hard-1": 1}  # of the features

# Seat 0 has just drawn on seat 1's nine.
FACTS = {
    "rules": {"hand_size": 3},
    "seat": 0,
    "hand": ["4C", "8D", "9H", "KS"],
    "top": "9C",
    "suit": "clubs",
    "hand_sizes": [4, 2],
    "scores": [10, 30],
    "legal": ["4C", "8D", "9H", "draw"],
    "events": [
        {"kind": "deal", "seat": 0, "action": "2C", "drew": 3},
        {"kind": "play", "seat": 1, "action": "9C"},
        {"kind": "draw", "seat": 0, "cards": ["KS"]},
    ],
}


def changed(**changes):
    return {key: value for key, value in (FACTS | changes).items() if value is not ...}


def arrays_of(views):
    wide = [observation.layout(2).converted(view.observation, "") for view in views]
    return np.array(wide), np.array([view.action_mask for view in views])


def in_onnx(folder, obs, masks):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "policy.onnx", settings, ["CPUExecutionProvider"])
    inputs = {"observation": np.float32(obs), "mask": np.float32(masks)}
    parts = [
        session.run(None, {k: v[at : at + 64] for k, v in inputs.items()}) for at in range(0, len(obs), 64)
    ]
    return {
        each.name: np.concatenate([part[at] for part in parts])
        for at, each in enumerate(session.get_outputs())
    }


def in_module(folder, facts, skill=1):
    found = np.zeros((len(facts), 59))
    answers = in_node(
        folder, f"input.map((facts) => new Bot({{ skill: {skill} }}).probabilities(facts))", facts
    )
    for row, chances in zip(found, answers, strict=True):
        row[[parse_action(move) for move in chances]] = list(chances.values())
    return found


def contents(folder):
    return {str(file.relative_to(folder)): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: export(name, tmp_path_factory.mktemp("exports") / name) for name in VERSIONS}


@pytest.fixture(scope="module")
def views():
    """From every preset at every table size, from random rules, and from long hands with many reshuffles."""
    tables = [rules for players in range(2, 9) for rules in presets_for(players).values()]
    found = [view for seed, rules in enumerate(tables) for view in views_of(rules, 30, seed)]
    found += [view for seed in range(60) for view in views_of(random_rules(random.Random(seed)), 15, seed)]
    return (
        found + views_of(Rules(), 250) + views_of(Rules.preset("action", players=3, last_card_penalty=2), 150)
    )


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *words: run_command(["export", *words], monkeypatch, capsys)


def is_ambiguous(view):
    """Whether the seat's sorted cards hide which of them it drew after a reshuffle."""
    return view.rules.decks == 2 and any(event.reshuffled and len(event.cards) > 1 for event in view.history)


def test_the_module_counts_cards_as_the_engine_does(folders, views):
    views = [view for view in views if not is_ambiguous(view)]
    obs, masks = arrays_of(views)
    for name in (
        "held",
        "holder",
        "bluffs",
        "reshuffles",
        "penalty",
        "reversed",
        "fitted",
        "called",
        "passes",
    ):
        assert observation.read(obs, name).any(), name
    found = in_node(folders["hard"], "input.map(observe)", [facts_of(view, extras=False) for view in views])
    for name, part in observation.layout(2).slices.items():
        np.testing.assert_array_equal([each["observation"][part] for each in found], obs[:, part], name)
    np.testing.assert_array_equal([each["mask"] for each in found], masks)


@pytest.mark.parametrize(("name", "step"), [("hard", 1), ("hard-1", 4), ("normal", 15)])
def test_python_javascript_and_onnxruntime_agree(folders, views, name, step):
    views = [view for view in views if len(view.observation) <= observation.layout(VERSIONS[name]).size]
    views = [view for view in views if not is_ambiguous(view)][::step]
    assert len(views) * step > 2000
    obs, masks = arrays_of(views)
    expected, inputs = load(name).probabilities(obs, masks), features(obs, masks, VERSIONS[name])
    found = in_onnx(folders[name], obs, masks)
    np.testing.assert_allclose(found["position_features"], inputs.positions, atol=1e-5)
    np.testing.assert_allclose(found["action_features"][masks > 0], inputs.action_features, atol=1e-5)
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-3)
    np.testing.assert_allclose(in_module(folders[name], list(map(facts_of, views))), expected, atol=1e-3)


def test_the_onnx_model_has_only_standard_operators_of_opset_15(folders):
    model = onnx.load(folders["hard"] / "policy.onnx")
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 15)]
    assert {node.domain for node in model.graph.node} == {""}
    assert [each.name for each in model.graph.input] == ["observation", "mask"]


def code_size(folder):
    return sum(file.stat().st_size for file in folder.glob("*.js") if file.name != "weights.js")


def test_the_code_is_under_50_kb(folders):
    assert code_size(folders["hard"]) < 50_000


def random_network(seed, widths=(16, 8, 8, 8), **settings):
    rng, shapes = np.random.default_rng(seed), ModelConfig(2).tensor_shapes(widths)
    return Network(
        {name: np.float32(rng.normal(0, 0.15, shape)) for name, shape in shapes.items()}, **settings
    )


def exported(folder, *networks, training=None):
    save_weights(folder / "mine.safetensors", Weights(networks, training or {}, ModelConfig(2)))
    return export(folder / "mine.safetensors", folder / "bot")


def test_each_of_five_networks_plays_its_rules_and_adds_no_code(folders, tmp_path):
    tables = [Rules(), Rules.preset("no-reshuffle"), Rules(players=3), Rules.preset("queen-of-spades")]
    fields = "players", "empty_stock", "draw_limit", "ranks", "penalty_cards"
    specialists = [
        random_network(seed, when={name: rules.to_dict()[name] for name in fields}, temperature=0.5)
        for seed, rules in enumerate(tables)
    ]
    folder = exported(tmp_path, *specialists, random_network(4, (256, 128, 64, 96)))
    check_vectors(folder)  # which come from every preset at 2, 3 and 6 seats
    assert code_size(folder) < min(code_size(folders["hard"]) + 200, 50_000)


def test_the_module_runs_only_the_network_for_the_rules(tmp_path):
    sound = random_network(0)
    overflowing = {name: np.full_like(tensor, 1e30) for name, tensor in sound.tensors.items()}
    folder = exported(tmp_path, replace(sound, tensors=overflowing, when={"players": 8}), sound)
    at_eight = changed(hand_sizes=[4] * 8, scores=..., events=...)
    asked = "input.map((facts) => new Bot().probabilities(facts))"
    usual, broken, forced = in_node(folder, asked, [FACTS, at_eight, at_eight | {"legal": ["9H"]}])
    assert sum(usual.values()) == pytest.approx(1)
    assert set(broken.values()) == {None}  # NaN, which would have spread to the others
    assert forced == {"9H": 1}


def test_a_file_from_stable_baselines_is_exported(tmp_path):
    """It has one network, and the short note that `eights_train.export` writes."""
    network = random_network(0, only_when_stuck=True, temperature=0.25)
    folder = exported(tmp_path, network, training={"package_version": "2.0.0", "steps": 16, "seed": 1})
    check_vectors(folder)
    assert "mine.safetensors" in (folder / "README.md").read_text()


def test_a_bot_that_is_kept_answers_as_a_new_one_does(folders):
    turns, game, player = (
        [],
        Game(Rules.preset("action", players=3, hand_size=14), seed=1),
        load("uniform", 1),
    )
    while len(turns) < 100:
        turns.append(facts_of(view := game.view(), extras=False))
        game.step(player.act(view))
    assert any(event["reshuffled"] for event in turns[-1]["events"])
    deal, play, draw = FACTS["events"]
    passed = [deal, play, draw, {"kind": "draw", "seat": 1}]
    turns += [
        changed(penalty=3, direction=-1),
        FACTS,
        changed(events=[*passed, {"kind": "shuffle"}]),
        FACTS,
        changed(events=passed, hand_sizes=[4, 3]),
        FACTS,  # a move is taken back
        changed(events=[deal | {"action": "3C"}, play, draw]),
        changed(events=[deal | {"action": "3C"}, play, draw], rules={"decks": 2}),
    ]
    ask = """[new Bot(), null].map((kept) =>
        input.map((facts) => attempt(() => (kept ?? new Bot()).probabilities(facts))))"""
    kept, new = in_node(folders["hard"], ask, turns)
    assert kept == new
    assert [each["field"] for each in new if "field" in each] == ["events[4].kind"]

    in_place = """[new Bot()].map((bot) => {
        bot.move(input);
        input.events[2].cards[0] = "1X";
        return attempt(() => bot.move(input)).field;
    })"""
    assert in_node(folders["hard"], in_place, FACTS) == ["events[2].cards[0]"]


@pytest.mark.parametrize("name", ["hard", "hard-1"])
def test_the_vectors_are_what_the_folder_computes(folders, name):
    check_vectors(folders[name])


def check_vectors(folder):
    vectors = json.loads((folder / "vectors.json").read_text())["vectors"]
    column = {key: [each[key] for each in vectors] for key in vectors[0]}
    found = in_onnx(folder, column["observation"], column["mask"])
    np.testing.assert_allclose(found["position_features"], column["position_features"], atol=1e-5)
    legal = found["action_features"][np.array(column["mask"]) > 0]
    np.testing.assert_allclose(legal, np.concatenate(column["action_features"]), atol=1e-5)
    np.testing.assert_allclose(found["probabilities"], column["probabilities"], atol=1e-3)
    np.testing.assert_allclose(in_module(folder, column["facts"]), column["probabilities"], atol=1e-3)


@pytest.mark.parametrize("skill", [0, 0.6])
def test_skill_is_the_same_dial(folders, views, skill):
    views = [view for view in views if not is_ambiguous(view)][::15]
    expected = load("hard", skill=skill).probabilities(*arrays_of(views))
    found = in_module(folders["hard"], list(map(facts_of, views)), skill)
    # Sorted, since rounding decides the order of two moves that are as good as each other.
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-3)


def test_moves_follow_the_probabilities_and_repeat_with_a_seed(folders):
    play = """[1, 1, 2].map((seed) => {
        const bot = new Bot({ skill: 0.5, seed });
        return Array.from({ length: seed > 1 ? 1000 : 50 }, (_, hand_number) => bot.move({ ...input, hand_number }));
    })"""
    first, again, other = in_node(folders["hard-1"], play, FACTS)
    assert first == again != other[:50]
    for move, chance in in_node(
        folders["hard-1"], "new Bot({ skill: 0.5 }).probabilities(input)", FACTS
    ).items():
        assert Counter(other)[move] / 1000 == pytest.approx(chance, abs=0.05)


def test_a_hand_is_sharp_or_careless_throughout(folders):
    views = views_of(Rules(), 40)
    draws = load("hard-1").probabilities(*arrays_of(views))[:, 52]
    hoarding = next(
        view for view, p in zip(views, draws, strict=True) if p > 0.999 and view.legal_actions[0] < 52
    )
    play = """[new Bot({ skill: 0.8, seed: 1 })].flatMap((bot) => Array.from({ length: 40 }, (_, hand_number) =>
        [1, 2, 3, 4].filter(() => bot.move({ ...input, hand_number }) === "draw").length))"""
    assert set(in_node(folders["hard-1"], play, facts_of(hoarding))) == {0, 4}


def test_facts_that_are_left_out_are_what_the_benchmark_leaves_out(folders, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.export import LEFT_OUT, without

    views = views_of(Rules(), 120) + views_of(Rules(players=4), 30)
    obs = np.array([view.observation for view in views])
    assert (observation.read(obs, "stock_size") == 0).any()
    cases = [*LEFT_OUT, ("events", "discards")]
    given = [{k: v for k, v in facts_of(view).items() if k not in names} for names in cases for view in views]
    found = in_node(folders["hard"], "input.map((facts) => observe(facts).observation.slice(0, 495))", given)
    np.testing.assert_array_equal(found, np.concatenate([without(obs, names) for names in cases]))


def test_a_bot_that_cannot_count_cards_draws_only_when_stuck(folders):
    given = [changed(events=..., discards=["2C"]), changed(events=...), changed(events=..., legal=["draw"])]
    counting, blind, stuck = in_module(folders["hard-1"], given)[:, 52]
    assert (counting > 0, blind, stuck) == (True, 0, 1)


def test_other_spellings_and_other_seats_cards_change_nothing(folders):
    deal, *moves = FACTS["events"]
    pairs = [
        (FACTS, changed(hand=["ks", "9h", " 8d", "4c"], suit=..., rules={"hand_size": 3, "wild_rank": 8})),
        (
            changed(hand=["4C", "8D", "9H", "TS"], events=...),
            changed(hand=["4C", "8D", "9H", "10S"], events=...),
        ),
        (changed(rules={"draw_two_rank": "3"}), changed(rules={"penalty_cards": {"3": 2}})),
        [
            changed(hand_sizes=[4, 3], events=[deal, {"kind": "draw", "seat": 1} | told, *moves])
            for told in ({}, {"cards": ["AH"]})
        ],
    ]
    for one, other in in_node(folders["hard"], "input.map((pair) => pair.map(observe))", pairs):
        assert one == other
    assert in_node(folders["hard"], "new Bot().move(input)", changed(legal=["9h", "9h"])) == "9h"


def test_a_game_may_reshuffle_as_soon_as_the_stock_is_empty(folders):
    events = [*FACTS["events"][:2], {"kind": "draw", "seat": 1, "drew": 45, "reshuffled": True}]
    facts = changed(hand=["4C", "8D", "9H"], hand_sizes=[3, 47], events=events)
    obs = np.int8(in_node(folders["hard"], "observe(input).observation", facts))
    assert [observation.read(obs, name).sum() for name in ("stock_size", "discards", "held")] == [1, 0, 47]


def test_bad_facts_throw_an_error_that_names_the_field(folders):
    deal, play, draw = FACTS["events"]
    long_draw = {"kind": "draw", "seat": 1, "drew": 46}
    cases = [
        ("facts", None),
        ("facts.handSizes", changed(handSizes=[4, 2])),
        *((name, changed(**{name: ...})) for name in ("rules", "seat", "hand", "top", "hand_sizes", "legal")),
        ("hand[1]", changed(hand=["4C", "1X", "9H", "KS"])),
        ("hand[0]", changed(rules={"ranks": "789TJQKA"})),
        ("hand", changed(hand=["4C", "8D", "9H", "9H"])),
        ("hand", changed(hand=["4C", "8D", "9H", "2C"])),
        ("hand_sizes[0]", changed(hand_sizes=[5, 2])),
        ("hand_sizes", changed(hand_sizes=[4, 3])),
        ("hand_sizes", changed(hand_sizes=[4, 60], events=...)),
        ("hand_sizes", changed(rules={"players": 3})),
        ("seat", changed(seat=2)),
        ("scores", changed(scores=[1])),
        ("scores[1]", changed(scores=[0, -5])),
        ("top", changed(top="TC")),
        ("suit", changed(suit="hearts")),
        ("suit", changed(top="8C", suit=..., events=...)),
        ("legal", changed(legal=[])),
        ("legal[0]", changed(legal=["AC"])),
        ("legal[0]", changed(legal=["clubs"])),
        ("discards", changed(discards=[])),
        ("discards", changed(discards=["3D", "3D"], events=...)),
        ("stock_size", changed(stock_size=3)),
        ("stock_size", changed(stock_size=50, events=...)),
        ("direction", changed(rules={"reverse_rank": "A"}, events=...)),
        ("penalty", changed(rules={"draw_two_rank": "2"}, events=...)),
        ("events", changed(events=[])),
        ("events[0]", changed(events=[play, draw])),
        ("events[2]", changed(events=[deal, play, play])),
        ("events[1].kind", changed(events=[deal, play | {"kind": "discard"}, draw])),
        ("events[2].cards", changed(events=[deal, play, {"kind": "draw", "seat": 0}])),
        ("events[2].reshuffled", changed(events=[deal, play, draw | {"reshuffled": True}])),
        ("events[2]", changed(events=[deal, play, {"kind": "draw", "seat": 1, "drew": 99}])),
        ("events[2]", changed(events=[deal, play, long_draw], rules={"empty_stock": "pass"})),
        ("rules.jokers", changed(rules={"jokers": 2})),
        ("rules.decks", changed(rules={"decks": 3})),
        ("rules.scoring", changed(rules={"scoring": "low"})),
        ("rules.wild_rank", changed(rules={"wild_rank": None})),
        ("rules.skip_rank", changed(rules={"skip_rank": "8"})),
        ("rules.penalty_cards.8S", changed(rules={"penalty_cards": {"8S": 2}})),
        ("rules.wild_rank", changed(rules={"wild_rank": "J"}, legal=["4C", "9H"])),  # beyond these weights
    ]
    errors = in_node(
        folders["hard-1"], "input.map((facts) => attempt(() => new Bot().move(facts)))", [c[1] for c in cases]
    )
    assert [isinstance(each, dict) and each.get("field") for each in errors] == [field for field, _ in cases]
    assert all(each["message"].startswith(each["field"] + " ") for each in errors)

    options = [{"skill": 2}, {"skill": "1"}, {"seed": 0.5}, {"level": 1}, {"skill": 0.5}]
    tries = "input[0].map((options) => attempt(() => new Bot(options).move(input[1])).field)"
    fields = in_node(folders["hard-1"], tries, [options, changed(events=...)])
    assert fields == ["skill", "skill", "seed", "options.level", "hand_number"]


def test_bot_js_plays_whole_matches_with_its_events(folders, capfd):
    need_node()
    rules = Rules.preset("queen-of-spades", players=3, last_card_penalty=2, target=150)
    agents = [f"cmd:node {folders['hard'] / 'bot.js'}", "hard", "easy"]
    result = arena.run(agents, rules, games=6, seed=1, show_output=True)
    assert result.agents[0].moves > 100
    assert result.forfeits == 0
    assert "without the events" not in capfd.readouterr().err


def test_bot_js_plays_a_game_that_was_set_up_in_mid_hand(folders):
    need_node()
    bot = load(f"cmd:node {folders['normal'] / 'bot.js'} 0.5")
    for view in views_of(Rules(), 5):
        game = Game.from_text(view.sample(1).to_text())
        assert bot.act(game.view()) in game.legal_actions
    bot.close()


def test_bot_js_skips_a_blank_line_and_refuses_junk_in_one_line(folders):
    need_node()
    lines = '\ufeff{"type": "hello"}\n\njunk\n'.encode()
    done = subprocess.run(["node", folders["normal"] / "bot.js"], input=lines, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b'{"protocol":1}\n', 1)


def test_the_readme_and_the_manual_run(folders):
    for page in (folders["hard"] / "README.md", ROOT / "docs" / "export.md"):
        code = re.search(r"```js\n.*?\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]
        said = in_node(
            folders["hard"],
            f"((console) => {{ {code}; return console.said; }})({{ log(...all) {{ this.said = all; }} }})",
        )
        assert said[1][said[0]] > 0


def test_the_example_page_plays_in_a_browser(folders, visit):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folders["hard"])
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = visit(f"http://127.0.0.1:{server.server_port}/example.html")
            page.get_by_text("Its move").wait_for()
        finally:
            server.shutdown()
    facts = json.loads((folders["hard"] / "vectors.json").read_text())["vectors"][0]
    for skill in (1, 0):
        page.get_by_label("Skill").fill(str(skill))
        text = page.locator("#answer").inner_text()
        expected = load("hard", skill=skill).probabilities(np.int8([facts["observation"]]), [facts["mask"]])[
            0
        ]
        shown = {move: float(share) for move, share in re.findall(r"(\w+)\t([\d.]+)%", text)}
        assert shown == pytest.approx(
            {move: 100 * expected[parse_action(move)] for move in facts["facts"]["legal"]}, abs=0.2
        )
        assert text.split()[-1] in shown


def test_rules_keep_only_their_network(eights, folders):
    assert eights("hard-1", "--out", "new/bot", "--rules", "action", "--players", "4")[0] == 0
    folder = Path("new/bot")
    for file in ("weights.js", "policy.onnx"):
        assert (folder / file).stat().st_size < 0.7 * (folders["hard-1"] / file).stat().st_size
    check_vectors(folder)
    assert in_node(folder, "attempt(() => new Bot().move(input)).field", FACTS) == "rules.players"
    assert not in_onnx(folder, *arrays_of([Game(seed=1).view()]))["probabilities"].any()


def test_a_weights_file_is_exported(eights):
    assert eights(str(FIXTURES / "run-v1"), "--out", "bot", "--players", "3")[0] == 0
    check_vectors(Path("bot"))
    assert str(FIXTURES).encode() not in b"".join(contents(Path("bot")).values())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["search"], "cannot export search"),
        (["llm"], "cannot export llm"),
        (["cmd:node bot.js"], "cannot export cmd:node"),
        (["bot.py:Bot"], "cannot export bot.py"),
        (["model.zip"], "cannot export model.zip"),
        ([str(FIXTURES / "equilibrium-v1.safetensors")], "our own network"),
        (["hard(skill=0.5)"], "give skill to the module"),
        (["hard-1", "--rules", "mau-mau"], "only observation version 1"),
        (["hrad"], "unknown agent"),
    ],
)
def test_what_cannot_be_exported_is_refused_in_a_line(eights, words, cause):
    for name in ("bot.py", "model.zip"):
        Path(name).write_text("open('ran', 'w')")
    status, _, error = eights(*words, "--out", "bot")
    assert (status, error.count("\n")) == (2, 1)
    assert cause in error
    assert sorted(contents(Path())) == ["bot.py", "model.zip"]


def test_without_onnx_the_extra_is_named(eights, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "[export]" in eights("normal", "--out", "bot", "--rules", "tiny")[2]
    assert not contents(Path())


def test_version_1_of_the_folder_plays_and_is_replaced_only_when_asked(eights):
    folder = Path(shutil.copytree(FIXTURES / "export-v1", "bot"))
    check_vectors(folder)
    assert arena.run(["cmd:node bot/bot.js", "easy"], Rules(target=None), games=2, seed=1).forfeits == 0
    (folder / "mine.txt").write_text("kept")
    before, words = contents(folder), ("normal", "--out", "bot", "--rules", "tiny")
    assert "--overwrite" in eights(*words)[2]
    assert contents(folder) == before
    assert eights(*words, "--overwrite")[0] == 0
    assert json.loads((folder / "export.json").read_text())["agent"] == "normal"
    assert (folder / "mine.txt").read_text() == "kept"


@pytest.mark.parametrize("out", [".", "README.md", "README.md/bot"])
def test_other_files_are_never_replaced(eights, out):
    Path("README.md").write_text("mine")
    assert eights("normal", "--out", out, "--overwrite", "--rules", "tiny")[0] == 2
    assert contents(Path()) == {"README.md": b"mine"}


@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_things_as_they_were(eights, monkeypatch, exists):
    def write_bytes(path, data, write=Path.write_bytes):
        if path.name == "policy.onnx":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    if exists:
        shutil.copytree(FIXTURES / "export-v1", "bot")
    before = contents(Path())
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    status, _, error = eights("normal", "--out", "bot", "--overwrite", "--rules", "tiny")
    assert (status, error) == (2, "eights: bot: No space left on device\n")
    assert contents(Path()) == before
