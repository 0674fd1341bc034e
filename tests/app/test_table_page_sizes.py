"""In Chromium: what a player needs is in sight on a small screen, and the focus is never covered."""

import pytest
from page_helpers import choose, deal, game_at, open_replay, press, take_turn
from playwright.sync_api import expect
from table_helpers import seed_deals, serving

from eights_env import Game, Rules

# How many of these elements show their top left corner, where a card has its rank and suit.
IN_SIGHT = """(nodes) => nodes.filter((node) => {
    const { left, top } = node.getBoundingClientRect();
    return [[4, 4], [21, 20]].every(([x, y]) => node.contains(document.elementFromPoint(left + x, top + y)));
}).length"""


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, 34)


@pytest.fixture(scope="module")
def server():
    with serving(
        rules={size: Rules(players=size, voluntary_draw="free", decks=2) for size in (2, 6)}
    ) as running:
        yield running


def draw_up_to(page, cards):
    for _ in range(cards - page.locator(".hand .card").count()):
        page.keyboard.press("d")
    expect(page.locator(".hand .card")).to_have_count(cards)


@pytest.mark.parametrize(("width", "height"), [(320, 568), (720, 360)])
def test_six_seats_28_cards_the_coach_and_help_are_in_sight(server, visit, width, height):
    page = visit(server.url, {"width": width, "height": height})
    page.get_by_role("radio", name="6", exact=True).check()
    page.get_by_label("One hand").check()  # which scrolls the form
    deal(page)
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, width]
    draw_up_to(page, 28)
    choose(page, "Coach", "Coach")
    expect(page.locator(".advised")).to_have_count(1)
    expect(page.locator(".coach")).to_be_in_viewport(ratio=1)
    assert page.locator(".hand .card").evaluate_all(IN_SIGHT) == 28
    cut = "(nodes) => nodes.filter((node) => node.scrollWidth > node.clientWidth).length"
    assert page.locator(".name").evaluate_all(cut) == 0
    expect(page.get_by_role("link", name="Home")).to_be_in_viewport(ratio=1)
    press(page, "Help")
    expect(page.get_by_role("heading", name="How to play")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("width", "height"), [(320, 568), (720, 360)])
def test_a_replay_shows_every_card_of_six_hands_of_seven(server, visit, width, height):
    page = visit(f"{server.url}/#replay", {"width": width, "height": height})
    open_replay(page, Game(Rules(players=6, hand_size=7), seed=1))
    assert page.locator(".others").evaluate("(box) => box.scrollHeight - box.clientHeight") == 0


def test_a_hand_too_large_to_show_says_that_it_scrolls_and_shows_the_coachs_card(server, visit):
    page = deal(visit(server.url, {"width": 320, "height": 568}))
    cue = "getComputedStyle(document.querySelector('.near'), '::after').content"
    assert page.evaluate(cue) == "none"
    draw_up_to(page, 60)
    assert "Scroll" in page.evaluate(cue)
    choose(page, "Coach", "Coach")
    page.wait_for_selector(".advised")
    assert page.locator(".advised").evaluate_all(IN_SIGHT) == 1
    take_turn(page, lambda page: page.locator(".hand .playable").last.tap(position={"x": 9, "y": 9}))


def test_hard_comes_with_an_offer_of_no_reshuffle_and_deal_covers_no_control(server, visit):
    page = visit(server.url, {"width": 1280, "height": 720})
    offer = page.get_by_role("button", name="Play without reshuffles")
    page.get_by_role("radio", name="6", exact=True).check()
    expect(offer).to_be_hidden()
    page.get_by_label("Seat 4").select_option("Hard")
    page.get_by_label("Your name").focus()
    uncovered = """() => {
        const { bottom } = document.activeElement.getBoundingClientRect();
        return bottom <= document.querySelector(".setup .wide").getBoundingClientRect().top - 8;
    }"""
    while not page.locator(".setup .wide:focus").count():
        assert page.evaluate(uncovered)
        page.keyboard.press("Tab")
    page.get_by_label("One hand").check()
    offer.click()
    expect(offer).to_be_hidden()
    assert game_at(server, deal(page)).rules == Rules.preset("no-reshuffle", players=6, target=None)
