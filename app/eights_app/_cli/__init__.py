"""The `eights` command. Its modules import heavy things only inside their commands, so that help is quick."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import wraps
from typing import Annotated, Any, NoReturn, get_args

import typer
from typer.core import TyperCommand, TyperGroup

from eights_app._cli import (
    arena,
    benchmark,
    dataset,
    export,
    hint,
    league,
    listing,
    openenv,
    play,
    replay,
    review,
    serve,
    solve,
    train,
)
from eights_app._cli._examples import missing_part

BAD_INPUT = 2
INTERRUPTED = 130

# Typer exports only this subclass of it, and its releases keep it in different modules.
_UsageError: Any = typer.BadParameter.__base__

# In the order of the help: train, measure, compare, play, look up.
_COMMANDS: tuple[Callable[..., None], ...] = (
    train.train,
    train.exploit,
    solve.solve,
    benchmark.benchmark,
    dataset.dataset,
    arena.arena,
    arena.compare,
    league.league,
    league.check,
    review.review,
    play.play,
    serve.serve,
    openenv.openenv,
    hint.hint,
    replay.replay,
    export.export,
    listing.agents,
    listing.rules,
)

# The extra that brings each optional package.
_EXTRAS = {
    **dict.fromkeys(("torch", "stable_baselines3", "sb3_contrib", "tensorboard"), "train"),
    **dict.fromkeys(("argon2", "fastapi", "platformdirs", "starlette", "uvicorn", "websockets"), "table"),
    **dict.fromkeys(("pyspiel", "open_spiel"), "openspiel"),
    "pyarrow": "data",
    "onnx": "export",
    "ray": "ray",
    "openai": "llm",
    "openenv": "openenv",
}


@contextmanager
def _usage_errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except _UsageError as error:
        cause = error.format_message().removesuffix(".")
        _fail(f"{cause[:1].lower()}{cause[1:]}")


class _Group(TyperGroup):
    """Reports a mistyped command, flag or value in one line, like any other bad input."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args:  # Typer shows the help by raising a usage error
            return super().parse_args(ctx, args)
        with _usage_errors_in_one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _usage_errors_in_one_line():
            return super().invoke(ctx)


class _Command(TyperCommand):
    """Looks at every whole number before Typer does, to say what to write in place of --games 1.000.

    A flag whose metavar ends in `...` takes all the words up to the next flag.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for option in self.params:
            if option.opts[0].startswith("--") and (option.metavar or "").endswith("..."):
                args = _repeating(option.opts[0], args)
        given, _, _ = self.make_parser(ctx).parse_args(list(args))
        parameters = inspect.signature(self.callback).parameters if self.callback else {}
        for option in self.params:
            name = option.name or ""
            if name in given and _is_whole(parameters[name].annotation):
                from eights_env._support import refuse_ambiguous

                refuse_ambiguous(option.opts[0], given[name])
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            from eights_env._support import InputError, quoted

            if error.param is None:
                raise
            flag = error.param.opts[0] if error.param.opts[0].startswith("-") else error.param.metavar
            if not error.message:  # only a missing value comes without one
                raise missing_part(flag, self.callback) from None
            cause = error.message[:1].lower() + error.message[1:]
            raise InputError(
                f"{flag} cannot be {quoted(given.get(error.param.name or ''))}: {cause}"
            ) from None


def _repeating(flag: str, words: list[str]) -> list[str]:
    """Return the words with `flag` repeated before each of its values, since Typer gives a flag only one."""
    spread, in_list = list[str](), False
    for word in words:
        if word.startswith("-"):
            in_list = word.partition("=")[0] == flag
        elif in_list and spread[-1] != flag:
            spread.append(flag)
        spread.append(word)
    return spread


def _is_whole(annotation: object) -> bool:
    return annotation is int or any(map(_is_whole, get_args(annotation)))


def _with_flags_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass among a command's parameters with its fields, since Typer reads signatures.

    A parameter of the command's own takes the place of the field of its name.
    """
    own = inspect.signature(command).parameters
    groups, spread = dict[str, list[str]](), list[inspect.Parameter]()
    for name, parameter in own.items():
        fields = [parameter]
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            fields = [each for each in inspect.signature(group).parameters.values() if each.name not in own]
            groups[name] = [each.name for each in fields]
        spread += (each.replace(kind=each.KEYWORD_ONLY) for each in fields)

    @wraps(command)
    def call(**given: Any) -> None:
        for name, fields in groups.items():
            given[name] = own[name].annotation(**{field: given.pop(field) for field in fields})
        command(**given)

    vars(call)["__signature__"] = inspect.Signature(spread)
    return call


def _show_version(asked: bool) -> None:
    if asked:
        from eights_env import __version__

        print(f"eights-env {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, compare and play Crazy Eights bots."""


def build() -> typer.Typer:
    """Return the application, with every command."""
    app = typer.Typer(
        cls=_Group,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    for command in _COMMANDS:
        app.command(cls=_Command)(_with_flags_spread(command))
    return app


def _fail(message: str) -> NoReturn:
    from eights_env._support import printable

    print(f"eights: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)


def main() -> None:
    """Run a command. Bad input, an InputError or OSError, gets one line and status 2; a bug keeps its traceback."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a narrow encoding must not crash on a suit symbol or a name
            stream.reconfigure(errors="replace")
    try:
        build()(prog_name="eights")
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(f'this needs the {extra} extra: run pip install ".[{extra}]" in a clone of eights-env')
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        from eights_env import InputError

        if not isinstance(error, InputError):
            raise
        _fail(str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
