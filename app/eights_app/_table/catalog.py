"""What a page may choose from. It picks agents by name from this list, and can name nothing else."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from eights_app._table.limits import MAX_NAME
from eights_app._table.messages import Create, Json
from eights_app._table.refusals import Refusal
from eights_env import Agent, Rules
from eights_env._agent import named_agent
from eights_env._rules import ACTION_RANKS, action_cards_in_words, rules_in_words
from eights_env._support import InputError, quoted

Maker = Callable[[], Agent]

EASY, NORMAL, HARD = "Easy", "Normal", "Hard"
BUILT_IN: Mapping[str, Maker] = {name: partial(named_agent, name) for name in (EASY, NORMAL, HARD)}
USUAL_SIZES = range(2, 7)
_ROLES = (*ACTION_RANKS, "penalty_cards")


@dataclass(frozen=True)
class Catalog:
    """`agents` must hold Easy, which replaces a failed bot, the `filler` of empty seats, and the `coach`."""

    agents: Mapping[str, Maker]
    rules: Mapping[int, Rules]  # by number of seats, since a preset may depend on it
    players: int = 2
    opponent: str = NORMAL
    filler: str = NORMAL
    coach: str = HARD

    def describe(self) -> Json:
        usual = self.rules[self.players]
        return {
            "agents": list(self.agents),
            "opponent": self.opponent,
            "players": self.players,
            "targets": {players: _race_target(rules) for players, rules in sorted(self.rules.items())},
            "race": usual.target is not None,
            "draw_limits": _draw_limits(usual),
            "draw_limit": usual.draw_limit,
            "gist": rules_in_words(usual)[0],
            "wild_rank": usual.wild_rank,
            "suits": usual.suits,
            "action_roles": action_cards_in_words(_with_action_cards(usual)),
            "action_cards": _has_action_cards(usual),
            "max_name": MAX_NAME,
        }

    def rules_for(self, request: Create) -> Rules:
        """The rules of a new table, once everything asked for is found to be on offer."""
        usual = self.rules.get(len(request.others) + 1)
        if usual is None:
            raise Refusal(f"A table here has {min(self.rules)} to {max(self.rules)} seats.")
        for name in request.others:
            if name is not None and name not in self.agents:
                raise Refusal(f"{quoted(name)} is not on offer; the bots are {', '.join(self.agents)}.")
        if request.draw_limit not in _draw_limits(usual):
            raise Refusal("That limit on draws is not on offer.")
        rules = _with_action_cards(usual) if request.action_cards else usual.replace(**dict.fromkeys(_ROLES))
        return rules.replace(
            target=_race_target(usual) if request.race else None, draw_limit=request.draw_limit
        )


def _race_target(rules: Rules) -> int | None:
    return rules.target or Rules().target


def _draw_limits(rules: Rules) -> list[int | None]:
    return list(dict.fromkeys((None, 1, rules.draw_limit)))


def _has_action_cards(rules: Rules) -> bool:
    return any(getattr(rules, name) for name in _ROLES)


def _with_action_cards(rules: Rules) -> Rules:
    """Their own, or else as many of the usual ones as their pack has room for."""
    if not _has_action_cards(rules):
        for name in ACTION_RANKS:
            with suppress(InputError):
                rules = rules.replace(**{name: getattr(Rules.preset("action"), name)})
    return rules
