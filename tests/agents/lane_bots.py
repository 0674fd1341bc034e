"""Bots that keep state in every sort of place. Each one's moves depend on that state."""

import os
import random
import time
import zlib
from pathlib import Path
from random import randrange

import numpy as np

COUNTS = [0]
GENERATOR = random.Random()


def pick(view, number):
    cards = [action for action in view.legal_actions if action != 52] or [52]
    return cards[int(number) % len(cards)]


class Counts:
    """Made anew for each match."""

    moves = 0

    def act(self, view):
        self.moves += 1
        seen = view.history, view.hand, view.scores, view.observation.tolist(), view.action_mask.tolist()
        return pick(view, zlib.crc32(repr((self.moves, seen)).encode()))


class DrawsEverywhere:
    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, view):
        return pick(view, self.rng.integers(9) + randrange(9) + abs(np.random.normal()) * 9)  # noqa: NPY002


class Learns(Counts):
    def reset(self, seed):
        pass


class SeedsAModule:
    def reset(self, seed):
        GENERATOR.seed(seed)

    def act(self, view):
        return pick(view, GENERATOR.randrange(9))


class TogglesItsClass:
    odd = False

    def reset(self, seed):
        TogglesItsClass.odd = False

    def act(self, view):
        TogglesItsClass.odd ^= True
        return pick(view, self.odd)


class Declines(Counts):
    side_by_side = False


class Rarely:
    """Its `lapse` comes in a few matches, none of them among the first."""

    def act(self, view):
        return pick(view, self.lapse() if view.hand[:2] == (0, 1) else COUNTS[0] + getattr(self, "lapses", 0))


class RarelyShares(Rarely):
    def lapse(self):
        COUNTS[0] += 1
        return 0


class RarelyLearns(Rarely):
    def reset(self, seed):
        pass

    def lapse(self):
        self.lapses = 1
        return 0


class RarelyDraws(Rarely):
    def lapse(self):
        return randrange(9)


class RarelyRaises(Rarely):
    def lapse(self):
        raise KeyError


def is_due():
    """Only once in all processes."""
    flag = Path(os.environ["LAPSE_FLAG"])
    is_first = not flag.exists()
    flag.touch()
    return is_first


class OnceRaises(Rarely):
    def lapse(self):
        return 1 // (not is_due())


class OnceExits(Rarely):
    def lapse(self):
        return is_due() and os._exit(3)


class OnceHangs(Rarely):
    def lapse(self):
        return is_due() and time.sleep(999)


class OnceIsLate(Rarely):
    def lapse(self):
        time.sleep(2.2 * is_due())
        return 0


class OnceFailsToReset:
    def reset(self, seed):
        if seed == int(os.environ["LAPSE_SEED"]) and is_due():
            raise KeyError

    def act(self, view):
        return pick(view, 0)


class TripsOverItsOtherMatches:
    """In turn it never fails."""

    def reset(self, seed):
        self.pending, COUNTS[0] = False, 0

    def act(self, view):
        if COUNTS[0] and not self.pending:
            raise KeyError
        self.pending |= view.hand[:2] == (0, 1)
        COUNTS[0] = int(self.pending)
        return pick(view, 0)
