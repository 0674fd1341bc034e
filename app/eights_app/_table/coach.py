"""Advice on a move, and the review of a hand. Both come from `eights hint` and `eights review`'s analysis."""

from eights_agents._analysis import Decision, advise, move_probabilities, review_hand
from eights_app._table.catalog import Catalog
from eights_app._table.limits import Limits
from eights_app._table.messages import Json
from eights_app._table.positions import position
from eights_app._table.refusals import Refusal
from eights_app._table.worker import Worker
from eights_env import Game, View
from eights_env._agent import Player
from eights_env.cards import parse_action
from eights_env.records import Record


class Coach:
    """One for a server. A review takes seconds, so it has a worker of its own, and delays no advice."""

    def __init__(self, catalog: Catalog, limits: Limits) -> None:
        self._catalog, self._limits = catalog, limits
        self._adviser = Worker("eights-coach", limits.waiting_for_coach, limits.coach_rest)
        self._reviewer = Worker("eights-review", limits.waiting_for_review, limits.coach_rest)
        self._expert: Player | None = None  # made and used on the adviser's thread

    async def advice(self, view: View, expert: bool) -> Json:
        """Ordinary play's move or, from the `expert`, the likeliest move of the catalog's coach."""
        if expert and not self._catalog.able(self._catalog.coach, view.rules):
            raise Refusal(f"{self._catalog.coach} cannot play these rules.")
        advice = await self._adviser.run(lambda: advise(view, self._experts_move(view) if expert else None))
        return {"move": advice.move, "sentence": advice.sentence}

    async def review(self, ended: Game, seat: int) -> Json:
        """`ended` is from `last_hand`. Each move is judged by what the seat could see when it was made."""
        if sum(result.moves for result in ended.results) > (most := self._limits.replay_moves):
            raise Refusal(f"The limit for a review here is a match of {most:,} moves.")
        decisions = await self._reviewer.run(lambda: review_hand(Record.from_game(ended), seat))
        return {"decisions": [_shown(decision) for decision in decisions]}

    def close(self) -> None:
        self._adviser.close()
        self._reviewer.close()

    def _experts_move(self, view: View) -> int:
        self._expert = self._expert or Player(self._catalog.agents[self._catalog.coach]())
        return next(iter(move_probabilities(self._expert, view)))


def _shown(decision: Decision) -> Json:
    return {
        "position": position(View.from_text(decision.position)),
        "played": parse_action(decision.played),
        "better": parse_action(decision.better),
        "reason": decision.reason,
        "cost": decision.cost,
        "interval": decision.interval,
    }
