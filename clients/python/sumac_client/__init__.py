"""A small client for Sumac services. Start with `Client`."""

from .client import Client, Reply, Request
from .errors import BadAnswer, Forgotten, Refused, SumacError, Unreachable
from .values import Value, random_blinding
from .wallet import Key, Wallet

__all__ = [
    "BadAnswer",
    "Client",
    "Forgotten",
    "Key",
    "Refused",
    "Reply",
    "Request",
    "SumacError",
    "Unreachable",
    "Value",
    "Wallet",
    "random_blinding",
]
