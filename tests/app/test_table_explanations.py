"""What the table's server explains: the effects of cards, refusals, advice and reviews."""

import asyncio
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from table_helpers import PATIENCE, creation, deal_position, seed_deals, serving

from eights_agents import load
from eights_agents._analysis import LONG_HAND, advise
from eights_app._table import coach
from eights_app._table.match import SavedMatch, TableMatch
from eights_app._table.positions import replay_as_json
from eights_app._table.refusals import Unavailable
from eights_env import Rules, records
from eights_env.cards import CALL, DRAW, NUM_CARDS, action_text, parse_action

TWO_CARDS = Rules(hand_size=2)


def written_effects(rules, events):
    """From the rules as written, where the server watches the engine."""
    direction, penalty = 1, 0
    for event in events:
        effects = []
        if event["kind"] == "draw":
            penalty = 0
        if event["kind"] == "play" or (event["kind"] == "deal" and rules.starter == "acts"):
            card = action_text(event["action"])
            turns, two = card[0] == rules.reverse_rank, rules.players == 2
            direction *= -1 if turns else 1
            following = (event["seat"] + direction) % rules.players
            if turns and not two:
                effects.append({"kind": "reverse", "direction": direction})
            if card[0] == rules.skip_rank or (turns and two):
                effects.append({"kind": "skip", "seat": following})
            if cards := rules.penalty_cards.get(card, 2 * (card[0] == rules.draw_two_rank)):
                penalty += cards
                effects.append({"kind": "penalty", "seat": following, "cards": penalty})
        yield effects


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("action", target=300),
        Rules.preset("action", players=4, starter="acts", target=500, last_card_penalty=2),
        Rules.preset("queen-of-spades", players=3, target=300),
        Rules.preset("mau-mau", players=3),
    ],
)
def test_effects_are_those_of_the_rules_in_play_after_a_restart_and_in_a_replay(rules):
    match, rng, hands = (
        TableMatch(rules, SavedMatch(seed=1, scores=[0] * rules.players)),
        random.Random(0),
        [],
    )
    while not match.game.done:
        if match.ended:
            match.show_next_hand()
        legal = match.game.legal_actions
        cards = [action for action in legal if action < NUM_CARDS]
        match.step(CALL if CALL in legal else rng.choice(cards or legal))
        seen = match.state_for(0, 0)
        if match.ended or rng.random() < 0.03:
            assert TableMatch(rules, match.saved).state_for(0, 0) == seen
        if match.ended:
            hands.append([event["effects"] for event in seen["events"]])
            assert hands[-1] == [*written_effects(rules, seen["events"][:-1]), []]
        else:
            assert seen["position"]["moves_left"] == rules.max_moves + 1 - len(seen["events"])
    assert {"skip", "penalty"} <= {each["kind"] for hand in hands for effects in hand for each in effects}
    replayed = json.loads(replay_as_json(records.Record.from_game(match.game).to_text().encode(), 20_000))
    assert [[step["event"]["effects"] for step in steps] for steps in replayed["hands"]] == hands


def test_a_bot_that_cannot_play_the_rules_is_neither_seated_nor_a_coach():
    with serving(offer={"can_play": {"Hard": lambda rules: rules.wild_rank == "8"}}) as server:
        presets = server.registry.catalog.options["presets"]
        assert ("Hard" in presets["action"]["agents"], "Hard" in presets["mau-mau"]["agents"]) == (
            True,
            False,
        )
        assert "cannot play" in server.refusal(creation("Hard") | {"preset": "mau-mau"})
        mover, _ = server.two_people(preset="mau-mau")
        asked = {"type": "advice", "turn": mover.state["turn"]}
        assert mover.state["expert"] is None
        assert "cannot play" in mover.ask(asked | {"expert": True})["fault"]
        assert mover.ask(asked)["move"] in mover.legal


def test_following_the_coach_never_draws_while_a_card_fits(monkeypatch):
    seed_deals(monkeypatch, 34)
    with serving() as server:
        player, choices = server.create("Easy"), 0
        while player.until(lambda state: state["phase"] == "result" or player.legal)["phase"] == "play":
            move = player.ask({"type": "advice", "turn": player.state["turn"]})["move"]
            assert (move < NUM_CARDS) == (player.legal[0] < NUM_CARDS)
            choices += player.legal[0] < NUM_CARDS and DRAW in player.legal
            player.move(move)
        assert choices


def test_a_hand_ends_for_whoever_follows_hard_against_hard_and_hard_plays_all_of_it(monkeypatch):
    seed_deals(monkeypatch, 34)
    monkeypatch.setattr("eights_agents._analysis.reasons._PLAYOUTS", 400)
    with serving({"Hard": lambda: load("hard", seed=0)}, coach_rest=0) as server:
        player = server.create("Hard", race=False)
        while player.until(lambda state: state["phase"] == "result" or player.legal)["phase"] == "play":
            player.move(player.ask({"type": "advice", "turn": player.state["turn"], "expert": True})["move"])
        (result,) = player.state["results"]
        assert (result["ending"], result["moves"] > LONG_HAND) == ("out", True)
        assert player.state["stand_ins"] == ["", ""]
        assert player.ask({"type": "review"})["decisions"] == []


