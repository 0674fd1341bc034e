"""The errors that refuse a request. Their text is shown to the person who made it."""

from eights_env._support import InputError

ELSEWHERE = "This seat was opened in another window."
SIGNED_OUT = "You have been signed out. Sign in again to find your seats."


class Refusal(InputError):
    status = 400  # over HTTP
    reason = "refused"  # over a socket

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason or self.reason


class Missing(Refusal):
    status, reason = 404, "gone"


class SignedOut(Refusal):
    status, reason = 403, "gone"


class Damaged(Missing):
    """A table whose saved copy cannot be read."""


class TooOften(Refusal):
    status = 429


class Unavailable(Refusal):
    """A refusal that may pass, so a page that holds a seat keeps trying."""

    status, reason = 503, "busy"
