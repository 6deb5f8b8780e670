"""A client for Sumac services. Start with `Client`."""

from .client import Client
from .confirmation import Confirmation
from .disclosure import Disclosure
from .ed25519 import Key
from .errors import BadAnswer, Forgotten, Refused, SumacError, Unreachable
from .ordered import OrderedStream
from .reads import Answer, HistoryPage
from .reply import Disclosed, Reply
from .request import Request
from .values import Value, random_blinding
from .wallet import Wallet

__all__ = [
    "Answer",
    "BadAnswer",
    "Client",
    "Confirmation",
    "Disclosed",
    "Disclosure",
    "Forgotten",
    "HistoryPage",
    "Key",
    "OrderedStream",
    "Refused",
    "Reply",
    "Request",
    "SumacError",
    "Unreachable",
    "Value",
    "Wallet",
    "random_blinding",
]
