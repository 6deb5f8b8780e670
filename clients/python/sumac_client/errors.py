"""What can go wrong with a service. A bad argument raises `ValueError` before anything is sent."""


class SumacError(Exception):
    """Any of the errors below."""


class Unreachable(SumacError):
    """No answer came. A request that was on its way may have run."""


class Refused(SumacError):
    """The service will not run the request. `kind` is its `sumac-refusal`, or the gRPC code.

    After `forgotten`, the request may have run earlier.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"the service refused ({kind}): {message!r}")
        self.kind = kind


class BadAnswer(SumacError):
    """The server's answer failed a check. The request may have run."""
