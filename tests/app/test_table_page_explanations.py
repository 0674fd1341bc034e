"""In Chromium: the table says what happened and why, offers the presets, and coaches."""

import re

import pytest
from page_helpers import DESKTOP, PHONE, choose, deal, game_at, hand_is_over, open_replay, press, take_turn
from playwright.sync_api import expect
from table_helpers import deal_position, seed_deals, serving

from eights_agents import load
from eights_env import Rules
from eights_env._rules import rules_in_words
from eights_env.cards import DRAW, parse_action

each_size = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, 34)


class First:
    def act(self, view):
        return view.legal_actions[0]


class Highest:
    def act(self, view):
        return max([action for action in view.legal_actions if action != DRAW] or [DRAW])


class Hoarder:
    def act(self, view):
        return DRAW


def card(page, text):
    return page.locator(f".hand [data-card='{parse_action(text)}']")


def tap(page, text):
    card(page, text).click(position={"x": 14, "y": 20}, force=True)


@each_size
def test_skips_reverses_and_refusals_are_told_in_play_and_in_a_replay(visit, monkeypatch, viewport):
    rules = Rules.preset("action", players=3, hand_size=4, max_moves=53)
    deal_position(monkeypatch, "hands: AH 8C 4S 5S / 2H KC KD KS / JH 3H QC QD; top: 9H")
    with serving({"Normal": First, "Easy": Highest}, {3: rules}, offer={"players": 3}) as server:
        page = visit(server.url, viewport)
        page.get_by_label("Seat 3").select_option("Easy")
        game = game_at(server, deal(page))
        expect(page.locator(".moves-left")).to_have_count(0)
        tap(page, "4S")
        expect(page.locator("#toast")).to_contain_text("does not fit")
        expect(page.locator("#toast .chip")).to_have_text(["4", "9"])

        tap(page, "AH")  # then Easy skips Normal
        expect(page.locator(".news > span")).to_have_text(["A reversed play", "J skipped Normal"])
        expect(page.locator(".direction")).to_contain_text("Anticlockwise")
        expect(page.locator(".said").first).to_have_text("is skipped")
        expect(page.locator("#spoken")).to_contain_text(re.compile("Easy .*jack of hearts.*skips Normal"))
        page.reload()
        expect(page.locator(".log li").nth(1)).to_contain_text("which turns play anticlockwise")

        tap(page, "8C")
        press(page, "Hearts")  # then Easy plays the three, and Normal the two
        expect(page.locator(".log li").first).to_contain_text(re.compile("you .*draw of 2"))
        expect(page.locator(".news > span")).to_have_count(0)
        expect(page.locator(".moves-left")).to_have_text("47 moves left")
        tap(page, "5S")
        expect(page.locator("#toast")).to_have_text(f"{game.view(0).why_illegal('5S')}.")
        press(page, "Help")
        expect(page.locator(".rules li")).to_have_text(list(rules_in_words(rules)))

        page.goto(f"{server.url}/#replay")
        open_replay(page, game)
        for _ in range(2):
            press(page, "Step")
        expect(page.locator(".status")).to_contain_text("which skips")


@each_size
def test_a_preset_and_a_skill_are_offered_and_remembered(visit, viewport):
    offer = {"adjustable": ["Normal"], "can_play": {"Hard": lambda rules: rules.wild_rank == "8"}}
    with serving({"Normal": lambda skill=1: load("easy", seed=0)}, offer=offer) as server:
        page = visit(server.url, viewport)
        page.get_by_role("radio", name="6", exact=True).check()
        page.get_by_label("Seat 2").select_option("Hard")
        page.get_by_label("Seat 3").select_option("Easy")
        expect(page.get_by_label("Skill of bot 3")).to_be_hidden()
        page.get_by_label("Rules").select_option("Mau-mau")
        expect(page.locator(".hero p")).to_contain_text("play a jack")
        expect(page.get_by_label("Seat 2").locator("option")).to_have_text(["Easy", "Normal", "A friend"])
        page.get_by_label("Skill of bot 2").select_option("Skill 40%")
        page.get_by_label("One hand").check()
        for _ in range(2):
            assert game_at(server, deal(page)).rules == Rules.preset("mau-mau", players=5, target=None)
            expect(page.locator(".others .name")).to_have_text(["Normal 40%", "Easy", "Normal", "Normal 2"])
            expect(page.get_by_label("Coach", exact=True).locator("option")).to_have_count(2)
            page.goto(server.url)
        for control in (
            page.get_by_label("Table code"),
            *page.locator(".offer").all(),
            page.locator(".setup .wide"),
        ):
            expect(control).to_be_in_viewport(ratio=1)
    with serving(rules={2: Rules(target=30)}, port=server.port):  # other defaults are meant to be used
        page.reload()
        expect(page.get_by_label("Rules")).to_have_value("house rules")
        expect(page.get_by_label("Race to 30")).to_be_checked()


def test_the_page_says_when_normal_finishes_a_long_hand_for_a_second_hard(visit, monkeypatch):
    monkeypatch.setattr("eights_agents._analysis.reasons.LONG_HAND", 4)
    with serving(
        rules={3: Rules(players=3, max_moves=16)}, offer={"players": 3, "opponent": "Hard"}
    ) as server:
        page = deal(visit(server.url))
        while not hand_is_over(page):
            take_turn(page)
        expect(page.locator("#toast")).to_contain_text("Normal plays for Hard 2 until it ends")
        expect(page.locator(".plate:has(.tag)")).to_have_text(re.compile("Hard 2.*Normal plays"))
        expect(page.locator("dialog .hint")).to_have_text(
            re.compile(r"Played for Hard 2: \d+ moves? by Normal")
        )
        monkeypatch.setattr("eights_agents._analysis.reasons.LONG_HAND", 250)
        take_turn(page, lambda page: press(page, "Next hand"))
        expect(page.locator(".tag")).to_have_count(0)


@each_size
def test_the_coach_names_a_move_and_its_reason_and_reviews_the_hand(visit, monkeypatch, viewport):
    deal_position(monkeypatch, "hands: 8C 5H / 2S 2D; top: 9H")
    with serving(
        {"Normal": First, "Hard": Hoarder}, {2: Rules(hand_size=2, target=None, draw_two_rank="2")}
    ) as server:
        page = deal(visit(server.url, viewport))
        coach = page.locator(".coach")
        choose(page, "Coach", "Hard coach")
        expect(coach).to_contain_text("Draw, although you could play.")
        expect(page.locator(".advised")).to_have_text("Draw")
        choose(page, "Coach", "Coach")
        expect(coach).to_contain_text(re.compile(r"Play .+: it \w+"))
        expect(coach).to_be_in_viewport(ratio=1)
        expect(page.locator(".advised")).to_have_attribute("data-card", str(page.heard[-1]["move"]))
        page.reload()
        expect(page.locator(".hand .advised")).to_have_count(1)
        choose(page, "Coach", "No coach")
        expect(page.locator(".advised, .coach:visible")).to_have_count(0)

        take_turn(page, lambda page: tap(page, "8C"))
        take_turn(page, lambda page: press(page, "Spades"))
        while not hand_is_over(page):
            take_turn(page)
        page.get_by_role("dialog").get_by_role("button", name="Review my moves").click()
        expect(page.locator(".decisions li").first).to_contain_text(
            re.compile(r"Move \d+\. Better to .+It cost")
        )
        expect(page.locator(".decisions li")).to_have_count(len(page.heard[-1]["decisions"]))
        take_turn(page, lambda page: press(page, "Play again"))
