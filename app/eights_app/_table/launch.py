"""From the command's flags to a running server."""

import ipaddress
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
import websockets  # noqa: F401  (uvicorn would start without it, and then refuse every table)
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from eights_agents import load
from eights_agents._analysis import advise
from eights_agents._loading import Spec, command_words, parse_spec
from eights_agents._policy import PolicyAgent
from eights_app._flags import changed_fields, chosen_rules
from eights_app._table.catalog import BUILT_IN, NORMAL, USUAL_SIZES, Catalog, Maker
from eights_app._table.guard import is_loopback, name_in
from eights_app._table.limits import MAX_NAME, Limits
from eights_app._table.server import make_app
from eights_app._table.shutdown import Interruptible, Server
from eights_app._table.store import Store
from eights_env import Game, Rules, View
from eights_env._agent import Player
from eights_env._support import InputError, printable, quoted, whole_number


def rules_by_size(
    rules: str | None, players: int | None, settings: list[str] | None
) -> tuple[dict[int, Rules], int]:
    """The default rules at each table size that they can be dealt to, and the default size."""
    usual = chosen_rules(rules, players, settings)
    others = [each for each in settings or () if "players" not in changed_fields(None, [each])]
    by_size = {usual.players: usual}
    for size in USUAL_SIZES:
        with suppress(InputError):
            by_size[size] = chosen_rules(rules, size, others)
    return by_size, usual.players


def make_catalog(
    agents: Sequence[str], rules: Mapping[int, Rules], players: int, allow_pickle: bool
) -> Catalog:
    """Load every agent once, so that a bad one is reported now and no table waits for a compiler."""
    makers, chosen = dict(BUILT_IN), []
    samples = {name: Player(make(), name) for name, make in makers.items()}
    fixed = set()  # those whose skill the command has set
    for spec in dict.fromkeys(parse_spec(agent, allow_pickle) for agent in agents):
        name = stem = _label(spec)
        if not (spec.kind == "built-in" and name in BUILT_IN and not spec.arguments):
            copies = 1
            while name in makers:
                name = f"{stem} {(copies := copies + 1)}"
            makers[name] = partial(load, spec.text, allow_pickle=allow_pickle)
            samples[name] = Player(makers[name](), spec.text)
            samples[name].close()
            if "skill" in spec.arguments or spec.kind not in ("built-in", "weights"):
                fixed.add(name)
        samples[name].check(rules[players])
        chosen.append(name)
    _warm_up(BUILT_IN)
    return Catalog(
        makers,
        rules,
        players,
        opponent=chosen[0] if chosen else NORMAL,
        adjustable=[
            name for name in makers if name not in fixed and isinstance(samples[name].agent, PolicyAgent)
        ],
        can_play={name: sample.can_play for name, sample in samples.items()},
    )


def _warm_up(makers: Mapping[str, Maker]) -> None:
    """A whole hand, since a bot skips its network for a forced move, and scoring is compiled apart."""
    game = Game(Rules(target=None, max_moves=30), seed=0)
    bots = [Player(make(), name, trusted=True) for name, make in makers.items()]
    while not game.done:
        actions = [bot.move(game.view()) for bot in bots]
        game.step(actions[0])
    advise(View.from_text("hand: 9H 4C; others: 3; top: 9C"))  # the coach's playouts


def _label(spec: Spec) -> str:
    """A short name that shows nobody the server's folders or a command's arguments."""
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
    for name in allowed:
        if not name_in(name.strip()):
            raise InputError(f"--allow-host takes a name such as cards.example.org, not {quoted(name)}")
    names = [host, *(name_in(name.strip()) for name in allowed)]
    return names if is_loopback(host) else [*names, socket.gethostname(), f"{socket.gethostname()}.local"]


def proxy_networks(addresses: Sequence[str]) -> list[str]:
    try:
        return [str(ipaddress.ip_network(address.strip(), strict=False)) for address in addresses]
    except ValueError as error:
        raise InputError(f"--trust-proxy takes an address such as 127.0.0.1 or 10.0.0.0/8: {error}") from None


def listen_on(host: str, port: int) -> socket.socket:
    """Bound before anything slow starts, so that a port in use is reported at once."""
    whole_number("--port", port, 0, 65535)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip() or "127.0.0.1", port), family=family)
    except (TypeError, ValueError):  # how sockets refuse a name that they cannot encode
        raise InputError(f"--host takes a name or an address, not {quoted(host)}") from None
    except OSError as error:
        cause = str(error.strerror or error).partition(" (while attempting")[0]
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None
    # Connections inherit this. Without it, the second of two quick messages can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: FastAPI, limits: Limits, proxies: Sequence[str] = ()) -> uvicorn.Server:
    config = uvicorn.Config(
        Interruptible(app),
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
    return Server(config)


def run(
    listener: socket.socket, catalog: Catalog, names: Sequence[str], proxies: Sequence[str], store: Store
) -> None:
    address, port = listener.getsockname()[:2]
    shared, limits = not is_loopback(address), Limits()
    app = make_app(catalog, limits, names, any_address=shared, store=store)
    shown = socket.gethostname() if address in ("0.0.0.0", "::") else address
    shown = f"[{shown}]" if ":" in shown else shown
    warning = "\nAnyone who can reach this computer, by name or address, can open a table." if shared else ""
    print(f"The table is at http://{shown}:{port}/ (Ctrl-C stops it){warning}")
    print(f"Tables and players are kept in {printable(str(store.file or 'memory only'))}", flush=True)
    # The bots' products are small, so more threads would only compete with the tables.
    with suppress(KeyboardInterrupt), threadpool_limits(1):
        make_server(app, limits, proxies).run([listener])
