"""The agents and rules on offer. A page picks them by name from these lists, and can name nothing else."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from threading import Lock

from eights_app._table.limits import FULL_SKILL, MAX_NAME
from eights_app._table.messages import Create, Json
from eights_app._table.refusals import Refusal
from eights_env import Agent, Rules
from eights_env._agent import named_agent
from eights_env._rules import ACTION_RANKS, PRESETS, action_cards_in_words, presets_for, rules_in_words
from eights_env._support import InputError, quoted

Maker = Callable[..., Agent]
BySize = Mapping[int, Rules]  # by number of seats, since a preset may depend on it

EASY, NORMAL, HARD = "Easy", "Normal", "Hard"
BUILT_IN: Mapping[str, Maker] = {name: partial(named_agent, name) for name in (EASY, NORMAL, HARD)}
USUAL_SIZES = range(2, 7)
HOUSE = "house rules"  # the command's own, where they are no preset
_TARGET = Rules().target  # of a race under rules that have none
_ROLES = (*ACTION_RANKS, "penalty_cards")


@dataclass(frozen=True)
class Catalog:
    """What one server offers. `agents` must hold Hard, and Easy and Normal, which play any rules."""

    agents: Mapping[str, Maker]
    rules: BySize  # the command's
    players: int = 2
    opponent: str = NORMAL
    adjustable: Collection[str] = ()  # the agents whose makers take `skill`
    can_play: Mapping[str, Callable[[Rules], bool]] = field(default_factory=dict)  # one left out plays any
    locks: Mapping[str, Lock] = field(default_factory=dict)  # shared by agents that may share their memory
    models: Collection[str] = ()  # language models, which keep their own time limits

    def able(self, agent: str, rules: Rules) -> bool:
        """Return whether the agent is on offer and can play these rules."""
        return agent in self.agents and (agent not in self.can_play or self.can_play[agent](rules))

    @cached_property
    def preset(self) -> str:
        """The name of the command's rules."""
        for name, by_size in _presets().items():
            with suppress(InputError):
                own = {size: Rules.preset(name, players=size) for size in self.rules}
                if own == self.rules and by_size.keys() <= own.keys():
                    return name
        return HOUSE

    @cached_property
    def presets(self) -> Mapping[str, BySize]:
        """The rules on offer, by name, with the command's first."""
        return {self.preset: self.rules, **_presets()} | {self.preset: self.rules}

    @cached_property
    def options(self) -> Json:
        presets = {name: self._described(by_size) for name, by_size in self.presets.items()}
        return {
            "preset": self.preset,
            "presets": presets,
            "opponent": self.opponent,
            "players": self.players,
            "adjustable": list(self.adjustable),
            "hoarder": HARD,
            "max_name": MAX_NAME,
        }

    def rules_for(self, request: Create) -> Rules:
        """Return the rules of a new table, or refuse if anything asked for is not on offer."""
        by_size = self.presets.get(self.preset if request.preset is None else request.preset)
        if by_size is None:
            raise Refusal(f"{quoted(request.preset)} is not on offer; there are {', '.join(self.presets)}.")
        usual = by_size.get(len(request.others) + 1)
        if usual is None:
            sizes = " to ".join(map(str, sorted({min(by_size), max(by_size)})))
            raise Refusal(f"A table with these rules has {sizes} seats.")
        if request.draw_limit not in _draw_limits(usual):
            raise Refusal("That limit on draws is not on offer.")
        rules = _with_action_cards(usual) if request.action_cards else usual.replace(**dict.fromkeys(_ROLES))
        rules = rules.replace(
            target=(usual.target or _TARGET) if request.race else None, draw_limit=request.draw_limit
        )
        for name, skill in request.seated:
            if name is not None and name not in self.agents:
                raise Refusal(f"{quoted(name)} is not on offer; the bots are {', '.join(self.agents)}.")
            if name is not None and not self.able(name, rules):
                raise Refusal(f"{name} cannot play these rules.")
            if skill != FULL_SKILL and name not in self.adjustable:
                raise Refusal(f"{name or 'A friend'} has no skill to set.")
        return rules

    def _described(self, by_size: BySize) -> Json:
        usual = by_size.get(self.players) or by_size[min(by_size)]
        return {
            "agents": [name for name in self.agents if self.able(name, usual)],
            "targets": {players: rules.target or _TARGET for players, rules in sorted(by_size.items())},
            "race": usual.target is not None,
            "draw_limits": _draw_limits(usual),
            "draw_limit": usual.draw_limit,
            "gist": rules_in_words(usual)[0],
            "particulars": {players: _particulars(rules) for players, rules in by_size.items()},
            "hoarding_pays": usual.empty_stock == "reshuffle" and usual.voluntary_draw != "never",
            "wild_rank": usual.wild_rank,
            "suits": usual.suits,
            "action_roles": action_cards_in_words(_with_action_cards(usual)),
            "action_cards": _has_action_cards(usual),
        }


@cache
def _presets() -> Mapping[str, BySize]:
    dealt = {size: presets_for(size) for size in USUAL_SIZES}
    return {name: {size: each[name] for size, each in dealt.items() if name in each} for name in PRESETS}


def _particulars(rules: Rules) -> list[str]:
    """Return the lines of help that differ from the classic game's, except those that the form controls."""
    plain = rules.replace(target=None, draw_limit=None, **dict.fromkeys(_ROLES))
    classic = rules_in_words(Rules(players=rules.players, target=None))
    return [line for line in rules_in_words(plain)[1:] if line not in classic]


def _draw_limits(rules: Rules) -> list[int | None]:
    return list(dict.fromkeys((None, 1, rules.draw_limit)))


def _has_action_cards(rules: Rules) -> bool:
    return any(getattr(rules, name) for name in _ROLES)


def _with_action_cards(rules: Rules) -> Rules:
    """Return the rules with their own action cards, or else with those usual ones that their pack has."""
    if not _has_action_cards(rules):
        for name in ACTION_RANKS:
            with suppress(InputError):
                rules = rules.replace(**{name: getattr(Rules.preset("action"), name)})
    return rules
