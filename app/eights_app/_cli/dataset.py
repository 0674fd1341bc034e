"""`eights dataset`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import AGENT, AllowPickle, OverwriteFlag, RuleFlags, flag


def dataset(
    out: Annotated[Path, flag("--out", "FILE", "The Parquet file to write.")],
    agents: Annotated[list[str] | None, typer.Argument(metavar="AGENT", help=AGENT)] = None,
    decisions: Annotated[
        int | None, flag("--decisions", "N", "Play whole matches up to this many rows; 100,000 by default.")
    ] = None,
    source: Annotated[Path | None, flag("--records", "FILE", "Convert these matches, and play none.")] = None,
    *,
    rule_flags: RuleFlags,
    seed: Annotated[int | None, flag("--seed", "S", "Fixes every match. The file's metadata has it.")] = None,
    reward: Annotated[str, flag("--reward", "KIND", "win or points.")] = "win",
    hidden_cards: Annotated[
        bool, flag("--hidden-cards", None, "Add a column with all seats' hands.")
    ] = False,
    move_timeout: Annotated[float, flag("--move-timeout", "SECONDS", "The limit for an outside bot.")] = 10.0,
    allow_pickle: AllowPickle = False,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write agents' decisions as a table, to learn from.

    Example: eights dataset normal hard --decisions 100000 --out games.parquet
    """
    from eights_agents.dataset import from_records, write
    from eights_app._arena_progress import showing_progress
    from eights_env import InputError, records

    if str(out) == "-" or out.suffix.lower() in (".csv", ".json", ".jsonl", ".npz"):
        raise InputError(f"a dataset is a Parquet file, so give --out a name like games.parquet, not {out}")
    options: dict[str, Any] = {"reward": reward, "hidden_cards": hidden_cards, "overwrite": overwrite}
    if source:
        if agents or decisions is not None or rule_flags.given or seed is not None:
            raise InputError(
                "--records converts matches as they were played: give no agent, rules, size or seed"
            )
        if out.exists() and source.exists() and out.samefile(source):
            raise InputError(f"--out would replace the records in {source}")
        rows = from_records(out, records.read(source), **options)
    elif agents:
        options |= {"move_timeout": move_timeout, "allow_pickle": allow_pickle}
        chosen, wanted = rule_flags.chosen(), 100_000 if decisions is None else decisions
        with showing_progress(True, "rows") as progress:
            rows = write(out, agents, wanted, chosen, seed, progress=progress, **options)
    else:
        raise InputError("name an agent or --records, as in: eights dataset normal hard --out games.parquet")
    print(f"Wrote {rows:,} decisions to {out}")
