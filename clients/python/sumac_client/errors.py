"""What can go wrong with a service. A bad argument raises `ValueError` before anything is sent."""


class SumacError(Exception):
    """Any of the errors below."""


class Unreachable(SumacError):
    """No reply came, nor a refusal that settles the outcome. A request may have run."""


class Refused(SumacError):
    """The service will not run the request, or answer the read.

    `kind` is its `sumac-refusal`, or the gRPC code. The request has not run, unless this is a
    `Forgotten`.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"the service refused ({kind}): {message!r}")
        self.kind = kind


class Forgotten(Refused, Unreachable):
    """The request expired so long ago that the service cannot say whether it ran."""

    def __init__(self, message: str) -> None:
        Unreachable.__init__(self, f"the request may have run, and is forgotten: {message!r}")
        self.kind = "forgotten"


class BadAnswer(SumacError):
    """The server's answer failed a check. The request may have run."""
