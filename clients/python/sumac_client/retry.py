"""When to make a failed call again, and when to give up."""

import random
import time

from .errors import Unreachable
from .status import Status

FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.05, 1.0
MAX_SPREAD = 1.5
"""Clients that were turned away together should not come back together."""


class Retry:
    """The failures since the last reply."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._lost_since: float | None = None

    def wait(self, status: Status) -> None:
        """Waits until the next attempt, or raises `Unreachable` once the patience is spent."""
        if status.refusal == "overloaded":
            self._lost_since, pause = None, status.retry_after
        else:
            # Patience starts with the first failure, so that a call which timed out has all of it.
            now = time.monotonic()
            if self._lost_since is None:
                self._lost_since = now
            if (outage := now - self._lost_since) >= self._patience:
                raise Unreachable(f"no answer from the service ({status})")
            pause = min(max(outage, FIRST_PAUSE_SECONDS), MAX_PAUSE_SECONDS)
        time.sleep(pause * random.SystemRandom().uniform(1, MAX_SPREAD))
