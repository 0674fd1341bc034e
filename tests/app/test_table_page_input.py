"""In Chromium: buttons stay under the finger, and every tap and key goes where it was meant."""

import pytest
from page_helpers import DESKTOP, PHONE, cards_shown, choose, deal, game_at, open_replay, press, take_turn
from playwright.sync_api import expect
from table_helpers import deal_position, seed_deals, serving

from eights_agents import load
from eights_env import Game, Rules
from eights_env.cards import DRAW

FREE = {size: Rules(players=size, voluntary_draw="free", decks=2) for size in (2, 6)}
# While `holding`, what the page sends waits, as on a slow network.
SLOW_NETWORK = """window.WebSocket = class extends WebSocket {
    send(text) { window.holding ? (window.release = () => super.send(text)) : super.send(text); }
}"""
STILL = "Promise.allSettled(document.getAnimations().map((each) => each.finished))"


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, 34)


@pytest.fixture(scope="module")
def server():
    with serving(rules=FREE) as running:
        yield running


def middle(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def played(seed):
    game, agent = Game(Rules(players=3, target=None, voluntary_draw="free"), seed), load("easy", seed=0)
    for _ in range(20):
        game.step(DRAW)
    while not game.done:
        game.step(agent.act(game.view()))
    return game


@pytest.mark.parametrize(("viewport", "seats", "coach"), [(DESKTOP, 2, "No coach"), (PHONE, 6, "Coach")])
def test_draw_and_the_stock_stay_put_as_the_hand_grows_and_every_quick_tap_draws(
    server, visit, viewport, seats, coach
):
    page = visit(server.url, viewport, before=lambda page: page.add_init_script(SLOW_NETWORK))
    page.get_by_role("radio", name=str(seats), exact=True).check()
    draw, stock = deal(page).locator(".draw"), page.locator(".stock")
    choose(page, "Coach", coach)
    places, held = [middle(draw), middle(stock)], len(cards_shown(page))
    for taps, place in zip((7, 4), places, strict=True):
        page.evaluate("holding = true")
        if viewport == DESKTOP:
            page.mouse.click(*place, click_count=taps)
        else:
            for _ in range(taps):
                page.touchscreen.tap(*place)
        page.evaluate("holding = false; release()")
        expect(page.locator(".hand .card")).to_have_count(held := held + taps)
        assert [middle(draw), middle(stock)] == places
    expect(page.locator("#toast")).to_be_empty()
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    assert [event.kind for event in game_at(server, page).history if event.seat == 0][-11:] == ["draw"] * 11


def test_a_card_in_flight_takes_no_tap_that_was_meant_for_draw(server, visit):
    page = visit(server.url, {"width": 390, "height": 720}, animated=True)
    page.get_by_role("radio", name="6", exact=True).check()
    choose(deal(page), "Pace", "Steady")
    page.evaluate(STILL)
    place, held = middle(page.locator(".draw")), len(cards_shown(page))
    # Whatever a finger would hit on Draw, or on the hand while a card of it moves, in each frame.
    page.evaluate(
        """([x, y]) => {
            [window.hits, window.crossed] = [new Set(), false];
            (function look() {
                hits.add(document.elementFromPoint(x, y).closest("button")?.classList[0]);
                for (const card of document.querySelectorAll(".hand .card")) {
                    const { left, right, top, bottom } = card.getBoundingClientRect();
                    crossed ||= left < x && x < right && top < y && y < bottom;
                    const moving = card.getAnimations().length > 0;
                    const hit = document.elementFromPoint(left + 9, top + 9)?.closest(".hand .card");
                    if (moving && hit) hits.add("card");
                }
                requestAnimationFrame(look);
            })();
        }""",
        place,
    )
    for _ in range(24):
        page.touchscreen.tap(*place)
        page.wait_for_timeout(150)
    expect(page.locator(".hand .card")).to_have_count(held + 24)
    assert page.evaluate("[crossed, [...hits]]") == [True, ["draw"]]
    expect(page.locator("#toast")).to_be_empty()
    take_turn(page)  # once the cards are still, they take taps


@pytest.mark.parametrize("card", ["8C", "2C"], ids=["after a card", "after the last draw"])
def test_a_tap_too_many_reaches_nothing_that_has_just_appeared(visit, monkeypatch, card):
    deal_position(monkeypatch, f"hands: {card} 3C / KS KD; top: 9H")
    # Time stands still for whatever is animated next, however slow the machine.
    freeze = """() => {
        const { animate } = Element.prototype;
        Element.prototype.animate = function (...all) { animate.apply(this, all).pause(); };
    }"""
    with serving(rules={2: Rules(hand_size=2)}) as server:
        page = deal(visit(server.url, PHONE, animated=True))
        page.evaluate(STILL)
        page.evaluate(freeze)
        tappable = """(nodes) => nodes.filter((node) => {
            const { left, top, width } = node.getBoundingClientRect();
            return node.contains(document.elementFromPoint(left + width / 2, top + 20));
        }).length"""
        assert page.locator(".felt button").evaluate_all(tappable) == 3
        take_turn(page, lambda page: page.keyboard.press("Enter"))
        while page.locator(".draw[aria-disabled=false]").count():
            take_turn(page, lambda page: page.keyboard.press("Enter"))
        assert page.locator(".felt button").evaluate_all(tappable) == 0
        press(page, "Scores")
        assert page.locator("dialog button").evaluate_all(tappable) == 0


def test_after_choosing_a_coach_by_keyboard_the_letters_are_the_tables(server, visit):
    page = deal(visit(server.url))
    held = len(cards_shown(page))
    page.get_by_label("Pace").focus()
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("hard")  # whose last letter is no draw
    expect(page.get_by_label("Coach", exact=True)).to_have_value("expert")
    take_turn(page, lambda page: page.keyboard.press("d"))
    take_turn(page, lambda page: page.keyboard.press("d"))
    assert len(game_at(server, page).view(0).hand) == held + 2


def test_one_enter_or_tap_too_many_on_draw_plays_nothing(visit, monkeypatch):
    deal_position(monkeypatch, "hands: 2C 3C / KS KD; top: 9H")
    with serving(rules={2: Rules(hand_size=2)}) as server:
        page = deal(visit(server.url))
        game = game_at(server, page)
        while not page.locator(".hand .playable").count():
            take_turn(page, lambda page: page.keyboard.press("Enter"))
        drawn = len(game.history)
        for again in (
            lambda: page.keyboard.press("Enter"),
            lambda: page.mouse.click(*middle(page.locator(".draw"))),
        ):
            page.evaluate("toast.replaceChildren()")
            again()
            expect(page.locator("#toast")).to_have_text(f"{game.view(0).why_illegal('draw')}.")
        assert len(game.history) == drawn > 1
        page.keyboard.press("ArrowDown")
        take_turn(page, lambda page: page.keyboard.press("Enter"))
        assert game.history[drawn].kind == "play"


def test_after_a_menu_the_arrow_keys_are_the_tables_unless_tab_reached_it(server, visit):
    page = deal(visit(server.url))
    pace = page.get_by_label("Pace")
    choose(page, "Pace", "Fast")
    for key in ("ArrowDown", "ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
        expect(page.locator(".hand :focus")).to_have_count(1)
        pace.focus()  # as after opening it and choosing nothing
    expect(pace).to_have_value("fast")
    for key in ("Tab", "Shift+Tab", "ArrowUp", "ArrowUp", "ArrowRight"):
        page.keyboard.press(key)
    expect(pace).to_have_value("slow")
    expect(page.locator(".hand :focus")).to_have_count(1)


@pytest.mark.parametrize(("width", "height"), [(375, 667), (320, 568), (667, 375), (610, 700)])
def test_no_bar_of_a_replay_wraps_on_a_small_screen(server, visit, width, height):
    page = open_replay(visit(f"{server.url}/#replay", {"width": width, "height": height}), *[played(1)] * 2)
    for bar in ("#tools > *", ".actions button"):
        heights = [middle(control)[1] for control in page.locator(bar).all()]
        assert max(heights) - min(heights) < 2
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_replay_keeps_step_in_place_its_keys_and_its_hidden_cards(server, visit, viewport):
    games = played(1), played(2)
    page = open_replay(visit(f"{server.url}/#replay", viewport), *games)
    step, moves = page.get_by_role("button", name="Step"), page.get_by_label("Move", exact=True)
    place = middle(step)
    page.mouse.click(*place, click_count=14)
    expect(moves).to_have_value("14")
    for menu, option in (("Watch from", "2"), ("Pace", "fast")):
        page.get_by_label(menu).select_option(option)
        page.get_by_label(menu).focus()
        page.keyboard.press("ArrowRight")
        expect(page.get_by_label(menu)).to_have_value(option)
        assert middle(step) == place
    expect(moves).to_have_value("16")
    page.keyboard.press("End")
    assert middle(step) == place

    page.get_by_role("switch", name="All cards").uncheck()
    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    expect(moves).to_have_value("0")
    assert cards_shown(page, ".felt :is(.hand .card, .shown .chip)") == list(games[1]._logs[0].hands[2])
    press(page, "Play")
    assert middle(step) == place
