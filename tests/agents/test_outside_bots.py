import json
import time

import arena_bots
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_agents import arena, load
from eights_agents._outside import protocol
from eights_env import Game, Rules, observation, records
from eights_env._agent import BotFault
from eights_env.cards import action_text

ONE_HAND = Rules(target=None)
FAULTS = [
    ("crash", "exit", "exited with status 3"),
    ("hang", "timeout", "gave no answer within"),
    ("flood", "flood", "more than"),
    ("illegal", "illegal", "chose call"),
]


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def assert_forfeits_seat_zero(spec, fault, cause, reason):
    """Four games, so that it also plays on after failing."""
    timeout = 1.0 if fault == "hang" else 60.0
    result = arena.run(
        [spec, "random"], ONE_HAND, games=2 if fault == "hang" else 4, seed=1, move_timeout=timeout
    )
    bad, half = result.agents[0], result.games // 2
    assert bad.forfeits == bad.forfeits_by_cause[cause] == result.forfeits == result.hands == half
    assert reason in bad.first_forfeit
    assert bad.first_forfeit_record.winners == (1,)
    assert bad.first_forfeit_record.results[-1].ending == "forfeit"


@pytest.mark.parametrize(
    ("fault", "cause", "reason"), [*FAULTS, ("quit", "exit", "SystemExit: 4"), ("input", "error", "EOFError")]
)
def test_a_python_bot_that_fails_forfeits_that_match(fault, cause, reason, monkeypatch):
    monkeypatch.setenv("ARENA_TEST_FAULT", fault)
    assert_forfeits_seat_zero(arena_bots.spec("BadInSeatZero"), fault, cause, reason)


@pytest.mark.parametrize(
    ("fault", "cause", "reason"),
    [
        *FAULTS,
        ("flood-stderr", "flood", "printed more than"),
        ("nothing", "illegal", "chose None"),
        ("prose", "error", "'let me think' to standard output"),
        ("stale", "error", 'must answer with "id"'),
    ],
)
def test_a_program_that_fails_forfeits_that_match(fault, cause, reason):
    assert_forfeits_seat_zero(arena_bots.command(fault), fault, cause, reason)


