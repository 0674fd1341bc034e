"""`eights serve`"""

from typing import Annotated

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag


def serve(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="AGENT", help="More agents to offer beside Easy, Normal and Hard."),
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 lets in your network.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name to answer to, such as a proxy's. Repeatable."),
    ] = None,
    allow_pickle: AllowPickle = False,
    data: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Where tables and players are kept; by default, your data folder."),
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="A proxy whose X-Forwarded-For is believed. Repeatable."),
    ] = None,
    reset_pin: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print a new PIN for this player, and serve nothing.")
    ] = None,
) -> None:
    """Play in a browser, against bots and friends. The rules given are the defaults for new tables."""
    from eights_app._table import data_folder, launch

    if reset_pin is not None:
        print(data_folder.reset_pin(data, reset_pin))
        return
    by_size, usual_size = launch.rules_by_size(rules, players, settings)
    names = launch.host_names(host, allow_host or [])
    proxies = launch.proxy_networks(trust_proxy or [])
    with launch.listen_on(host, port) as listener, data_folder.store_for_server(data) as store:
        catalog = launch.make_catalog(agents or [], by_size, usual_size, allow_pickle)
        launch.run(listener, catalog, names, proxies, store)


COMMANDS = [serve]
