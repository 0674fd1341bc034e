"""What an agent is, how one is found by name, and how it is asked for moves."""

# ruff: noqa: F401

from eights_env._agent.adapting import as_agent, name_of, takes_one_argument, takes_view
from eights_env._agent.arguments import check_arguments, split_arguments
from eights_env._agent.faults import (
    CAUSES,
    BotFault,
    Cause,
    action_id,
    described,
    guarded,
    illegal,
    require_turn,
)
from eights_env._agent.model import Model, ModelAgent
from eights_env._agent.needs import Needs, can_act
from eights_env._agent.only_rules import check_only_rules
from eights_env._agent.player import Player, moves_of
from eights_env._agent.protocol import (
    Agent,
    installed_agents,
    named_agent,
    plays_batches,
    reset_agent,
    states_probabilities,
    with_arguments,
)
from eights_env._agent.remote import ViewReceiver, ViewSender, ViewsReceiver, ViewsSender
