"""Turns the flags of `eights serve` into a running server."""

import asyncio
import ipaddress
import socket
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
import websockets  # noqa: F401  (uvicorn would start without it, and then refuse every table)
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.h11_impl import H11Protocol

from eights_agents import load
from eights_agents._analysis import advise
from eights_agents._loading import Spec, command_words, is_language_model, parse_spec
from eights_agents._policy import PolicyAgent
from eights_app._flags import RuleFlags
from eights_app._table.catalog import BUILT_IN, NORMAL, USUAL_SIZES, Catalog
from eights_app._table.guard import is_loopback, name_in
from eights_app._table.limits import MAX_NAME, Limits
from eights_app._table.players import Accounts
from eights_app._table.server import make_app
from eights_app._table.store import FILE_NAME, Store, claimed
from eights_env import Game, Rules, View
from eights_env._agent import Player
from eights_env._support import InputError, printable, quoted, whole_number

_FILES_WANTED = 4096  # for connections, the store, and the pipes of bots that are programs


def rules_by_size(flags: RuleFlags) -> tuple[dict[int, Rules], int]:
    """Return the default rules at each table size that they can be dealt to, and the default size."""
    usual = flags.chosen()
    others = [each for each in flags.settings or () if "players" not in RuleFlags(settings=[each]).changes()]
    by_size = {usual.players: usual}
    for size in USUAL_SIZES:
        with suppress(InputError):
            by_size[size] = RuleFlags(flags.rules, size, others).chosen()
    return by_size, usual.players


def make_catalog(
    agents: Sequence[str], rules: Mapping[int, Rules], players: int, allow_pickle: bool
) -> Catalog:
    """Load every agent once, so that a bad one is reported now and no table waits for a compiler."""
    makers, chosen = dict(BUILT_IN), []
    samples = {name: Player(make(), name) for name, make in makers.items()}
    adjustable = [name for name, sample in samples.items() if isinstance(sample.agent, PolicyAgent)]
    locks, by_owner = {}, defaultdict[object, threading.Lock](threading.Lock)
    _warm_up(samples.values())
    for spec in dict.fromkeys(parse_spec(agent, allow_pickle) for agent in agents):
        name = stem = _label(spec)
        if not (spec.kind == "built-in" and name in BUILT_IN and not spec.arguments):
            copies = 1
            while name in makers:
                name = f"{stem} {(copies := copies + 1)}"
            makers[name] = partial(load, spec.text, allow_pickle=allow_pickle)
            sample = samples[name] = Player(makers[name](), spec.text)
            sample.close()
            if spec.kind in ("built-in", "weights") and "skill" not in spec.arguments:
                adjustable += [name] * isinstance(sample.agent, PolicyAgent)
            # Instances of a Python bot that declares nothing may share a memory, so they must take turns.
            if spec.kind != "command" and sample.declared.per_seat and not sample.declared.side_by_side:
                locks[name] = by_owner[getattr(sample.agent, "memory_owner", type(sample.agent))]
        samples[name].check(rules[players])
        chosen.append(name)
    can_play = {name: sample.can_play for name, sample in samples.items()}
    models = [name for name, sample in samples.items() if is_language_model(sample.agent)]
    return Catalog(
        makers, rules, players, chosen[0] if chosen else NORMAL, adjustable, can_play, locks, models
    )


def _warm_up(bots: Collection[Player]) -> None:
    """Compile what tables need by playing a whole hand: forced moves skip the network, and scoring comes last."""
    game = Game(Rules(target=None, max_moves=30), seed=0)
    while not game.done:
        actions = [bot.move(game.view()) for bot in bots]
        game.step(actions[0])
    advise(View.from_text("hand: 9H 4C; others: 3; top: 9C"))  # the coach's playouts


def _label(spec: Spec) -> str:
    """Return a short name that shows nobody the server's folders or a command's arguments."""
    if is_language_model(spec):
        return printable(str(spec.arguments.get("model")).rpartition("/")[2])[:MAX_NAME].strip() or "Bot"
    if spec.kind in ("built-in", "plug-in"):
        label = spec.target.capitalize()
    elif spec.kind == "command":
        program, *arguments = command_words(spec.target)
        label = Path(next((word for word in arguments if Path(word).is_file()), program)).stem
    else:
        path = Path(spec.target)
        label = spec.attribute or (path.parent.name if path.stem == "policy" else path.stem)
    numbers = [f"{value:g}" for value in spec.arguments.values() if isinstance(value, int | float)]
    label = " ".join([label, *numbers])
    return "".join(filter(str.isprintable, label))[:MAX_NAME].strip() or "Bot"


