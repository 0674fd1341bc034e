"""One simple bot as a user would write it, under each kind of declaration. It takes its lowest legal action."""


class Undeclared:
    def act(self, view):
        return view.legal_actions[0]


class SideBySide(Undeclared):
    side_by_side = True


class Stateless(Undeclared):
    remembers = False


class Batched(Undeclared):
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)
