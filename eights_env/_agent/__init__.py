"""What an agent is, how one is found by name, and how it is asked for moves."""

# ruff: noqa: F401

from eights_env._agent.faults import CAUSES, BotFault, action_id, described, guarded, illegal
from eights_env._agent.needs import Needs, can_act
from eights_env._agent.player import Player, moves_of
from eights_env._agent.protocol import Agent, installed_agents, named_agent, plays_batches, reset_agent
from eights_env._agent.remote import ViewReceiver, ViewSender