def host_names(host: str, allowed: Sequence[str]) -> list[str]:
    """Return the names, besides loopback's, to which the server answers."""
    for name in allowed:
        if not name_in(name.strip()):
            raise InputError(f"--allow-host takes a name such as cards.example.org, not {quoted(name)}")
    names = [host, *(name_in(name.strip()) for name in allowed)]
    return names if is_loopback(host) else [*names, socket.gethostname(), f"{socket.gethostname()}.local"]


def proxy_networks(addresses: Sequence[str]) -> list[str]:
    try:
        networks = [ipaddress.ip_network(address.strip(), strict=False) for address in addresses]
    except ValueError as error:
        raise InputError(f"--trust-proxy takes an address such as 127.0.0.1 or 10.0.0.0/8: {error}") from None
    # A server on `::` sees IPv4 visitors under IPv6 addresses.
    mapped = [
        f"::ffff:{each.network_address}/{96 + each.prefixlen}" for each in networks if each.version == 4
    ]
    return [*map(str, networks), *mapped]


def listen_on(host: str, port: int) -> socket.socket:
    """Bind a socket. Call this before anything slow, so that a port in use is reported at once."""
    address = host.strip() or "127.0.0.1", whole_number("--port", port, 0, 65535)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = family == socket.AF_INET6 and socket.has_dualstack_ipv6()  # so that `::` admits IPv4 too
        listener = socket.create_server(address, family=family, dualstack_ipv6=both)
    except (TypeError, ValueError):  # how sockets refuse a name that they cannot encode
        raise InputError(f"--host takes a name or an address, not {quoted(host)}") from None
    except OSError as error:
        cause = str(error.strerror or error).partition(" (while attempting")[0]
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None
    # Connections inherit this. Without it, the second of two quick messages can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _affordable_limits() -> Limits:
    """Raise the soft limit on open files, and return limits that fit within it."""
    if sys.platform == "win32":  # where sockets do not count as files
        return Limits()
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return Limits(connections=min(Limits.connections, files // 2))


def make_server(app: FastAPI, limits: Limits, proxies: Sequence[str] = ()) -> uvicorn.Server:
    margin = max(16, limits.connections // 8)  # connections over the limit, which are told that it is full

    class Protocol(H11Protocol):
        """Uvicorn would accept connections until the files ran out, and wait for their requests for ever."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            crowded = len(self.connections) > limits.connections + margin
            self.loop.call_later(0 if crowded else limits.first_message, self.expire, crowded)
            self.loop.call_later(limits.http_connection, self.expire, True)

        def expire(self, even_if_used: bool) -> None:
            if self not in self.connections:  # it has closed, or become a WebSocket
                return
            if self.cycle is None or (even_if_used and self.cycle.more_body):
                self.transport.close()
            elif even_if_used:
                self.shutdown()

    config = uvicorn.Config(
        app,
        http=Protocol,
        backlog=margin,
        log_level="warning",
        server_header=False,
        proxy_headers=bool(proxies),  # anyone else could claim any address
        forwarded_allow_ips=list(proxies),
        limit_concurrency=limits.connections,
        ws_max_size=limits.message_bytes,
        ws_ping_interval=5,
        ws_ping_timeout=10,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


def run(
    listener: socket.socket, catalog: Catalog, names: Sequence[str], proxies: Sequence[str], store: Store
) -> None:
    address, port = listener.getsockname()[:2]
    shared, limits = not is_loopback(address), _affordable_limits()
    app = make_app(catalog, limits, names, any_address=shared, store=store)
    shown = socket.gethostname() if address in ("0.0.0.0", "::") else address
    shown = f"[{shown}]" if ":" in shown else shown
    warning = "\nAnyone who can reach this computer, by name or address, can open a table." if shared else ""
    print(f"The table is at http://{shown}:{port}/ (Ctrl-C stops it){warning}")
    print(f"Tables and players are kept in {printable(str(store.file))}", flush=True)
    if limits != Limits():
        print(f"The limit on open files (ulimit -n) allows only {limits.connections} connections", flush=True)
    # The bots' products are small, so more threads would only compete with the tables.
    with suppress(KeyboardInterrupt), threadpool_limits(1):
        make_server(app, limits, proxies).run([listener])


def reset_pin(folder: Path, name: str) -> str:
    """Give a player a new PIN, and return the line to print. It works beside a running server."""
    if not (folder / FILE_NAME).is_file():
        raise InputError(f"there are no players in {folder}: give the server's folder with --data")
    with claimed(folder, beside_server=True) as store:
        return Accounts(store, Limits()).reset_pin(printable(name))
