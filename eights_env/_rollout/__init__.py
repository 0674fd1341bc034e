"""The one place where agents meet matches: it seats them, asks them, and steps on to the next real choice.

`Rollout` plays the rows of a `Batch`. `Match` plays one `Game`, whose moves cost far less than a batch of one.
"""

# ruff: noqa: F401

from eights_env._rollout.batched import Rollout, seat_seed
from eights_env._rollout.matches import Match, play_matches
from eights_env._rollout.stepping import LEARNER, OVER, Skip
