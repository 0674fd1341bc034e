"""What an agent is, how one is found by name, and how it is asked for moves."""

# ruff: noqa: F401

from eights_env._agent.adapting import as_agent, name_of, takes_one_argument, takes_view
from eights_env._agent.arguments import check_arguments, split_arguments
from eights_env._agent.declarations import Declarations, can_act, check_only_rules, plays_batches
from eights_env._agent.faults import (
    CAUSES,
    BotFault,
    Cause,
    RunStopped,
    action_id,
    described,
    guarded,
    illegal,
    require_turn,
)
from eights_env._agent.memory import SlotRange
from eights_env._agent.model import Model, ModelAgent
from eights_env._agent.player import Player, Turn
from eights_env._agent.protocol import (
    Agent,
    installed_agents,
    named_agent,
    reset_agent,
    states_probabilities,
    with_arguments,
)
from eights_env._agent.remote import TurnDecoder, TurnEncoder
from eights_env._agent.stopwatch import TICK_SECONDS, Stopwatch, too_slow
