"""In Chromium: whose seat is whose, and what the page says when something is wrong."""

import re

import pytest
from page_helpers import (
    PHONE,
    cards_shown,
    deal,
    game_at,
    hand_is_over,
    invite,
    press,
    sign_in,
    take_seat,
    take_turn,
)
from playwright.sync_api import expect
from table_helpers import seed_deals, serving

from eights_env import Game, Rules, records

# While `silent`, the network carries nothing, and closes nothing.
UNRELIABLE_NETWORK = """window.WebSocket = class extends WebSocket {
    send(text) { window.silent || super.send(text); }
}"""


@pytest.fixture(autouse=True)
def _seeded(monkeypatch, cheap_hashes):
    seed_deals(monkeypatch, 34)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(data=tmp_path_factory.mktemp("table"), absence=0) as running:
        yield running


def heading(page):
    return page.get_by_role("heading", level=1)


def test_a_lobby_offers_seats_by_name_waits_for_its_host_and_frees_a_seat(server, visit):
    ann = visit(server.url)
    ann.get_by_role("radio", name="3", exact=True).check()
    ann.get_by_label("Seat 3").select_option("A friend")
    link = invite(ann)
    bob = visit(link, beside=ann)
    expect(bob.locator(".primary:visible")).to_have_text([re.compile("Return to your seat as Ann")])
    bob.get_by_text("Someone else?").click()
    take_seat(bob)

    ann.goto(server.url)
    expect(bob.locator("main")).to_contain_text("Waiting for Ann, who hosts")
    expect(bob.locator(".roster small").first).to_have_text("host, offline")
    expect(bob.get_by_role("button", name=re.compile("Start|Free"))).to_have_count(0)
    expect(ann.locator(".offer bdi")).to_have_text(["Bob", "Ann"])
    ann.get_by_role("button", name="Return to your seat as Ann").click()
    expect(ann.locator(".roster small")).to_have_text(["host, you", "here"])

    press(ann, "Free Bob's seat")
    expect(bob.locator("main")).to_contain_text("freed your seat")
    expect(ann.locator(".roster .free")).to_have_count(2)
    press(ann, "Leave")
    expect(ann.get_by_role("button", name="Deal")).to_be_visible()
    for address in (link, f"{server.url}/#table=hello"):
        bob.goto(address)
        bob.reload()
        expect(heading(bob)).to_have_text("No such table")


def test_a_player_finds_their_seat_and_their_match_on_another_device(server, visit):
    laptop = visit(server.url)
    laptop.get_by_label("Your name").fill("Ann")
    laptop.get_by_label("One hand").check()
    link, hand = deal(laptop).url, cards_shown(laptop)
    laptop.goto(f"{server.url}/#player")
    sign_in(laptop, "Ann", "1234", new=True)
    expect(laptop.locator(".offer")).to_have_count(1)

    phone = visit(link, PHONE)
    phone.get_by_role("link", name="Sign in").click()
    sign_in(phone, "ann", "0000")
    expect(phone.locator(".fault")).to_contain_text("do not match")
    sign_in(phone, "ann", "1234")
    phone.get_by_role("button", name="Return to your seat as Ann").click()
    assert not hand_is_over(phone)
    assert cards_shown(phone) == hand
    while not hand_is_over(phone):
        take_turn(phone)

    laptop.reload()
    laptop.get_by_role("link", name="Replay").click()
    laptop.wait_for_selector(".replay")
    laptop.keyboard.press("End")
    expect(laptop.locator(".status")).to_contain_text("wins the match")
    expect(laptop.locator("aside h1")).not_to_contain_text("unfinished")
    laptop.go_back()
    press(laptop, "Change PIN")
    laptop.get_by_label("Current PIN").fill("1234")
    laptop.get_by_label("New PIN").fill("5678")
    press(laptop, "Change it")
    expect(laptop.locator("#toast")).to_contain_text("is changed")
    press(laptop, "Sign out")
    expect(laptop.get_by_role("link", name="Sign in")).to_be_visible()
    laptop.goto(link)
    expect(heading(laptop)).to_contain_text("already started")


def test_the_sheet_credits_who_played_and_a_race_in_progress_has_no_winner(server, visit, tmp_path):
    friend = server.create(None)
    page = take_seat(visit(f"{server.url}/#table={friend.code}"))
    friend.send({"type": "start"})
    page.wait_for_selector(".board")
    page.goto(server.url)
    friend.until(lambda state: state["phase"] == "play")
    friend.finish_hand()
    friend.ask({"type": "leave"})

    page.get_by_role("button", name="Return to your seat as Bob").click()
    expect(page.locator("dialog #toast")).to_contain_text(re.compile(r"A bot made \d+ moves for you"))
    expect(page.locator("dialog thead bdi")).to_have_text(["Ann", "You"])
    expect(page.locator("dialog .hint")).to_have_text(re.compile(r"Played for Bob: \d+ moves by Normal"))
    assert not game_at(server, page).done
    with page.expect_download() as download:
        press(page, "Save record")
    download.value.save_as(tmp_path / "race.jsonl")
    page.goto(f"{server.url}/#replay")
    page.get_by_label("Record file").set_input_files(tmp_path / "race.jsonl")
    page.wait_for_selector(".replay")
    page.keyboard.press("End")
    expect(page.locator(".status")).to_contain_text("wins the hand")
    expect(page.locator("aside h1")).to_contain_text("unfinished")


def test_the_page_says_that_the_server_is_down_and_then_plays_on(visit, tmp_path):
    with serving(data=tmp_path) as server:
        page = deal(visit(server.url))
        take_turn(page)
        assert not hand_is_over(page)
        before = cards_shown(page), page.locator(".log").inner_text()
        press(page, "Help")
    expect(page.locator("dialog .banner")).to_contain_text("cannot be reached")
    page.keyboard.press("Escape")
    expect(page.locator("body > #alerts .banner")).to_be_visible()
    with serving(data=tmp_path, port=server.port):
        expect(page.locator(".banner")).to_have_count(0)
        assert (cards_shown(page), page.locator(".log").inner_text()) == before
        take_turn(page)


def test_a_silent_connection_is_noticed_within_ten_seconds(server, visit):
    def before(page):
        page.clock.install(time=0)
        page.clock.pause_at(1000)
        page.add_init_script(UNRELIABLE_NETWORK)

    page = visit(server.url, before=before, stretch=False)
    invite(page)
    page.evaluate("silent = true")
    page.clock.run_for(9100)
    expect(page.locator(".banner")).to_contain_text("Reconnecting")
    page.evaluate("silent = false")
    page.clock.run_for(500)
    expect(page.locator(".banner")).to_have_count(0)


def test_a_replay_says_in_plain_words_what_is_wrong_and_keeps_the_file(server, visit):
    def choose(text):
        file = {"name": "file.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_label("Record file").set_input_files(file)

    page, line = visit(f"{server.url}/#replay"), records.Record.from_game(Game(Rules(), 1)).to_text()
    choose("Dear diary")
    expect(page.locator(".fault")).to_contain_text("not a record")
    choose(f"{line[:150]}\n{line}")
    expect(page.locator(".fault")).to_contain_text("Match 1 cannot be replayed")
    page.context.set_offline(True)
    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".fault")).to_contain_text("The server cannot be reached")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.locator(".log li")).to_have_count(1)
