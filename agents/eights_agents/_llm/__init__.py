"""Language models as players, behind any server that speaks OpenAI's chat protocol."""

# ruff: noqa: F401

from eights_agents._llm.agent import LLM
from eights_agents._llm.player import ModelPlayer, announce_requests, choices_in_match
from eights_agents._llm.transcript import transcript_path
from eights_agents._llm.usage import Usage, spending
