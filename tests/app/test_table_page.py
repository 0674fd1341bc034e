"""The table's page, in real headless Chromium."""

import re

import pytest
from page_helpers import PHONE, cards_shown, deal, game_at, hand_is_over, press, take_turn
from playwright.sync_api import expect
from table_helpers import assert_only_own_cards, deal_position, seed_deals, serving, wait_until

from eights_agents import load
from eights_env import Game, Rules, records

SEED = 34  # a short first hand, with draws and an eight
MARKUP = "<img src=x><b>Bob"


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, SEED)


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def test_a_whole_hand_by_pointer_then_its_sheet_record_and_next_deal(server, visit, tmp_path):
    page = deal(visit(server.url))
    game = game_at(server, page)
    while not hand_is_over(page):
        assert cards_shown(page) == list(game.view(0).hand)
        assert cards_shown(page, ".hand .playable") == [a for a in game.legal_actions if a < 52]
        take_turn(page)
    (result,) = game.results
    sheet = page.get_by_role("dialog")
    expect(sheet.get_by_role("heading")).to_have_text(
        f"{['You win', 'Normal wins'][result.winners[0]]} the hand"
    )
    expect(sheet.locator("tfoot td")).to_have_text([str(score) for score in game.scores])
    assert page.locator(".pile .card").last.get_attribute("data-card") == str(game._logs[0].moves[-1].action)
    assert_only_own_cards(page.heard, game)

    with page.expect_download() as download:
        press(page, "Save record")
    download.value.save_as(tmp_path / "match.jsonl")
    assert next(records.read(tmp_path / "match.jsonl")).results == game.results
    press(page, "Next hand")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Hand 2")
    expect(sheet).to_have_count(0)


