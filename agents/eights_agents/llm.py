"""Language models: the agent `llm`, what it has used, and valued prompts to train one on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eights_agents._llm import LLM, Usage
from eights_agents.benchmark import Position, valued_positions
from eights_env import InputError, View, text
from eights_env._agent import RunStopped

__all__ = ["LLM", "RunStopped", "Usage", "reward", "training_prompts"]

_REFUSED = -1.0  # no legal move is worse


def training_prompts(count: int, seed: int = 0, playouts: int = 500) -> Iterator[dict[str, Any]]:
    """Return rows of plain values for `benchmark.valued_positions`, none of which is in the benchmark.

    Each has the `prompt` as chat messages, the `position` as text, and the `values` of its legal moves in order.
    """
    return (
        {
            "prompt": [{"role": "user", "content": text.prompt(each.view)}],
            "position": each.view.to_text(),
            "values": [each.values[action] for action in each.view.legal_actions],
        }
        for each in valued_positions(count, seed, playouts)
    )


def reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    position: Sequence[str],
    values: Sequence[Sequence[float]],
    **_: Any,
) -> list[float]:
    """Return minus the regret of each reply's move, so 0 for the best, or -1 if it gives no legal move.

    A reply is text or chat messages. The other arguments are columns of `training_prompts`, with a row for each.
    """
    rewards = []
    for reply, typed, own in zip(completions, position, values, strict=True):
        view = View.from_text(typed)
        valued = Position(view, dict(zip(view.legal_actions, own, strict=True)))
        try:
            action = text.parse(reply if isinstance(reply, str) else reply[-1]["content"], view)
        except InputError:
            rewards.append(_REFUSED)
        else:
            rewards.append(0.0 - valued.regret(action))
    return rewards
