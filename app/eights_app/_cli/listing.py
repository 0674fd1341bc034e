"""The commands `eights agents` and `eights rules`."""

from importlib.metadata import EntryPoint

from eights_app._flags import RuleFlags

_BUILT_IN = {
    "uniform": "any legal action, needless draws included",
    "random": "a random card; draws only when stuck",
    "easy": "keeps wild cards, plays into its longest suit, dumps high cards late",
    "watcher": "easy, and leads the suits that the next player has drawn on",
    "normal": "trained; draws only when stuck, as people do",
    "hard": "trained; does whatever wins, drawing on purpose included",
    "search": "tries each move on many guesses at the hidden cards; slow",
    "llm": "a language model: llm(model=NAME, url=URL); see docs/language-models.md",
    "normal-1": "normal as it was in release 1.0",
    "hard-1": "hard as it was in release 1.0; runs most hands of a match to the move limit",
}
_OTHERS = {
    "FILE.safetensors": "weights from `eights train`, or that run's folder",
    "FILE.py:Class": "a class with an act(view) method; also module:Class",
    "FILE.zip": "a MaskablePPO model; needs --allow-pickle",
    '"cmd:PROGRAM"': "a program in any language (docs/writing-bots.md)",
}


def agents() -> None:
    """List the agents, and the ways to bring your own."""
    from eights_app._terminal.columns import print_listing
    from eights_env._agent import installed_agents

    installed = installed_agents()
    names = [*(name for name in _BUILT_IN if name in installed), *sorted(installed.keys() - _BUILT_IN.keys())]
    print_listing([["agent", ""], *([name, _about(name, installed[name])] for name in names)])
    print()
    print_listing([["your own", ""], *map(list, _OTHERS.items())])


def _about(name: str, point: EntryPoint) -> str:
    """Describe an installed agent without importing it, since listing plug-ins must not run them."""
    if name in _BUILT_IN and point.module.startswith("eights_agents."):
        return _BUILT_IN[name]
    return f"a plug-in: {point.value}" + (f", from {point.dist.name}" if point.dist else "")


def rules(rule_flags: RuleFlags) -> None:
    """List the presets, and every rule with its value."""
    from eights_app._terminal.columns import print_listing
    from eights_env import Rules
    from eights_env._rules import OPTIONS, PRESETS, differences, presets_for
    from eights_env._support import setting

    chosen = rule_flags.chosen()
    seats, presets, playable = chosen.players, [], presets_for(chosen.players)
    for name in PRESETS:
        changes = differences(playable[name], Rules(players=seats)) if name in playable else ["too few cards"]
        presets.append([name, " ".join(changes) or "the defaults"])
    print_listing([["--rules", f"for {seats} players"], *presets])
    print()
    fields = []
    for name, option in OPTIONS.items():
        allowed = option.values.allowed and f" ({option.values.allowed})"
        fields.append([setting(name, getattr(chosen, name)), option.help + allowed])
    print_listing([["--set", ""], *fields])