def test_the_children_of_a_hung_bot_die_with_it(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_TEST_PIDS", str(tmp_path / "pids"))
    arena.run([arena_bots.command("spawn"), "random"], ONE_HAND, games=2, seed=1, move_timeout=2)
    arena_bots.assert_all_end((tmp_path / "pids").read_text().split())


def test_a_hosted_bot_sees_what_it_would_see_here(tmp_path):
    rules, path = Rules.preset("action", players=3, target=60), tmp_path / "a.jsonl"
    agents = [arena_bots.spec("Historian"), "easy", "random"]
    assert arena.run(agents, rules, games=9, seed=2, names=["a", "b", "c"], record=path).forfeits == 0
    for record in records.read(path):
        for game, action in zip(record.replay(), record.arrays().actions, strict=False):
            if record.players[game.current] == "a":
                assert arena_bots.Historian().act(game.view()) == action


def test_prints_stay_out_of_the_terminal_and_global_generators_repeat(capfd):
    quiet = arena.run([arena_bots.spec("Chatty"), "easy"], ONE_HAND, games=6, seed=1)
    assert capfd.readouterr() == ("", "")
    loud = arena.run([arena_bots.spec("Chatty"), "easy"], ONE_HAND, games=6, seed=1, show_output=True)
    out, err = capfd.readouterr()
    assert out == ""
    assert "thinking ?[2J" in err
    assert quiet.forfeits == 0
    assert quiet.to_dict()["tally"] == loud.to_dict()["tally"]


@pytest.mark.parametrize(
    "bot", [arena_bots.spec("Forgetful"), arena_bots.Forgetful()], ids=["file", "object"]
)
def test_a_bot_without_reset_is_new_in_every_match(bot):
    assert arena.run([bot, "easy"], ONE_HAND, games=8, seed=1).forfeits == 0


@pytest.mark.parametrize(
    "bot", [arena_bots.spec("BatchesBadly"), arena_bots.BatchesBadly()], ids=["file", "object"]
)
def test_a_failed_batch_forfeits_only_the_matches_that_fail_alone(bot):
    class InTurn(arena_bots.BatchesBadly):
        def act(self, view):
            return super().act(view)

    together, in_turn = (
        arena.run([each, arena_bots.FirstInBatches()], ONE_HAND, games=40, seed=4, names=["a", "b"])
        for each in (bot, InTurn())
    )
    assert 0 < together.forfeits < 20
    assert together.to_dict()["tally"] == in_turn.to_dict()["tally"]


@pytest.mark.parametrize(
    ("answer", "fewest"),
    [
        (lambda masks: masks.argmax(axis=1) * 1.0, 20),
        (lambda masks: masks, 20),
        (lambda masks: None, 20),
        (lambda masks: np.full(len(masks), -1), 20),
        (lambda masks: masks.argmax(axis=1) + 64, 20),
        (lambda masks: masks.argmax(axis=1) - 64, 20),
        # A match that is only ever asked about by itself is played out.
        (lambda masks: masks.argmax(axis=1) if len(masks) == 1 else 1 / 0, 18),
    ],
)
def test_bad_answers_for_a_batch_forfeit(answer, fewest):
    bot = arena_bots.FirstInBatches()
    bot.act_batch = lambda observations, masks: answer(masks)
    assert arena.run([bot, "easy"], ONE_HAND, games=20, seed=1).agents[0].forfeits >= fewest


def test_a_slow_object_forfeits_once_it_returns():
    class Slow(arena_bots.First):
        def act(self, view):
            time.sleep(0.02)
            return super().act(view)

    assert arena.run([Slow(), "easy"], games=2, move_timeout=0.01).agents[0].forfeits_by_cause["timeout"] == 2


def test_an_agent_that_forfeits_wins_nothing_through_its_other_seats():
    result = arena.run([arena_bots.Raises(), "easy"], Rules(players=4), games=8, seed=1)
    assert [agent.win_rate for agent in result.agents] == [0, 1]
    assert "KeyError: 'oops' (arena_bots.py, line" in result.warnings[0]


def test_the_protocol_tells_what_the_view_does(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_TEST_LOG", str(tmp_path / "log"))
    agent, game, views = load(arena_bots.command("spy"), seed=77), Game(Rules(hand_size=2), seed=5), []
    while game.hand_number < 2 and not game.done:
        if game.current == 1:
            views.append(game.view())
        game.step(agent.act(views[-1]) if game.current == 1 else game.legal_actions[0])
    agent.close()

    hello, start, *moves = json.loads((tmp_path / "log").read_text())
    assert hello == {"type": "hello", "protocol": 1}
    assert start == {"type": "start", "seed": 77, "seat": 1, "rules": game.rules.to_dict()}
    assert {view.hand_number for view in views} == {0, 1}
    events = []
    for message, view in zip(moves, views, strict=True):
        events[message["events_from"] :] = message["events"]
        assert [(event["kind"], event["seat"]) for event in events] == [event[:2] for event in view.history]
        assert not any(event["cards"] for event in events[1:] if event["seat"] != 1)
        assert message["hand"] == [action_text(card) for card in view.hand]
        assert message["legal"] == [action_text(action) for action in view.legal_actions]
        assert message["observation"] == view.observation.tolist()
        assert len(message["observation"]) == observation.SIZE


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
ANSWERS = st.fixed_dictionaries({"id": st.just(7) | JSON, "action": JSON, "protocol": JSON})


@given(st.binary(max_size=40) | (ANSWERS | JSON).map(lambda value: json.dumps(value).encode()))
def test_any_line_is_an_answer_or_a_fault(line):
    for read, allowed in (
        (lambda: protocol.read_move(line, 7), range(59)),
        (lambda: protocol.read_hello(line), (0, 1)),
    ):
        try:
            found = read()
        except BotFault as fault:
            found = fault
        assert found.message.isprintable() if isinstance(found, BotFault) else found in allowed


@pytest.mark.parametrize(
    "action",
    [
        "true",
        "1.5",
        "1e999",
        "59",
        "-1",
        "9" * 5000,
        "[" * 60000,
        "[" * 500 + "]" * 500,
        '"\\ud800"',
        "[1,[2]]",
        "NaN",
    ],
    ids=lambda text: text[:8],
)
def test_awkward_actions_are_faults(action):
    with pytest.raises(BotFault):
        protocol.read_move(f'{{"id": 1, "action": {action}}}\n'.encode(), 1)


def test_answers_are_read_as_people_write_them():
    assert protocol.read_move('\ufeff {"action": "10h", "id": 1, "note": 0}\r\n'.encode(), 1) == 34
    assert protocol.read_move(b'{"id": 7.0, "action": 34.0}', 7) == 34
    assert protocol.read_hello(b'{"protocol": 1.0}') is False
    assert protocol.read_hello(b'{"protocol": 1, "observation": 1}') is True


def test_a_wrong_answer_is_told_what_was_expected():
    with pytest.raises(BotFault, match='"observation" as true or false'):
        protocol.read_hello(b'{"protocol": 1, "observation": "true"}')
    for wrong in (b"2", b"true", b'"1"'):
        with pytest.raises(BotFault, match='"id": 1 and'):
            protocol.read_move(b'{"id": %s, "action": "9H"}' % wrong, 1)


def test_a_printed_result_does_not_hide_forfeits():
    comparison = arena.compare(arena_bots.Raises(), "easy", seed=1)
    assert str(comparison).endswith(f"\nRaises forfeited {comparison.games} of those games.")
    assert repr(comparison).count("forfeited") == 1


def test_a_move_that_waits_for_numba_is_given_longer(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import time\n"
        "slow = [lambda numba: numba.njit(lambda: 1)(), lambda numba: None]\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        if slow:\n"
        "            import numba\n"
        "            slow.pop()(numba)\n"
        "            time.sleep(1.1)\n"
        "        return view.legal_actions[0]\n"
    )
    result = arena.run([tmp_path / "bot.py", "easy"], ONE_HAND, games=2, seed=1, move_timeout=1)
    assert result.forfeits == 0
