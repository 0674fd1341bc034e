"""Requests that change nothing. Their text is meant for the person who made them."""

from eights_env._support import InputError


class Refusal(InputError):
    status = 400  # over HTTP
    reason = "refused"  # over a socket


class Missing(Refusal):
    status, reason = 404, "gone"


class SignedOut(Refusal):
    status, reason = 403, "gone"

    def __init__(self) -> None:
        super().__init__("You have been signed out. Sign in again to find your seats.")


class TooLarge(Refusal):
    status = 413


class TooSlow(Refusal):
    status = 408


class TooOften(Refusal):
    status = 429


class Unavailable(Refusal):
    """The same request may succeed later, so a page that holds a seat keeps trying."""

    status, reason = 503, "busy"
