"""`eights serve`"""

from typing import Annotated

import typer

from eights_app._flags import AllowPickle, RuleFlags, flag


def serve(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="AGENT", help="More agents to offer beside Easy, Normal and Hard."),
    ] = None,
    *,
    rule_flags: RuleFlags,
    host: Annotated[
        str, flag("--host", "ADDRESS", "Where to listen; 0.0.0.0 lets in your network.")
    ] = "127.0.0.1",
    port: Annotated[int, flag("--port", "N", "0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        flag("--allow-host", "NAME", "Another name to answer to, such as a proxy's. Repeatable."),
    ] = None,
    allow_pickle: AllowPickle = False,
    data: Annotated[
        str | None, flag("--data", "DIR", "Where tables and players are kept; by default, your data folder.")
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        flag("--trust-proxy", "ADDRESS", "A proxy whose X-Forwarded-For is believed. Repeatable."),
    ] = None,
    reset_pin: Annotated[
        str | None, flag("--reset-pin", "NAME", "Print a new PIN for this player, and serve nothing.")
    ] = None,
) -> None:
    """Play in a browser, against bots and friends. The rules given are the defaults for new tables."""
    from eights_app._table import launch
    from eights_app._table.store import claimed, data_folder

    if reset_pin is not None:
        print(launch.reset_pin(data_folder(data), reset_pin))
        return
    by_size, usual_size = launch.rules_by_size(rule_flags)
    names = launch.host_names(host, allow_host or [])
    proxies = launch.proxy_networks(trust_proxy or [])
    with claimed(data_folder(data)) as store, launch.listen_on(host, port) as listening:
        catalog = launch.make_catalog(agents or [], by_size, usual_size, allow_pickle)
        launch.run(listening, catalog, names, proxies, store)