def test_a_finished_match_says_who_played_for_a_bot_that_failed(cheap_hashes):
    with serving({"Hard": lambda: {}["broken"]}) as server:
        key = server.new_player("Ann")
        note = server.create("Hard", race=False, key=key).finish_hand()["stand_ins"][1]
        (match,) = server.post("player/matches", key=key).json()["matches"]
        assert note.endswith("by Easy")
        assert match["names"] == ["Ann", f"Hard ({note})"]


def test_a_review_numbers_its_moves_within_the_hand_and_spares_coached_ones_after_a_restart(
    monkeypatch, tmp_path
):
    seed_deals(monkeypatch, 34)
    monkeypatch.setattr("eights_agents._analysis.reasons._PLAYOUTS", 400)
    hard = {"Hard": type("Last", (), {"act": lambda _, view: view.legal_actions[-1]})}
    with serving(hard, {2: Rules(scoring="wins", target=2)}, data=tmp_path) as server:
        players = [server.create("Easy") for _ in range(2)]
        for player, coached in zip(players, (False, True), strict=True):
            player.finish_hand()
            player.next_hand()
            for _ in range(4):
                player.until(lambda state, player=player: player.legal)
                if coached:
                    player.ask({"type": "advice", "turn": player.state["turn"], "expert": True})
                player.move(player.legal[-1])
            while (
                player.until(lambda state, player=player: state["phase"] == "result" or player.legal)["phase"]
                == "play"
            ):
                player.move(player.ask({"type": "advice", "turn": player.state["turn"]})["move"])
    with serving(data=tmp_path) as server:
        alone, coached = map(server.resume, players)
        assert coached.ask({"type": "review"})["decisions"] == []
        decisions = alone.ask({"type": "review"})["decisions"]
        assert decisions
        for each in decisions:
            event = alone.state["events"][each["move"]]
            assert (event["seat"], event["action"]) == (0, each["played"])


def test_advice_and_reviews_are_the_same_whatever_the_hidden_cards(monkeypatch):
    answers = []
    with serving(rules={2: TWO_CARDS}) as server:
        for hidden in ("2S 3D", "KS KC"):
            deal_position(monkeypatch, f"hands: 8C 5H / {hidden}; top: 9H")
            ann, bob = server.two_people(race=False)
            view = server.registry.tables[ann.code].match.game.view()
            advice = ann.ask({"type": "advice", "turn": ann.state["turn"]})
            assert (advice["move"], advice["sentence"]) == advise(view)
            assert "until a hand has ended" in ann.ask({"type": "review"})["message"]
            for player, moves in ((ann, ["8C", "spades"]), (bob, [hidden[:2]])):
                player.until(lambda state, player=player: player.legal)
                for move in moves:
                    player.move(parse_action(move))
            server.registry.tables[ann.code].match.game.forfeit()  # so that Ann's choices end here
            answers.append((advice, ann.ask({"type": "review"})))
    assert answers[0] == answers[1]
    decisions = answers[0][1]["decisions"]
    assert ("8C", "5H") in [(action_text(each["played"]), action_text(each["better"])) for each in decisions]
    assert all(each["position"]["hands"][1] is None for each in decisions)


def test_a_slow_coach_holds_up_no_move_and_turns_away_a_crowd(monkeypatch):
    begun, release = threading.Event(), threading.Event()

    def slow(view, move):
        begun.set()
        release.wait(PATIENCE)
        return advise(view, move)

    monkeypatch.setattr("eights_app._table.coach.advise", slow)
    with serving(waiting_for_coach=1) as server:
        (first, _), (second, _) = server.two_people(), server.two_people()
        first.send({"type": "advice", "turn": first.state["turn"]})
        assert begun.wait(PATIENCE)
        assert "busy" in second.ask({"type": "advice", "turn": second.state["turn"]})["fault"]
        second.move()
        assert server.create("Easy").finish_hand()["results"]
        release.set()
        assert first.ask()["move"] in first.legal


def test_a_failing_coach_says_so_and_only_the_log_says_why(caplog):
    with serving({"Hard": lambda: {}["secret"]}) as server:
        mover, _ = server.two_people()
        assert (
            "no answer" in mover.ask({"type": "advice", "turn": mover.state["turn"], "expert": True})["fault"]
        )
        mover.move()
    assert "secret" in caplog.text
    assert "secret" not in json.dumps(mover.heard)


def test_a_worker_rests_as_long_as_it_worked_and_drops_a_job_that_is_withdrawn(monkeypatch):
    class Clock:
        now, worked = 0.0, 0.0

        def sleep(self, seconds):
            self.now += seconds

        def monotonic(self):
            return self.now

        def thread_time(self):
            return self.worked

    clock, begun, release = Clock(), [], threading.Event()
    monkeypatch.setattr(coach, "time", clock)

    def job():
        release.wait(PATIENCE)
        begun.append(clock.now)
        clock.now, clock.worked = clock.now + 3, clock.worked + 3

    async def crowd():
        one = coach.Worker("test", most_waiting=3, rest=1)
        jobs = [asyncio.create_task(one.run(job)) for _ in range(3)]
        await asyncio.sleep(0)
        with pytest.raises(Unavailable):
            await one.run(job)
        jobs[1].cancel()
        await asyncio.wait([jobs[1]])
        release.set()
        await asyncio.wait(jobs)
        await one.run(job)
        one.close()

    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's event loop
        apart.submit(asyncio.run, crowd()).result()
    assert begun == [0, 6, 12]
