"""How a call ended that got no reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import grpc
from grpc import StatusCode

MIN_OVERLOAD_MILLIS, MAX_OVERLOAD_MILLIS = 10, 60_000
REFUSAL_CODES = {
    "overloaded": StatusCode.RESOURCE_EXHAUSTED,
    "expired": StatusCode.FAILED_PRECONDITION,
    "forgotten": StatusCode.FAILED_PRECONDITION,
    "too-early": StatusCode.FAILED_PRECONDITION,
    "stale": StatusCode.FAILED_PRECONDITION,
}
REFUSALS = (
    StatusCode.INVALID_ARGUMENT,
    StatusCode.UNAUTHENTICATED,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.OUT_OF_RANGE,
)


@dataclass(frozen=True)
class Status:
    code: StatusCode
    details: str
    refusal: str | None = None
    """The trailer `sumac-refusal`, if it is one that goes with the code."""
    retry_after: float = 0
    """The seconds to wait for an overloaded service."""
    has_origin: bool = False

    @classmethod
    def of(cls, error: grpc.RpcError) -> Self:
        trailers = dict(cast(Sequence[tuple[str, str]], error.trailing_metadata() or ()))
        refusal, millis = (
            trailers.get("sumac-refusal", ""),
            trailers.get("sumac-retry-after-ms", ""),
        )
        pause = max(float(millis) if millis.isdecimal() else 0, MIN_OVERLOAD_MILLIS)
        return cls(
            error.code(),
            error.details() or "",
            refusal if REFUSAL_CODES.get(refusal) == error.code() else None,
            min(pause, MAX_OVERLOAD_MILLIS) / 1000,
            trailers.get("sumac-origin") == "service",
        )

    def __str__(self) -> str:
        return f"{self.code.name}: {self.details!r}"

    @property
    def kind(self) -> str:
        return self.refusal or self.code.name

    @property
    def turns_away(self) -> bool:
        """Whether it shows that the sending which got it did not run."""
        return self.refusal != "forgotten" if self.refusal else self.code in REFUSALS

    def on_stream(self) -> "Status":
        """A proxy can cut an open stream with any code, and drop the replies under way."""
        is_believed = self.refusal or self.has_origin
        return self if is_believed else Status(StatusCode.UNAVAILABLE, f"cut with {self}")
