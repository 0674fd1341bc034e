"""A bot as a user would write one, and cheap, so that the arena's own cost shows."""

from eights_env import View


class FirstLegal:
    def act(self, view: View) -> int:
        return view.legal_actions[0]
