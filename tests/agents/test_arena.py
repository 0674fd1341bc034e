import csv
import itertools
import math
from collections import Counter
from functools import partial
from html.parser import HTMLParser

import arena_bots
import numpy as np
import pytest

from eights_agents import arena, load
from eights_agents.arena import _running
from eights_agents.arena._play.units import UnitSizes
from eights_agents.arena._statistics.schedule import random_words, schedule_for
from eights_env import Rules, records

ONE_HAND = Rules(target=None)


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key != "timing"}


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr(_running, "unit_sizes", lambda *_, comparing: UnitSizes(6, 6))


def seatings(agents, seats, deals, first=0):
    """(deals, legs, seats) agents."""
    schedule = schedule_for(agents, seats)
    return schedule.members[
        schedule.tables_of(first, deals)[:, None, None], schedule.seating(9, first, deals)
    ]


@pytest.mark.parametrize(("agents", "seats"), list(itertools.product(range(2, 10), range(2, 9))))
def test_seats_and_neighbours_are_balanced(agents, seats):
    seating = seatings(agents, seats, schedule_for(agents, seats).tables * 2 * (seats - 1))
    # In every deal, every agent at the table has every seat exactly once.
    ordered = np.sort(seating, axis=1)
    assert (ordered == ordered[..., :1]).all()
    assert (np.diff(ordered, axis=1) > 0).all()
    follows = np.zeros((agents, agents), int)
    np.add.at(follows, (seating, np.roll(seating, 1, axis=2)), 1)
    assert len(set(follows[~np.eye(agents, dtype=bool)])) == 1


@pytest.mark.parametrize(("agents", "seats"), [(13, 3), (12, 6), (30, 4), (64, 8)])
def test_a_large_field_is_nearly_balanced(agents, seats):
    members = schedule_for(agents, seats).members
    assert len(set(np.bincount(members.ravel()))) == 1
    meetings = Counter(pair for table in members for pair in itertools.permutations(table, 2))
    assert len(meetings) == agents * (agents - 1)
    assert max(meetings.values()) <= 1.25 * min(meetings.values())


def test_seats_and_deals_do_not_depend_on_how_a_run_is_cut():
    assert np.array_equal(seatings(5, 4, 100)[37:60], seatings(5, 4, 23, first=37))
    assert np.array_equal(random_words(1, "deals", 0, 100)[37:60], random_words(1, "deals", 37, 23))


@pytest.mark.parametrize(
    ("agents", "seats", "asked", "played"),
    [
        (2, 2, 101, 102),
        (4, 4, 100, 100),
        (4, 4, 1, 4),
        (3, 2, 10, 12),
        (2, 3, 7, 12),
        (2, 4, 5, 8),
        (1, 2, 3, 4),
    ],
)
def test_games_are_rounded_up_to_whole_rotations(agents, seats, asked, played):
    result = arena.run(["random"] * agents, Rules(players=seats, target=None), asked, seed=1)
    assert result.games == result.hands == played
    assert sum(agent.win_rate * agent.games for agent in result.agents) == pytest.approx(played)
    assert len({agent.games for agent in result.agents}) == 1


@pytest.mark.parametrize("last", ["uniform", arena_bots.spec("First")], ids=["batched", "in turn"])
def test_every_figure_agrees_with_the_recorded_matches(last, tmp_path, monkeypatch):
    monkeypatch.setattr("eights_agents.arena._play.matches._ROWS_FOR_AN_AGENT", 4)  # so that rows are reused
    rules = Rules(players=3, hand_size=14, target=150, empty_stock="end", max_moves=52, draw_limit=2)
    names = list("abcd")
    result = arena.run(
        ["easy", "uniform", "random", last], rules, 36, 5, names=names, record=tmp_path / "all"
    )
    matches = list(records.read(tmp_path / "all"))
    hands = [hand for match in matches for hand in match.results]
    endings = Counter(hand.ending for hand in hands)
    assert (result.games, result.hands) == (len(matches), len(hands))
    assert (result.blocked_hands, result.stalled_hands) == (endings["blocked"], endings["stalled"])
    assert min(endings["blocked"], endings["stalled"]) > 0
    assert result.moves_per_hand == pytest.approx(np.mean([hand.moves for hand in hands]))

    def won(match, seat):
        return (seat in match.winners) / len(match.winners)

    for agent in result.agents:
        own = [(match, match.players.index(agent.name)) for match in matches if agent.name in match.players]
        assert agent.win_rate == pytest.approx(np.mean([won(*each) for each in own]))
        assert agent.hands == sum(len(match.results) for match, _ in own)
        assert agent.points_per_hand.value == pytest.approx(
            sum(match.scores[seat] for match, seat in own) / agent.hands
        )
        samples = [match.arrays(seat) for match, seat in own]
        assert agent.moves == sum(len(each.actions) for each in samples)
        assert agent.needless_draws == sum(
            ((each.actions == 52) & each.masks[:, :52].any(axis=1)).sum() for each in samples
        )
    both = [match for match in matches if {"a", "c"} <= set(match.players)]
    a, c = (sum(won(match, match.players.index(name)) for match in both) for name in "ac")
    assert result.head_to_head[0][2].value == pytest.approx(a / (a + c))
    openings = [next(match.replay()) for match in matches]
    leaders = [won(match, game.current) for match, game in zip(matches, openings, strict=True)]
    assert result.seat_win_rates[0].value == pytest.approx(np.mean(leaders))
    # The three legs of a deal have the same cards, and no two deals do.
    deals = [game.to_text() for game in openings]
    assert deals[0::3] == deals[1::3] == deals[2::3]
    assert len(set(deals)) == result.deals
    assert figures(result) == figures(
        arena.run(["easy", "uniform", "random", last], rules, 36, 5, names=names)
    )