def test_a_whole_hand_by_keyboard_alone(server, visit):
    page = visit(server.url)
    page.get_by_label("Your name").wait_for()
    for key in (*["Tab"] * 6, "A", "Tab", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    while not hand_is_over(page):
        if page.locator(".hand .playable").count():
            page.keyboard.press("ArrowDown")
        take_turn(page, lambda page: page.keyboard.press("Enter"))
    assert game_at(server, page).rules.players == 3
    expect(page.locator(".near .name")).to_have_text("A")
    expect(page.locator("#spoken")).to_contain_text(re.compile("wins? the"))
    expect(page.locator("dialog [data-action=next]")).to_be_focused()
    take_turn(page, lambda page: page.keyboard.press("Enter"))


def test_two_browsers_at_one_table_with_a_reload(server, visit):
    ann = visit(server.url)
    ann.get_by_label("Seat 2").select_option("A friend")
    ann.get_by_label("One hand").check()
    press(ann, "Deal")
    link = ann.get_by_label("Invite link").input_value()
    bob = visit(server.url, PHONE)
    bob.get_by_label("Table code").fill(ann.locator(".code").inner_text().lower())
    press(bob, "Join")
    expect(bob).to_have_url(link)
    bob.get_by_role("heading", name="You are invited").wait_for()
    bob.get_by_label("Your name").fill(MARKUP)
    press(bob, "Take a seat")
    expect(ann.locator(".roster bdi").last).to_have_text(MARKUP)
    press(ann, "Start")
    ann.wait_for_selector(".board")

    game, pages = game_at(server, ann), (ann, bob)
    for move in range(1000):
        if move == 3:
            bob.reload()
            expect(bob.locator(".log li")).to_have_count(4)
            assert cards_shown(bob) == list(game.view(1).hand)
        if game.done:
            break
        mover = pages[game.current]
        mover.wait_for_selector(".status.yours")
        take_turn(mover)
    for page in pages:
        expect(page.locator("dialog tfoot td")).to_have_text([str(score) for score in game.scores])
        assert_only_own_cards(page.heard, game)
        expect(page.locator("main img, main b, dialog img, dialog b")).to_have_count(0)

    late = visit(link)
    expect(late.get_by_role("heading", level=1)).to_contain_text("already started")


def test_a_dropped_connection_gets_the_same_seat(server, visit):
    track = "window.WebSocket = class extends WebSocket { constructor(url) { window.socket = super(url); } }"
    page = deal(visit(server.url, before=lambda page: page.add_init_script(track)))
    hand = cards_shown(page)
    with page.expect_websocket() as opened:
        page.evaluate("socket.close()")
    assert opened.value.url.endswith("/api/socket")
    expect(page.locator(".banner")).to_have_count(0)
    assert cards_shown(page) == hand
    take_turn(page)


def test_forty_cards_can_each_be_tapped_on_a_phone_and_an_eight_names_a_suit(visit):
    with serving(rules={2: Rules(decks=2, hand_size=40)}) as server:
        page = deal(visit(server.url, PHONE))
        reachable = """cards => cards.filter((card) => {
            const { left, top } = card.getBoundingClientRect();
            return [3, 27].every((x) => card.contains(document.elementFromPoint(left + x, top + 20)));
        }).length"""
        assert page.locator(".hand .card").evaluate_all(reachable) == 40
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        take_turn(page, lambda page: page.get_by_role("button", name=re.compile("^8 of")).last.dblclick())
        expect(page.locator(".actions button")).to_have_text(["Clubs", "Diamonds", "Hearts", "Spades"])
        take_turn(page, lambda page: page.keyboard.press("d"))
        expect(page.locator(".log")).to_contain_text("You name diamonds")


def test_others_moves_are_shown_one_by_one(server, visit):
    page = visit(server.url, before=lambda page: page.clock.install(time=0))
    page.get_by_role("radio", name="4", exact=True).check()
    deal(page).get_by_label("Pace").select_option("Slow")
    page.clock.pause_at(100_000)
    while page.locator(".status.yours").count():
        take_turn(page)
    wait_until(
        lambda: page.wait_for_timeout(1) or page.heard[-1]["position"]["legal"]
    )  # the call reads frames
    shown, received = int(page.locator(".board").get_attribute("data-turn")), page.heard[-1]["turn"]
    assert received >= shown + 3
    for milliseconds, turn in [(1700, shown), (200, shown + 1), (60_000, received)]:
        page.clock.run_for(milliseconds)
        expect(page.locator(".board")).to_have_attribute("data-turn", str(turn))


def test_someone_who_was_away_takes_their_cards_back(visit):
    with serving(silence=0.05) as server:
        friend = server.create(None)
        page, table = visit(f"{server.url}/#table={friend.code}"), server.registry.tables[friend.code]
        page.get_by_label("Your name").fill("Bob")
        press(page, "Take a seat")
        page.wait_for_selector(".roster li")
        assert Game(table.rules, SEED).current == 1  # so the page is the first to keep anyone waiting
        friend.send({"type": "start"})
        expect(page.locator(".status")).to_contain_text("You were away")
        friend.close()
        expect(page.locator(".others .tag")).to_have_text("offline")
        press(page, "I'm back")
        expect(page.locator(".near .tag")).to_have_count(0)
        assert table.seats[1].agent is None


def test_a_replay_steps_through_a_chosen_match(server, visit, tmp_path):
    game, agent = Game(Rules(players=3), seed=1), load("easy", seed=0)
    while not game.done:
        game.step(agent.act(game.view()))
    lines = [
        records.Record.from_game(each, ["A", MARKUP, "C"]).to_text() for each in (Game(game.rules, 2), game)
    ]
    (tmp_path / "two.jsonl").write_text("".join([*lines, "damaged\n"]), encoding="utf-16", newline="\r\n")
    page = visit(f"{server.url}/#replay")
    page.get_by_label("Record file").set_input_files(tmp_path / "two.jsonl")
    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Hand", exact=True).locator("option")).to_have_count(len(game.results))

    log = game._logs[0]
    assert cards_shown(page, ".felt :is(.hand .card, .shown .chip)") == sorted(sum(log.hands, ()))
    page.get_by_role("switch", name="All cards").uncheck()
    page.get_by_label("Watch from").select_option("1")
    assert cards_shown(page, ".felt :is(.hand .card, .shown .chip)") == list(log.hands[1])
    press(page, "Step")
    expect(page.locator(".log li")).to_have_count(2)
    page.keyboard.press("End")
    expect(page.locator(".status")).to_contain_text("wins the hand")
    page.keyboard.press("ArrowRight")
    assert cards_shown(page) == list(game._logs[1].hands[1])

    page.get_by_role("spinbutton").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".fault")).to_contain_text("Match 3 cannot be replayed")
    expect(page.locator(".fault small")).to_contain_text("Line 3: not a match")
    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Hand", exact=True).locator("option")).to_have_count(len(game.results))


def test_the_page_follows_the_wild_rank_and_the_suits_of_the_rules(visit, monkeypatch):
    rules = Rules.preset("mau-mau", suits=3, hand_size=3)

    deal_position(monkeypatch, "hands: JC 8C AH / 9C 9D 9H; top: TC")
    with serving(rules={2: rules}) as server:
        page = visit(server.url)
        expect(page.locator(".spread .card").first).to_have_attribute("aria-label", "jack of clubs")
        page.get_by_role("button", name="Deal").click()
        last = page.locator(".hand .card").last
        expect(last).to_have_attribute("data-card", "36")  # the jack of clubs
        last.click()
        expect(page.locator(".suit-choice")).to_have_text(["Clubs", "Diamonds", "Hearts"])
