"""Two browsers reach a real server by name, through a proxy. `make test-proxy` runs this in a network namespace."""

import asyncio
import socket
import subprocess
import threading
from contextlib import suppress
from ipaddress import ip_address, ip_network

import pytest
from page_helpers import PHONE, cards_shown, invite, press, sign_in, take_seat, take_turn
from playwright.sync_api import expect
from table_helpers import serving_command

from eights_app._table.launch import listen_on, proxy_networks

NAME, ADDRESS = "cards.test", "192.0.2.10"


class Proxy:
    """Passes on one request or WebSocket for each connection. While `silent`, it drops every byte."""

    port, silent = None, False

    async def serve(self, reader, writer):
        with suppress(OSError, EOFError):
            head = (await reader.readuntil(b"\r\n\r\n")).replace(b"keep-alive", b"close")
            try:
                answers, requests = await asyncio.open_connection("127.0.0.1", self.port)
            except OSError:
                writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 4\r\n\r\nDown")
            else:
                visitor = writer.get_extra_info("peername")[0]
                requests.write(head[:-2] + f"X-Forwarded-For: {visitor}\r\n\r\n".encode())
                await asyncio.gather(self._relay(reader, requests), self._relay(answers, writer))
        writer.close()

    async def _relay(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if not self.silent:
                    writer.write(data)
        if not self.silent:
            writer.close()


@pytest.fixture(scope="module")
def browser_flags():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with `make test-proxy`"
    subprocess.run(["ip", "address", "replace", f"{ADDRESS}/32", "dev", "lo"], check=True)
    return [f"--host-resolver-rules=MAP {NAME} {ADDRESS}", "--no-proxy-server"]


@pytest.fixture
def proxy(browser):
    proxy, listener = Proxy(), socket.create_server((ADDRESS, 80))

    async def run():
        await (await asyncio.start_server(proxy.serve, sock=listener)).serve_forever()

    threading.Thread(target=lambda: asyncio.run(run()), daemon=True).start()
    return proxy


def play(pages, moves):
    """Both pages are in step before each move, and after the last."""
    for _ in range(moves):
        mover, other = pages if pages[0].locator(".status.yours").count() else reversed(pages)
        take_turn(mover)
        expect(other.locator(".board")).to_have_attribute(
            "data-turn", mover.get_attribute(".board", "data-turn")
        )


def shown(pages):
    return [(cards_shown(page), page.locator(".log").inner_text()) for page in pages]


def test_a_server_on_every_ipv6_address_admits_ipv4_and_knows_its_proxy_there(browser_flags):
    with listen_on("::", 0) as listener, socket.create_connection(("127.0.0.1", listener.getsockname()[1])):
        connection, (visitor, *_) = listener.accept()
        connection.close()
    assert any(ip_address(visitor) in ip_network(each) for each in proxy_networks(["127.0.0.1"]))


def test_two_browsers_play_on_through_a_silent_network_and_a_killed_server(proxy, visit, tmp_path):
    flags = ["--data", tmp_path, "--allow-host", NAME, "--trust-proxy", "127.0.0.1", "--set", "hand_size=12"]
    with serving_command(*flags) as server:
        proxy.port = server.port
        ann = visit(f"http://{NAME}/", stretch=False)
        link = invite(ann)
        assert link.startswith(f"http://{NAME}/#table=")
        expect(ann.locator(".hint")).to_have_count(0)
        bob = take_seat(visit(link, PHONE, stretch=False))
        press(ann, "Start")
        pages = ann, bob
        for page in pages:
            page.wait_for_selector(".board")
        play(pages, 3)

        tab = visit(f"http://{NAME}/#player", beside=bob)
        expect(tab.locator(".warning")).to_contain_text("not encrypted")
        sign_in(tab, "Bob", "1234", new=True)
        expect(tab.locator(".offer")).to_have_count(1)
        tab.close()

        proxy.silent = True
        for page in pages:
            expect(page.locator(".banner")).to_be_visible(timeout=15_000)
        proxy.silent = False
        for page in pages:
            expect(page.locator(".banner")).to_have_count(0)
        play(pages, 3)
        before = shown(pages)
        server.process.kill()
        assert server.process.wait() == -9
        assert "Traceback" not in server.process.stderr.read()

    for page in pages:
        expect(page.locator(".banner")).to_contain_text("cannot be reached")
    with serving_command(*flags) as server:
        proxy.port = server.port
        for page in pages:
            expect(page.locator(".banner")).to_have_count(0)
        assert shown(pages) == before
        play(pages, 3)
        bob.reload()
        expect(bob.locator(".log li")).to_have_count(10)
