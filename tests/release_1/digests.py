"""What release 1.0 does under a seed, seen through the public API alone.

Run as a script under release 1.0, this writes digests.json and trained-bots.json. Never write them with a later
release: a digest that differs means that somebody's seeded experiment no longer repeats.
"""

import contextlib
import hashlib
import io
import itertools
import json
import random
import runpy
import sys
import tempfile
from functools import cache, partial
from importlib import resources
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np

import eights_agents
import eights_env
from eights_agents import Heuristic, Search, arena
from eights_env import Batch, Game, Rules, View, cards, records

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "release-1"

# Spelt out, so that a later field or preset changes nothing here.
FIELDS = (
    "players",
    "decks",
    "hand_size",
    "target",
    "scoring",
    "eight_points",
    "draw_limit",
    "voluntary_draw",
    "empty_stock",
    "draw_two_rank",
    "skip_rank",
    "reverse_rank",
    "starter",
    "finish_on_eight",
    "last_card_penalty",
    "max_moves",
    "max_hands",
)
PRESETS = ("classic", "draw-one", "action", "must-play", "eight-card")
TRAINED = {"normal-1": "normal", "hard-1": "hard"}  # and their names in 1.0

REWARDS = ("win", "points")
GYMNASIUM_ID = "eights_env:CrazyEights-v0"
ACTION = {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"}


def plain(value):
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f":
            return plain(value.tolist())
        return [value.shape, hashlib.sha256(value.astype("<i4").tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float):
        return round(value, 5) + 0.0  # the sum makes -0.0 into 0.0
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value


def digest(parts):
    total = hashlib.sha256()
    for part in parts:
        total.update(json.dumps(plain(part)).encode())
    return total.hexdigest()[:16]


def pick(legal, rng):
    """Mostly a card, so that hands end. Python keeps only `random()` the same from version to version."""
    playing = [action for action in legal if action not in (cards.DRAW, cards.PASS)]
    choices = playing if playing and rng.random() < 0.85 else legal
    return int(choices[int(rng.random() * len(choices))])


def pick_each(masks, rng):
    return np.array([pick(np.flatnonzero(mask).tolist(), rng) for mask in masks])


def fields_of(rules):
    return {name: getattr(rules, name) for name in FIELDS}


def events(view):
    return [(e.kind, e.seat, e.action, e.drew, e.cards, e.reshuffled) for e in view.history]


def results(game):
    return [(r.ending, r.winners, r.points, r.gains, r.moves) for r in game.results]


def record_text(text):
    """A record's line, less any rule that 1.0 did not have."""
    match = json.loads(text)
    later = [name for name in match["rules"] if name not in FIELDS]
    for name in later:
        del match["rules"][name]
    return json.dumps(match, separators=(",", ":")) + "\n" if later else text


def record_file(path):
    return [record_text(line) for line in Path(path).read_text("utf-8").splitlines(keepends=True)]


@cache
def played(rules):
    """A copy of the game at the start and after each move."""
    game, rng = Game(rules, seed=11), random.Random(1)
    games = [game.copy()]
    while not game.done and len(games) <= 300:
        game.step(pick(game.legal_actions, rng))
        games.append(game.copy())
    return games


def some(rules, count):
    """Unfinished positions, spread over the match."""
    games = [game for game in played(rules) if not game.done]
    return [games[(2 * index + 1) * len(games) // (2 * count)] for index in range(count)]


def decisions(rules, count):
    views = [game.view() for game in some(rules, count)]
    return np.array([view.observation for view in views]), np.array([view.action_mask for view in views])


def playing_on(game, moves=12):
    """Enough to show the order of the stock as well as the hands."""
    yield [game.view(seat).hand for seat in range(game.rules.players)]
    for _ in range(moves):
        if not game.done:
            game.step(cards.DRAW if cards.DRAW in game.legal_actions else game.legal_actions[0])
    yield [game.view(seat).hand for seat in range(game.rules.players)]


# Under every rule set


def deals(rules):
    for seed in (0, 1, 2**40 + 3):
        game = Game(rules, seed=seed)
        yield game.dealer, game.current, game.view().top
        yield from playing_on(game)


def histories(rules):
    games = played(rules)
    for game in games:
        yield game.current, game.dealer, game.hand_number, game.legal_actions, game.scores, game.done
    for game in (*some(rules, 4), games[-1]):
        yield [events(game.view(seat)) for seat in range(rules.players)]
    yield results(games[-1]), games[-1].winners


def every_view(rules):
    games = played(rules)
    return [game.view(seat) for game in (*games[::5], games[-1]) for seat in range(rules.players)]


def observations(rules):
    yield np.array([view.observation for view in every_view(rules)])


def masks(rules):
    yield np.array([view.action_mask for view in every_view(rules)])


def rewards(reward, rules):
    forfeited = some(rules, 1)[0].copy()
    forfeited.forfeit()
    yield [game.rewards(reward) for game in (*played(rules), forfeited)]


def positions(rules):
    for game in (*some(rules, 6), played(rules)[-1]):
        yield game.to_text(), game.view(0).to_text()


def typed_positions(rules):
    for seed, game in enumerate(some(rules, 2)):
        seen = game.view().to_text()
        yield View.from_text(seen, rules).observation
        for text in (game.to_text(), seen):
            yield from playing_on(Game.from_text(text, rules, seed=seed))


def record(rules):
    yield record_text(records.Record.from_game(played(rules)[-1]).to_text())


def batch(engine, rules):
    # The engines agree, so the slow one gets a shorter run.
    size, steps = (16, 400) if engine == "numba" else (8, 80)
    for reward in REWARDS:
        rows = Batch(rules, size, seed=5, engine=engine, reward=reward)
        trace = []
        for step in range(steps // 2):
            if step == 30:
                trace.append(rows.forfeit([0])[0])  # so that even the longest matches meet autoreset
            actions = rows.random_actions()
            paid, done = rows.step(actions)
            trace.append(np.column_stack([actions, done, rows.current, rows.endings, rows.scores, paid]))
            if step % 25 == 0:
                yield rows.observe()
        yield np.rint(np.concatenate([part.ravel() for part in trace]) * 9973.0).astype(np.int64)
        yield rows.observe()


def samples(rules):
    for seed, game in enumerate(some(rules, 2)):
        yield from playing_on(game.view().sample(seed))


def sample_batches(rules):
    view = some(rules, 1)[0].view()
    for weighted in (True, False):
        rows = view.sample_batch(6, seed=3, weighted=weighted)
        for _ in range(8):
            rows.step(rows.random_actions())
            yield rows.observe()


UNDER_EVERY_RULE_SET = {
    "deals": deals,
    "histories": histories,
    "observations": observations,
    "masks": masks,
    "win-rewards": partial(rewards, "win"),
    "points-rewards": partial(rewards, "points"),
    "position-text": positions,
    "from-text": typed_positions,
    "record-text": record,
    "batch-numba": partial(batch, "numba"),
    "batch-numpy": partial(batch, "numpy"),
    "sample": samples,
    "sample-batch": sample_batches,
}


# Bots


def acts(make, count, rule_sets):
    for rules in rule_sets:
        bot = make(seed=7)
        yield [bot.act(game.view()) for game in some(rules, count)]
        bot.reset(8)
        yield [bot.act(game.view()) for game in some(rules, count // 2)]


def acts_in_batches(make, count, rule_sets):
    for rules in rule_sets:
        yield make(seed=7).act_batch(*decisions(rules, count))


BOTS = {name: partial(eights_agents.load, name) for name in ("uniform", "random", "easy", "watcher")} | {
    "heuristic": Heuristic,
    **{
        f"heuristic-without-{tip}": partial(Heuristic, **{tip: False})
        for tip in ("keep_eights", "longest_suit", "watch", "dump")
    },
    "heuristic-bare": partial(Heuristic, keep_eights=False, longest_suit=False, watch=False, dump=False),
}
SEARCHES = {"search": partial(eights_agents.load, "search"), "search-40": partial(Search, 40)}


# Environments


class ActOnly:
    """Its moves show which seeds it was given, and when."""

    remembers = False  # so that one instance plays, as in 1.0

    def __init__(self):
        self.reset(0)

    def reset(self, seed=None):
        self.rng = random.Random(seed)

    def act(self, view):
        return pick(view.legal_actions, self.rng)


class SeededByMatch(ActOnly):
    remembers = None


TABLE = {"players": 3, "target": 20, "max_moves": 60, "max_hands": 2, **ACTION}
OPPONENTS = {
    "default": lambda: {},
    "name": lambda: {"opponents": "random", "reward": "points"},
    "seats": lambda: {"opponents": ["uniform", "watcher"]},
    "pool": lambda: {"opponents": {"easy": 3, "random": 2, "uniform": 1}},
    "set": lambda: {"opponents": {"watcher", "random"}},
    "pool-in-a-seat": lambda: {"opponents": [{"easy": 1, "uniform": 1}, "random"]},
    "object": lambda: {"opponents": ActOnly()},
    "class": lambda: {"opponents": ActOnly},
}


def aec(reward):
    env, rng = eights_env.env(reward=reward, **TABLE), random.Random(2)
    for seed in (4, None, 9):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            seen, paid, over, cut, _ = env.last()
            yield agent, seen["observation"], seen["action_mask"], float(paid), over, cut
            env.step(None if over or cut else pick_each([seen["action_mask"]], rng)[0])


def parallel(reward):
    env, rng = eights_env.parallel_env(reward=reward, **TABLE), random.Random(2)
    for seed in (4, None):
        seen, infos = env.reset(seed=seed)
        while env.agents:
            mover = infos["player_0"]["active_agent"]
            seen, paid, over, _, infos = env.step({mover: pick_each([seen[mover]["action_mask"]], rng)[0]})
            yield [
                (agent, seen[agent]["observation"], float(paid[agent]), over[agent]) for agent in sorted(seen)
            ]


def single(settings):
    env, rng = gymnasium.make(GYMNASIUM_ID, **settings(), **TABLE), random.Random(2)
    for seed in (4, None, None, 9):
        (seen, info), over = env.reset(seed=seed), False
        while not over:
            yield seen, info["action_mask"], info["seat"]
            seen, paid, over, cut, info = env.step(pick_each([info["action_mask"]], rng)[0])
            yield float(paid), over, cut
        yield seen, info["is_success"]


def vector(settings):
    """In 1.0, one seed s gave env i the seed s + i. Here and in `sb3`, a list does that."""
    envs, rng = gymnasium.make_vec(GYMNASIUM_ID, 4, **settings(), **TABLE), random.Random(2)
    for seed, steps in (([4, 5, 6, 7], 60), (None, 5), ([9, 3, 70, 1], 5)):
        seen, infos = envs.reset(seed=seed)
        for _ in range(steps):
            seen, paid, over, cut, infos = envs.step(pick_each(infos["action_mask"], rng))
            yield seen, paid, over, cut, infos["action_mask"], infos["seat"]


def sb3(settings):
    from eights_env.sb3 import EightsVecEnv  # imports PyTorch

    envs, rng = (
        EightsVecEnv(4, seed=[4, 5, 6, 7], observations="int8", **settings(), **TABLE),
        random.Random(2),
    )
    for steps in (60, 5):
        yield envs.reset()
        for _ in range(steps):
            seen, paid, over, infos = envs.step(pick_each(envs.action_masks(), rng))
            yield seen, paid, over, np.array(envs.seats), [info.get("terminal_observation") for info in infos]
        envs.seed([9, 10, 11, 12])


# The arena and the terminal


def counts(result):
    """A result's whole numbers. Wins are in 840ths, which any tie divides."""
    totals = ("games", "deals", "hands", "moves", "blocked_hands", "stalled_hands", "forfeits")
    return {name: getattr(result, name) for name in totals} | {
        "agents": [
            {name: getattr(agent, name) for name in ("name", "games", "hands", "moves", "needless_draws")}
            | {"wins": round(agent.win_rate * agent.games * 840)}
            for agent in result.agents
        ]
    }


def tournament(names, games, **fields):
    agents = [f"{__file__}:SeededByMatch" if name == "act-only" else name for name in names]
    shown = ["ActOnly" if name == "act-only" else name for name in names]
    return counts(arena.run(agents, Rules(**fields), games=games, seed=21, names=shown))


TOURNAMENTS = {
    "two": partial(tournament, ["easy", "random"], 200),
    "two-in-several-units": partial(tournament, ["watcher", "random"], 9000, target=None),
    "two-at-five-seats": partial(tournament, ["easy", "uniform"], 40, players=5, target=None),
    "three": partial(tournament, ["easy", "random", "watcher"], 120, **TABLE),
    "three-in-pairs": partial(tournament, ["easy", "random", "uniform"], 120, target=None),
    "two-act-only": partial(tournament, ["act-only", "easy"], 12, target=None),
    "three-act-only": partial(tournament, ["random", "act-only", "watcher"], 12, **TABLE),
}


def terminal(*words):
    """The person tries each action in turn until one is legal, so no wording matters."""
    entries = "".join(f"{cards.action_text(action)}\n" for action in range(59)) * 12
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "match.jsonl")
        with (
            mock.patch.object(sys, "argv", ["eights", "play", *words, "--seed", "6", "--save", str(file)]),
            mock.patch.object(sys, "stdin", io.StringIO(entries)),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            runpy.run_module("eights_app", run_name="__main__")
        assert len(list(next(iter(records.read(file))).replay())) > 10
        return record_file(file)


def cases(rule_sets):
    """By name, a function for each value that is pinned."""
    table = {name: Rules(**fields) for name, fields in rule_sets.items()}
    every = list(table.values())
    streams = {
        f"{topic}/{name}": partial(function, rules)
        for topic, function in UNDER_EVERY_RULE_SET.items()
        for name, rules in table.items()
    }
    for bots, count, chosen in ((BOTS, 16, every), (SEARCHES, 4, every[::10])):
        for name, make in bots.items():
            streams[f"act/{name}"] = partial(acts, make, count, chosen)
            streams[f"act-batch/{name}"] = partial(acts_in_batches, make, count * 2, chosen)
    for reward in REWARDS:
        streams[f"pettingzoo-aec/{reward}"] = partial(aec, reward)
        streams[f"pettingzoo-parallel/{reward}"] = partial(parallel, reward)
    for topic, function in (("gymnasium", single), ("gymnasium-vector", vector), ("sb3", sb3)):
        streams |= {f"{topic}/{name}": partial(function, settings) for name, settings in OPPONENTS.items()}
    streams["play/one-bot"] = partial(terminal, "random")
    streams["play/three-bots"] = partial(terminal, "easy", "uniform", "random", "--rules", "action")

    pinned = {name: lambda stream=stream: digest(stream()) for name, stream in streams.items()}
    pinned |= {f"arena/{name}": function for name, function in TOURNAMENTS.items()}
    for name, players in itertools.product(PRESETS, (2, 4, 6)):
        pinned[f"preset/{name}-{players}"] = lambda name=name, players=players: digest(
            fields_of(Rules.preset(name, players=players)).items()
        )
    return pinned


# The trained bots


def probabilities(bot, rules):
    """Of the legal actions, in the position that has the most."""
    view = max((game.view() for game in played(rules)), key=lambda view: len(view.legal_actions))
    (chances,) = bot.probabilities(view.observation[None], view.action_mask[None])
    return chances[list(view.legal_actions)].tolist()


def weights_hash(name):
    file = resources.files("eights_agents") / "weights" / f"{name}.safetensors"
    return hashlib.sha256(file.read_bytes()).hexdigest()


# Writing the fixtures


def chosen_rule_sets():
    """The presets, and mixtures in which each value of each option has its turn."""
    chosen = {name: Rules.preset(name) for name in PRESETS}
    chosen |= {f"{name}-{seats}": Rules.preset(name, players=seats) for seats, name in enumerate(PRESETS, 3)}
    chosen["single-hand"] = Rules(target=None)
    options = {
        "players": (2, 3, 4, 5, 6, 7, 8),
        "decks": (1, 2),
        "hand_size": (None, 1, 2, 3, 5),
        "target": (None, 3, 30, 100),
        "scoring": ("collect", "wins", "penalty"),
        "eight_points": (50, 20, 1, 100),
        "draw_limit": (None, 1, 3),
        "voluntary_draw": ("never", "limited", "free"),
        "empty_stock": ("reshuffle", "pass", "end"),
        "draw_two_rank": (None, "2", "7"),
        "skip_rank": (None, "J", "Q"),
        "reverse_rank": (None, "A", "T"),
        "starter": ("inert", "bury", "acts"),
        "finish_on_eight": (True, False),
        "last_card_penalty": (0, 2, 10),
        "max_moves": (1000, 1000, 25),
        "max_hands": (1000, 3),
    }
    rng = random.Random(0)
    columns = {
        name: sorted((values * 26)[:26], key=lambda _: rng.random()) for name, values in options.items()
    }
    for index in range(26):
        chosen[f"mixed-{index}"] = Rules(**{name: column[index] for name, column in columns.items()})
    for ending in options["empty_stock"]:
        chosen[f"short-stock-{ending}"] = Rules(players=4, hand_size=11, empty_stock=ending, **ACTION)
    return {name: fields_of(rules) for name, rules in chosen.items()}


def write_json(name, sections):
    """An entry to a line."""
    parts = [
        f'"{title}": {{\n'
        + ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in entries.items())
        + "\n}"
        for title, entries in sections.items()
    ]
    (FIXTURES / name).write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def read_json(name):
    return json.loads((FIXTURES / name).read_text("utf-8"))


def require_release_1():
    if (
        eights_env.__version__ != "1.0.0"
        or not (resources.files("eights_agents") / "weights/hard.safetensors").is_file()
    ):
        sys.exit(f"Only release 1.0 may write these fixtures, and {eights_env.__file__} is not it.")


def main():
    require_release_1()
    rule_sets = chosen_rule_sets()
    write_json(
        "digests.json",
        {"rules": rule_sets, "cases": {name: case() for name, case in cases(rule_sets).items()}},
    )
    sections = {"sha256": {name: weights_hash(then) for name, then in TRAINED.items()}}
    for name, then in TRAINED.items():
        bot = eights_agents.load(then)
        sections[name] = {
            key: [round(chance, 6) for chance in probabilities(bot, Rules(**fields))]
            for key, fields in rule_sets.items()
        }
    write_json("trained-bots.json", sections)


if __name__ == "__main__":
    main()
