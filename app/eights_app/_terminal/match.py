"""A person's match against bots."""

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from eights_agents import load
from eights_agents._analysis import has_run_long
from eights_agents._loading import Spec, is_language_model
from eights_app._terminal import narration
from eights_app._terminal.advice import advice_lines
from eights_app._terminal.entries import actions_typed
from eights_app._terminal.screen import Screen
from eights_env import Event, Game, records
from eights_env._agent import BotFault, Player
from eights_env._rules import a_wild_card, rules_in_words
from eights_env._support import (
    InputError,
    as_path,
    cannot_write,
    counted,
    locked_file,
    quoted,
    warning_on_failure,
    write_file,
)
from eights_env.cards import SUIT_NAMES, SUITS

HUMAN = 0

_HELP = """Cards in [brackets] can be played. Type:
  9h, 10 S, Q♦, ace of clubs   play that card
  {example:<28} play {a_wild_card} and name its suit
  draw (d), pass (p)           draw a card or pay a penalty; end your turn
  call (c)                     call last card, where the rules ask for it
  hint                         a bot's moves here, and its chance of winning
  save FILE                    keep the match as a record
  quit                         leave"""


class TerminalMatch:
    """Runs a match in the terminal, with the person in seat 0. `specs` are the agents by seat, the coach first."""

    def __init__(
        self, game: Game, name: str, specs: Sequence[Spec], bots: Sequence[Player], pace: float
    ) -> None:
        self._game, self._bots = game, dict(enumerate(bots, 1))
        # In a hint's playouts the coach stands in for a language model, whose requests are slow and may cost money.
        self._specs = [specs[0] if is_language_model(spec) else spec for spec in specs]
        self._players = [name, *(bot.name for bot in bots)]
        self._names = narration.seat_names(self._players)
        self._screen = Screen()
        self._pace = pace if self._screen.interactive else 0.0
        self._unreported: list[Event] = []
        # Two Hard bots can stall a long hand, so Normal then moves for all but the first.
        hard = [seat for seat in self._bots if (specs[seat].kind, specs[seat].target) == ("built-in", "hard")]
        self._stood_in = {seat: list[int]() for seat in hard[1:]}  # the hand's number, for each such move
        self._normal = Player(load("normal", 0))
        self._file: Path | None = None
        self._lock = contextlib.ExitStack()

    def save(self, file: Path, overwrite: bool) -> None:
        """Write the record now, and keep it up to date from here on."""
        with contextlib.ExitStack() as lock:
            if file != self._file:
                lock.enter_context(locked_file(file))
            write_file(file, self._record_text(), overwrite)
            if file != self._file:
                self._lock.close()
                self._file, self._lock = file, lock.pop_all()

    def _record_text(self) -> str:
        names = list(self._players)
        for seat, moves in self._stood_in.items():
            names[seat] += f" ({counted(len(moves), 'move')} by normal)" if moves else ""
        return records.Record.from_game(self._game, names).to_text()

    def _autosave(self) -> None:
        if self._file:
            with warning_on_failure(self._file):
                self.save(self._file, overwrite=True)

    def run(self) -> None:
        """Play until the match ends or the person leaves."""
        game, screen = self._game, self._screen
        screen.say(narration.rules_line(game.rules), style="bold")
        screen.say("Type a card such as 9h, or draw, hint, help or quit.", "")
        screen.say(narration.deal_line(game, self._names))
        try:
            with contextlib.suppress(EOFError):
                while not game.done:
                    if game.current != HUMAN:
                        self._bot_move()
                    elif not self._human_move():
                        break
                else:
                    self._offer_to_save()
        finally:
            if not game.done:
                screen.say("You leave the table.")
            try:
                self._save_at_last()
            finally:
                self._lock.close()

    def _save_at_last(self) -> None:
        """Save on leaving. If that fails, ask for another file, and as a last resort print the record."""
        if self._file is None:
            return
        try:
            self.save(self._file, overwrite=True)
        except (OSError, InputError) as error:
            problem, self._file = cannot_write(self._file, error), None
            self._lock.close()
            with contextlib.suppress(EOFError):
                if self._screen.interactive:
                    self._screen.say(f"{problem}.", style="yellow")
                self._offer_to_save()
            if self._file is None:
                print(self._record_text(), end="")
                raise InputError(f"{problem}; the last line printed is the match's record") from None
        self._screen.say(f"Saved in {self._file}")

    def _bot_move(self) -> None:
        seat, view = self._game.current, self._game.view()
        bot = self._bots[seat]
        if seat in self._stood_in and has_run_long(view):
            if view.hand_number not in self._stood_in[seat]:
                note = f"Two hard bots could stall this long hand, so normal plays for {self._names[seat]}"
                self._screen.say(f"{note} until it ends.", style="yellow")
            self._stood_in[seat].append(view.hand_number)
            bot = self._normal
        try:
            action: int | None = bot.move(view)
        except BotFault as fault:
            self._screen.say(f"{self._names[seat]} {fault.message}.", style="yellow")
            action = None
        self._take(action)

    def _human_move(self) -> bool:
        """Ask for a move and make it. Return False if the person leaves."""
        view, screen = self._game.view(HUMAN), self._screen
        if screen.interactive:  # the terminal may be closed while it waits
            self._autosave()
        screen.table(view, self._names)
        while True:
            screen.say(f"You may choose: {', '.join(map(narration.action_label, view.legal_actions))}")
            entry = screen.ask("Your move> ")
            try:
                if entry.lower() in ("quit", "exit", "q"):
                    return False
                if not self._command(entry):
                    actions = actions_typed(entry, view)
                    break
            except InputError as error:
                screen.say(f"{error}.", style="yellow")
        self._take(actions[0])
        if len(actions) > 1 and self._game.hand_number == view.hand_number and not self._game.done:
            self._take(actions[1])
        return True

    def _command(self, entry: str) -> bool:
        word = entry.lower()
        if word in ("help", "?"):
            rules = self._game.rules
            example = f"{rules.wild_rank}{SUITS[rules.suits - 1]} {SUIT_NAMES[rules.suits - 2]}".lower()
            typing = _HELP.format(example=example, a_wild_card=a_wild_card(rules))
            self._screen.say(narration.rules_line(rules), *rules_in_words(rules), *typing.splitlines())
        elif word == "hint":
            for line in advice_lines(self._game.view(HUMAN), self._specs, seed=None):
                self._screen.say(line)
        elif not word:
            self._screen.table(self._game.view(HUMAN), self._names)
        else:
            return self._save_command(entry)
        return True

    def _save_command(self, entry: str) -> bool:
        word, _, rest = entry.partition(" ")
        if word.lower() != "save":
            return False
        name = rest.strip().strip("\"'")
        file = Path(os.path.expanduser(as_path(name))) if name else self._file  # noqa: PTH111 (pathlib's can raise)
        if file is None:
            raise InputError("Name the file too, as in: save match.jsonl")
        try:
            self.save(file, overwrite=file == self._file)
        except OSError as error:
            raise InputError(f"cannot write {quoted(name)}: {error.strerror}") from None
        if not self._game.done:
            self._screen.say(f"The match is being kept in {file}")
        return True

    def _offer_to_save(self) -> None:
        while self._screen.interactive and not self._file:
            entry = self._screen.ask("Type save FILE to keep the match, or press Enter> ")
            try:
                if not self._save_command(entry):
                    return
            except InputError as error:
                self._screen.say(f"{error}.", style="yellow")

    def _take(self, action: int | None) -> None:
        """Make a move, or forfeit for None, and report it. A bot's turn is reported once it is over."""
        game, screen = self._game, self._screen
        seat, hands = game.current, len(game.results)
        if action is None:
            game.forfeit()
        else:
            game.step(action)
        ended = game.last_hand() if len(game.results) > hands else None
        self._unreported.append((ended or game).history[-1])
        if seat == HUMAN or game.current != seat or ended:
            time.sleep(self._pace * (seat != HUMAN))
            screen.say(*narration.turn_lines(self._unreported, self._names, HUMAN))
            self._unreported.clear()
        if ended:
            heading, *sheet = narration.score_sheet(ended, self._names)
            screen.say("", heading, style="bold")
            screen.say(*sheet, "")
            self._autosave()
            if not game.done:
                time.sleep(3 * self._pace)
                screen.say(narration.deal_line(game, self._names))
