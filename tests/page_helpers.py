"""Using the table's page as a person does."""

from eights_env.records import Record

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 667}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def choose(page, menu, option):
    """With the pointer, which leaves the menu focused."""
    page.get_by_label(menu, exact=True).focus()
    page.get_by_label(menu, exact=True).select_option(label=option)


def open_replay(page, *games):
    text = "".join(Record.from_game(game).to_text() for game in games)
    file = {"name": "file.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("Record file").set_input_files(file)
    page.wait_for_selector(".replay")
    return page


def deal(page):
    press(page, "Deal")
    page.wait_for_selector(".status.yours")
    return page


def game_at(server, page):
    return server.registry.tables[page.url.partition("#table=")[2]].match.game


def cards_shown(page, selector=".hand .card"):
    return sorted(page.locator(selector).evaluate_all("nodes => nodes.map((node) => +node.dataset.card)"))


def click_a_move(page):
    choice = page.locator(".actions [aria-disabled=false]")
    playable = page.locator(".hand .playable")
    (playable if playable.count() else choice).first.click(position={"x": 14, "y": 20})


def take_turn(page, move=click_a_move):
    board = page.locator(".board")
    turn = board.get_attribute("data-turn")
    move(page)
    page.wait_for_selector(f".board:not([data-turn='{turn}'])")


def hand_is_over(page):
    page.wait_for_selector(".status.yours")
    return page.locator("[data-action=next]").count() > 0


def invite(page, name="Ann", race=True):
    """Open a table for two people, and return its link."""
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Seat 2").select_option("A friend")
    if not race:
        page.get_by_label("One hand").check()
    press(page, "Deal")
    return page.get_by_label("Invite link").input_value()


def take_seat(page, name="Bob"):
    page.get_by_label("Your name").fill(name)
    press(page, "Take a seat")
    page.wait_for_selector(".roster li")
    return page


def sign_in(page, name, pin, new=False):
    page.get_by_label("New here" if new else "Returning").check()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("PIN or password").fill(pin)
    press(page, "Make this player" if new else "Sign in")
