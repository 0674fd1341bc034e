"""The command `eights openenv`."""

from typing import Annotated

import typer

from eights_app._flags import AllowPickle, RuleFlags


def openenv(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="AGENT", help="The opponents, repeated to fill the table. [default: easy]"),
    ] = None,
    *,
    rule_flags: RuleFlags,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Repeat the same series of deals.")] = None,
    reward: Annotated[str, typer.Option(metavar="KIND", help="win, or points after each hand.")] = "win",
    retries: Annotated[int, typer.Option(metavar="N", help="Refused replies allowed for each move.")] = 2,
    sessions: Annotated[int, typer.Option(metavar="N", help="The most episodes at once.")] = 256,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="0 picks a free one.")] = 8001,
    allow_pickle: AllowPickle = False,
) -> None:
    """Serve the game as text, for training models through OpenEnv."""
    import socket

    from eights_agents import load
    from eights_env._support import whole_number
    from eights_env.openenv import make_app

    import uvicorn  # isort: skip  (last, so that the extra named for a missing package is openenv)

    chosen, opponents = rule_flags.table_for("a model", agents or ["easy"])
    bots = [load(agent, allow_pickle=allow_pickle) for agent in opponents]
    app = make_app(chosen, bots, seed, reward=reward, retries=retries, sessions=sessions)
    address = host.strip() or "127.0.0.1", whole_number("--port", port, 0, 65535)
    with socket.create_server(address) as listener:
        print(f"OpenEnv is at http://{address[0]}:{listener.getsockname()[1]} (Ctrl-C stops it)", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
