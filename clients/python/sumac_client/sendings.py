"""Whether a request may have run.

"Refused" invites a user to sign anew, so it is said only of a request whose every sending was
turned away. A proxy can make any code, and the service's own refusals, but for `expired`, say
nothing of another sending: that one may have run, or may yet arrive.
"""

from threading import Lock
from typing import Self

from grpc import StatusCode

from .errors import Forgotten, Refused, Unreachable
from .status import Status

NO_REPLY = (StatusCode.ALREADY_EXISTS, StatusCode.DATA_LOSS)


class Sendings:
    """The sendings of one request. Unless it `is_new`, one that nobody saw may have run."""

    def __init__(self, *, is_new: bool = False) -> None:
        self._lock = Lock()
        self._open = 0 if is_new else 1
        self._is_answered = self._is_expired = False

    def __deepcopy__(self, _: object) -> Self:
        """A copy is the same request, so what becomes of one holds for both."""
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        """A pickle and its original can each be sent without the other's knowledge."""
        self.begin()
        return type(self), ()

    @property
    def may_have_run(self) -> bool:
        return self._is_answered or (self._open > 0 and not self._is_expired)

    def begin(self) -> None:
        """Comes before each sending, so that it counts even if the sender is interrupted."""
        with self._lock:
            self._open += 1

    def answered(self) -> None:
        self._is_answered = True

    def ended(self, status: Status) -> None:
        """One sending got no reply, and its call ended so."""
        if status.turns_away:
            with self._lock:
                self._open -= 1

    def raise_if_final(self, status: Status) -> None:
        """Raises the error for a status about this request, unless sending it again may help."""
        if status.refusal == "forgotten":
            raise Forgotten(status.details)
        if status.code in NO_REPLY:
            raise Unreachable(
                f"the request may have run, and its reply is gone ({status}); "
                "look for its id in the trace, and never sign it anew on this answer alone"
            )
        if not status.turns_away or status.refusal == "overloaded":
            return
        if status.refusal == "expired":
            self._is_expired = True
        if self.may_have_run:
            raise Unreachable(f"another sending may have run, and this one got {status}")
        raise Refused(status.kind, status.details)