def test_the_heading_and_the_file_say_whether_deals_were_duplicated(tmp_path):
    for agent, heading in ("random", "8 games on 4 deals"), (arena_bots.First(), "8 games in 4 rotations"):
        arena.run([agent, "easy"], ONE_HAND, 8, 1, record=tmp_path / "all", overwrite=True).save(
            tmp_path / "a.json", overwrite=True
        )
        result = arena.Result.load(tmp_path / "a.json")
        result.save(tmp_path / "a.html", overwrite=True)
        assert heading in (tmp_path / "a.html").read_text(encoding="utf-8")
        deals = {next(match.replay()).to_text() for match in records.read(tmp_path / "all")}
        assert len(deals) == (8 if result.separate_deals else 4)


def test_a_seed_repeats_a_run_and_none_picks_one():
    first, second = (arena.run(["easy", "random"], ONE_HAND, 200) for _ in range(2))
    assert first.seed != second.seed
    assert first.moves != second.moves or first.agents[0].points_per_hand != second.agents[0].points_per_hand
    assert figures(arena.run(["easy", "random"], ONE_HAND, 200, first.seed)) == figures(first)


def test_any_number_of_workers_gives_one_result(small_units, tmp_path):
    class Local(arena_bots.BatchesBadly):
        pass

    agents = ["uniform", load("easy"), Local()]
    one, two = (
        arena.run(agents, ONE_HAND, 120, 3, workers, record=tmp_path / str(workers)) for workers in (1, 2)
    )
    assert one.forfeits
    assert figures(one) == figures(two)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_workers_stop_a_comparison_at_the_same_deal():
    one, two = (
        arena.compare(arena_bots.spec("Chatty"), "uniform", ONE_HAND, seed=3, workers=n) for n in (1, 2)
    )
    assert one.verdict == "better"
    assert figures(one) == figures(two)


def test_each_seat_has_its_own_instance_and_a_seed_that_is_no_deals():
    seeds, seats = [], {}

    class Spy(arena_bots.First):
        side_by_side = True

        def reset(self, seed):
            seeds.append(seed)
            seats[id(self)] = None

        def act(self, view):
            assert seats[id(self)] in (None, view.seat)
            seats[id(self)] = view.seat
            return super().act(view)

    spy = Spy()
    result = arena.run([spy, spy], Rules(players=4, target=None), games=8, seed=1)
    assert (result.forfeits, len(seats)) == (0, 4)
    assert len(set(seeds)) == len(seeds) >= 30
    assert not set(seeds) & {int(word) % 2**32 for word in random_words(1, "deals", 0, 4)}


def test_a_batched_agent_is_called_on_many_rows_and_never_on_one_view():
    sizes = []

    class Counting(arena_bots.FirstInBatches):
        def act(self, view):
            raise NotImplementedError

        def act_batch(self, observations, masks):
            assert masks.any(axis=1).all()
            sizes.append(len(masks))
            return masks.argmax(axis=1)

    result = arena.run([Counting(), "easy"], ONE_HAND, games=4000, seed=1)
    assert (result.forfeits, sum(sizes)) == (0, result.agents[0].moves)
    assert max(sizes) >= 250


def stop_after(games):
    def progress(played, most):
        if played >= games:
            raise KeyboardInterrupt

    return progress


def test_an_interrupted_run_resumes_to_the_unbroken_result(small_units, tmp_path):
    agents, where = ["easy", "random", "uniform"], {"out": tmp_path / "run", "record": tmp_path / "resumed"}
    with pytest.raises(arena.Interrupted) as stop:
        arena.run(agents, ONE_HAND, 60, progress=stop_after(24), **where)
    stopped = stop.value.result
    assert (stopped.games, stopped.complete, arena.Result.load(tmp_path / "run").games) == (24, False, 24)
    with (tmp_path / "run" / "progress.records").open("a") as spool:
        spool.write('{"cut short by a kill')

    told = []
    resumed = arena.run(agents, ONE_HAND, 60, progress=lambda played, most: told.append(played), **where)
    unbroken = arena.run(agents, ONE_HAND, 60, stopped.seed, record=tmp_path / "unbroken")
    assert told == [24, 36, 48, 60]
    assert figures(resumed) == figures(unbroken) == figures(arena.Result.load(tmp_path / "run"))
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()


