"""In Chromium: whose seat is whose, and what the page says when something is wrong."""

import json
import re
from contextlib import closing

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
from table_helpers import Relay, seed_deals, serving, wait_until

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


@pytest.fixture
def brief():
    """A server whose hands end at their first move."""
    with serving(rules={2: Rules(max_moves=1)}, absence=0) as running:
        yield running


@pytest.fixture
def relay(server):
    with closing(Relay(server)) as running:
        yield running


def heading(page):
    return page.locator("h1")


def test_a_lobby_offers_seats_by_name_waits_for_its_host_and_frees_a_seat(server, visit):
    ann = visit(server.url)
    ann.get_by_role("radio", name="3", exact=True).check()
    ann.get_by_label("Seat 3").select_option("A friend")
    link = invite(ann)
    bob = visit(link, beside=ann)
    expect(bob.get_by_label("Your name")).to_be_focused()
    expect(bob.locator(".offer")).to_contain_text("Open in another window")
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


@pytest.mark.parametrize("name", ["Early", "Late"], ids=["invitation open first", "signed in first"])
def test_a_player_beside_a_guest_host_takes_a_seat_of_their_own_and_replays_from_it(brief, visit, name):
    server = brief
    host = visit(server.url)
    link = invite(host, "Guest", race=False)
    if name == "Early":
        page = visit(link, beside=host)
        page.get_by_label("Your name").wait_for()
    signing = visit(f"{server.url}/#player", beside=host)
    sign_in(signing, name, "1234", new=True)
    expect(heading(signing)).to_have_text(name)
    if name == "Late":
        page = visit(link, beside=host)
    expect(page.locator("main")).to_contain_text(f"You are signed in as {name}")
    expect(page.locator(":focus")).to_have_text("Take a seat")
    page.keyboard.press("Enter")
    expect(host.locator(".roster bdi")).to_have_text(["Guest", name])
    press(host, "Start")
    page.wait_for_selector(".board")
    take_turn((host, page)[game_at(server, host).current])

    phone = visit(f"{server.url}/#player", PHONE)
    sign_in(phone, name, "1234")
    expect(phone.locator(".offer bdi")).to_have_text(name)
    phone.get_by_role("link", name="Replay").click()
    expect(phone.get_by_label("Watch from")).to_have_value("1")
    phone.get_by_role("link", name="Home").click()
    expect(heading(phone)).to_have_text("Crazy Eights")


def test_a_device_that_comes_back_by_itself_leaves_the_seat_where_it_is(server, relay, visit):
    first = visit(f"{relay.url}/#player")
    sign_in(first, "Roamer", "1234", new=True)
    first.get_by_role("link", name="New table").click()
    code = deal(first).url.partition("#")[2]
    relay.down = True
    second = visit(f"{server.url}/#{code}", PHONE)
    second.get_by_role("link", name="Sign in").click()
    sign_in(second, "Roamer", "1234")
    second.locator(".offer").click()
    assert not hand_is_over(second)
    relay.down = False
    for _ in range(2):
        expect(heading(first)).to_contain_text("another window")
        first.reload()
    take_turn(second)
    press(first, "Play here instead")
    expect(heading(second)).to_contain_text("another window")

    key = server.post("player/sign-in", name="Roamer", pin="1234").json()["key"]
    server.post("player/pin", key=key, pin="1234", new_pin="5678")
    first.wait_for_selector(".status.yours")
    first.keyboard.press("d")
    expect(heading(first)).to_contain_text("signed out")
    first.get_by_role("link", name="Sign in").click()
    sign_in(first, "Roamer", "5678")
    first.locator(".offer").click()
    take_turn(first)


def test_a_request_whose_answer_is_lost_can_be_repeated(server, relay, visit):
    def lose(page, answer, ask):
        relay.lose = answer
        ask()
        expect(page.locator(".fault")).to_contain_text("cannot be reached")

    before = set(server.registry.tables)
    host = visit(f"{relay.url}/#player")
    lose(host, b'"name":"Unlucky"', lambda: sign_in(host, "Unlucky", "1234", new=True))
    press(host, "Make this player")
    expect(heading(host)).to_have_text("Unlucky")
    host.get_by_role("link", name="New table").click()
    host.get_by_label("Seat 2").select_option("A friend")
    lose(host, b'"seated"', lambda: press(host, "Deal"))
    press(host, "Deal")
    link = host.get_by_label("Invite link").input_value()
    assert len(set(server.registry.tables) - before) == 1

    guest = visit(link)
    for again in (lambda: press(guest, "Take a seat"), guest.reload):
        expect(heading(guest)).to_have_text("You are invited")
        guest.get_by_label("Your name").fill("Bob")
        lose(guest, b'"seated"', lambda: press(guest, "Take a seat"))
        again()
        expect(guest.locator(".roster bdi")).to_have_text(["Unlucky", "Bob"])
        press(guest, "Leave")
        expect(heading(guest)).to_have_text("Crazy Eights")
        guest.goto(link)


def test_leave_pressed_offline_takes_effect_once_the_server_answers(server, relay, visit):
    page = deal(visit(relay.url, PHONE))
    code = page.url.partition("#table=")[2]
    page.get_by_role("link", name="Home").click()  # which keeps the seat
    page.locator(".offer").click()
    assert not hand_is_over(page)
    relay.down = True
    press(page, "Leave")
    press(page, "Leave the table")
    expect(heading(page)).to_contain_text("will be given up")
    relay.down = False
    later = visit(relay.url, beside=page)
    page.close()
    expect(heading(later)).to_have_text("Crazy Eights")
    expect(later.locator(".offer")).to_have_count(0)
    wait_until(lambda: code not in server.registry.tables)


def test_a_table_that_has_been_left_goes_from_the_screen_however_slow_the_server(server, visit):
    page = deal(visit(server.url))
    page.route("**/api/leave", lambda route: None)
    press(page, "Leave")
    press(page, "Leave the table")
    expect(page.locator("main")).to_have_text("One moment…")
    expect(page.get_by_role("button")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")


def test_the_sheet_credits_who_played_and_a_race_in_progress_has_no_winner(server, visit, tmp_path):
    friend = server.create(None)
    page = take_seat(visit(f"{server.url}/#table={friend.code}"))
    friend.send({"type": "start"})
    page.wait_for_selector(".board")
    page.goto(server.url)
    friend.until(lambda state: state["phase"] == "play")
    friend.finish_hand()
    server.leave(friend)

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
    expect(page.get_by_label("Watch from")).to_have_value("1")  # although a stand-in is added to the name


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
        file = {"name": "file.jsonl", "mimeType": "text/plain", "buffer": text}
        page.get_by_label("Record file").set_input_files(file)

    page, line = visit(f"{server.url}/#replay"), records.Record.from_game(Game(Rules(), 1)).to_text()
    choose(page.screenshot())
    expect(page.locator("main")).not_to_contain_text("Match")
    expect(page.locator(".fault")).to_have_text("That file is not a record of Crazy Eights.")
    match = json.loads(line) | {"players": ["{", '"}']}
    for pretty in (json.dumps(match, indent=2) * 2, json.dumps([match] * 2, indent=0)):
        choose(pretty.replace("\n", "\r\n").encode())
        expect(page.locator("#tools .inline")).to_contain_text("of 2")
        press(page, "Open…")
    choose(f"{line[:150]}\n{line}".encode())
    expect(page.locator(".fault")).to_contain_text("Match 1 cannot be replayed")
    page.context.set_offline(True)
    page.get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".fault")).to_contain_text("The server cannot be reached")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.locator(".log li")).to_have_count(1)
