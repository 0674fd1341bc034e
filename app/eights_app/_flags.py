"""The flags that several commands share. A parameter whose type is a dataclass stands for all its fields."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from eights_env import Rules

AGENT = "A name from `eights agents`, a weights file, FILE.py:Class, module:Class, FILE.zip or cmd:PROGRAM."


def flag(name: str, metavar: str | None, text: str) -> Any:
    """Return a Typer option with `text` as its help."""
    return typer.Option(name, metavar=metavar, help=text)


RulesFlag = Annotated[
    str | None, flag("--rules", "PRESET|FILE", "A preset (see `eights rules`), or a TOML or JSON file.")
]
PlayersFlag = Annotated[int | None, flag("--players", "N", "Seats at the table, 2-8.")]
SetFlag = Annotated[
    list[str] | None, flag("--set", "FIELD=VALUE", "Change one rule, as in target=none. Repeatable.")
]
AllowPickle = Annotated[bool, flag("--allow-pickle", None, "Load .zip models, which can run any code.")]
WorkersFlag = Annotated[int, flag("--workers", "N", "Processes that play; 0 is one for each core.")]
MoveTimeout = Annotated[
    float, flag("--move-timeout", "SECONDS", "An outside bot that takes longer forfeits.")
]
ShowOutput = Annotated[bool, flag("--show-output", None, "Show what bots print, on standard error.")]
JsonFlag = Annotated[Path | None, flag("--json", "FILE", "Write the whole result; - is standard output.")]
ReportFlag = Annotated[Path | None, flag("--report", "FILE", "Write an HTML page.")]
OverwriteFlag = Annotated[bool, flag("--overwrite", None, "Replace files that exist.")]


@dataclass(frozen=True)
class RuleFlags:
    """`--rules`, `--players` and `--set`, and the rules that they choose."""

    rules: RulesFlag = None
    players: PlayersFlag = None
    settings: SetFlag = None

    @property
    def given(self) -> bool:
        return self.rules is not None or self.players is not None or bool(self.settings)

    def changes(self) -> dict[str, Any]:
        """Return the rule fields that `--players` and `--set` change."""
        from eights_env._support import InputError, from_text, plain_key, quoted

        fields: dict[str, Any] = {}
        for setting in self.settings or ():
            name, equals, value = setting.partition("=")
            if not equals:
                raise InputError(f"--set takes FIELD=VALUE, as in target=none, not {quoted(setting)}")
            fields[plain_key(name)] = from_text(value)
        if self.players is not None and fields.setdefault("players", self.players) != self.players:
            raise InputError(f"--players {self.players} and --set players={fields['players']} disagree")
        return fields

    def chosen(self, default: str = "classic") -> "Rules":
        """Return the rules. Without `--rules`, they start from the preset `default`."""
        from eights_env import Rules
        from eights_env._rules import PRESETS

        name, fields = default if self.rules is None else self.rules, self.changes()
        is_file = name.strip().lower() not in PRESETS and (Path(name).is_file() or Path(name).suffix)
        return Rules.from_file(name, **fields) if is_file else Rules.preset(name, **fields)

    def if_chosen(self) -> "Rules | None":
        """Return the rules, or None if none of the three flags was given."""
        return self.chosen() if self.given else None

    def seating(self, opponents: int) -> "Rules":
        """Return the rules, with seats for one player and the opponents unless the flags fix the number."""
        chosen = self.chosen()
        if chosen.players == 2 and "players" not in self.changes():
            return replace(self, players=opponents + 1).chosen()
        return chosen

    def table_for(self, who: str, opponents: list[str]) -> tuple["Rules", list[str]]:
        """Return the rules at which `who` plays the opponents, and the opponents repeated to fill the table."""
        from eights_env import InputError

        count, rules = len(opponents), self.seating(len(opponents))
        if count >= rules.players:
            raise InputError(f"{who} and {count} opponents do not fit at a table for {rules.players} players")
        return rules, [opponents[seat % count] for seat in range(rules.players - 1)]


@dataclass(frozen=True)
class ArenaFlags(RuleFlags):
    """The flags of every command that runs the arena."""

    seed: Annotated[int | None, flag("--seed", "S", "Fixes every game. A random one is reported.")] = None
    workers: WorkersFlag = 1
    ray: Annotated[str | None, flag("--ray", "ADDRESS", "Play on Ray: HOST:PORT, auto, or local.")] = None
    names: Annotated[list[str] | None, flag("--name", "TEXT", "An agent's name; once for each.")] = None
    move_timeout: MoveTimeout = 10.0
    allow_pickle: AllowPickle = False
    show_output: ShowOutput = False
    json: JsonFlag = None
    csv: Annotated[Path | None, flag("--csv", "FILE", "Write each agent's row; - is standard output.")] = None
    report: ReportFlag = None
    record: Annotated[Path | None, flag("--record", "FILE", "Write every match, for `eights replay`.")] = None
    out: Annotated[Path | None, flag("--out", "DIR", "Keep progress here, to resume or to add games.")] = None
    overwrite: Annotated[bool, flag("--overwrite", None, "Replace files, or another run in --out.")] = False