def test_a_finished_run_plays_only_the_extra_games_even_if_it_is_stopped_among_them(tmp_path):
    agents, reports = [arena_bots.command("well"), "easy"], []
    where = {"out": tmp_path / "run", "record": tmp_path / "grown"}
    arena.run(agents, ONE_HAND, 4, 1, **where)
    with pytest.raises(arena.Interrupted):
        arena.run(agents, ONE_HAND, 10, progress=stop_after(6), **where)
    grown = arena.run(agents, ONE_HAND, 10, progress=lambda played, most: reports.append(played), **where)
    assert reports == [6, 8, 10]
    assert figures(grown) == figures(arena.run(agents, ONE_HAND, 10, 1, record=tmp_path / "whole"))
    assert figures(grown) == figures(arena.Result.load(tmp_path / "run"))
    assert (tmp_path / "grown").read_bytes() == (tmp_path / "whole").read_bytes()


def test_an_undecided_comparison_goes_on_with_more_games(tmp_path):
    call, reports = partial(arena.compare, "easy", "uniform", ONE_HAND, seed=1, out=tmp_path), []
    assert call(max_games=4).verdict == "undecided"
    decided = call(max_games=1000, progress=lambda played, most: reports.append(played))
    assert (decided.verdict, reports[0]) == ("better", 4)
    assert call(max_games=5000).games == decided.games


def test_a_run_interrupted_at_once_can_still_be_written(tmp_path):
    with pytest.raises(arena.Interrupted) as stop:
        arena.compare("easy", "random", progress=stop_after(0))
    assert math.isnan(stop.value.result.agents[0].win_rate)
    assert stop.value.result.warnings == ("Interrupted: no game had ended.",)
    for name in ("a.json", "a.csv", "a.html"):
        stop.value.result.save(tmp_path / name)
    assert arena.Result.load(tmp_path / "a.json").verdict == "undecided"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "seed"),
        ({"games": 2}, "number of games"),
        ({"rules": "action"}, "rules"),
        ({"agents": ["easy"] * 2}, "agents"),
    ],
)
def test_a_folder_is_not_resumed_by_another_run(change, cause, tmp_path):
    call = {"agents": ["easy", "random"], "rules": ONE_HAND, "games": 4, "seed": 1, "out": tmp_path}
    arena.run(**call)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=f"differs in its {cause}"):
        arena.run(**call | change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert figures(arena.run(**call | change, overwrite=True)) == figures(
        arena.run(**call | change | {"out": None})
    )


def test_a_folder_is_not_resumed_after_a_bot_is_edited(tmp_path):
    bot = tmp_path / "bot.py"
    bot.write_text(arena_bots.FILE.read_text())
    agents = [arena_bots.command("well").replace(str(arena_bots.FILE), str(bot)), "easy"]
    arena.run(agents, ONE_HAND, 2, out=tmp_path / "run")
    bot.write_text(bot.read_text() + "# better now\n")
    with pytest.raises(ValueError, match=r"bot\.py.* changed"):
        arena.run(agents, ONE_HAND, 2, out=tmp_path / "run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agents": "easy"}, "must be a list"),
        ({"agents": []}, "from 1 to 64"),
        ({"agents": ["easy"] * 65}, "from 1 to 64"),
        ({"agents": [arena_bots.First]}, "is a class"),
        ({"agents": [object()]}, "has no act"),
        ({"agents": [arena_bots.spec("NoAct")]}, "has no act"),
        ({"agents": [arena_bots.First()], "out": "run"}, "not as objects"),
        ({"names": ["one"]}, "one name for each"),
        ({"games": 0}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"workers": -1}, "workers must be"),
        ({"move_timeout": math.nan}, "move_timeout must be"),
        ({"record": "gone/all.jsonl"}, "folder does not exist"),
        ({"record": "."}, "it is a folder"),
    ],
)
def test_bad_input_is_refused_before_any_game(change, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        arena.run(**{"agents": ["easy", "easy"], "progress": lambda *_: pytest.fail("it began")} | change)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="did you mean 'move_timeout'"):
        arena.run(["easy"], move_timout=1)


def test_names_stay_text_in_every_file(tmp_path):
    names = ["=1+1;@SUM(A1)", '<script>alert("x")</script>', "$\\nope{$ \x1b[31m\udc80 \u540d"]
    result = arena.run(["easy", "random", "uniform"], ONE_HAND, 60, 1, names=names)
    for name in ("a.json", "a.csv", "a.html"):
        result.save(tmp_path / name)
    with pytest.raises(ValueError, match="already exists"):
        result.save(tmp_path / "a.csv")

    assert figures(arena.Result.load(tmp_path / "a.json")) == figures(result)
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert [row["name"] for row in csv.DictReader(file)][:2] == ["'=1+1;'@SUM(A1)", names[1]]
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert names[1] in texts
    assert "script" not in dict(tags)
    links = [value for _, attributes in tags for key, value in attributes if key in ("src", "href")]
    assert [link[:18] for link in links] == ["data:image/svg+xml"] * 2
