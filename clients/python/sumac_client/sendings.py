"""What a status shows of a request.

"Refused" invites a user to sign anew, so it is said only of a request whose every sending was
turned away. A proxy can make any code, and the service's own refusals, but for `expired`, say
nothing of another sending: that one may have run, or may yet arrive.
"""

from collections.abc import Sequence
from typing import cast

import grpc

from .errors import Forgotten, Refused, Unreachable

MAX_PAUSE_SECONDS = 60.0
REFUSALS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.OUT_OF_RANGE,
)
NO_REPLY = (grpc.StatusCode.ALREADY_EXISTS, grpc.StatusCode.DATA_LOSS)


class Sendings:
    """The sendings of one message that were not turned away."""

    def __init__(self) -> None:
        # Unlike a number, a list can be changed by several threads without a lock.
        self._open: list[None] = []

    def begin(self) -> None:
        """Comes before each sending, so that it counts even if the sender is interrupted."""
        self._open.append(None)

    def failed(self, error: grpc.RpcError) -> float | None:
        """The seconds to wait for an overloaded service, or `None` if the answer was lost.

        It raises an error if sending the same message again will not help.
        """
        trailers = dict(cast(Sequence[tuple[str, str]], error.trailing_metadata() or ()))
        refusal, millis = trailers.get("sumac-refusal"), trailers.get("sumac-retry-after-ms", "")
        code, details = error.code(), error.details() or ""
        if refusal == "overloaded" and millis.isdecimal():
            self._open.pop()
            return min(max(float(millis), 10) / 1000, MAX_PAUSE_SECONDS)
        if code in NO_REPLY:
            raise Unreachable(
                f"the request may have run, and its reply is gone ({code.name}: {details!r}); "
                "look for its id in the trace, and never sign it anew on this answer alone"
            ) from None
        if code not in REFUSALS:
            return None
        if refusal == "forgotten":
            raise Forgotten(details) from None
        self._open.pop()
        if self._open and refusal != "expired":
            raise Unreachable(
                f"an earlier sending may have run, and this one got {code.name}: {details!r}"
            ) from None
        raise Refused(refusal or code.name, details) from None
