"""A service's signed bytes, made without a service."""

import json
from dataclasses import replace
from typing import Any

from sumac_client import Key, Value, Wallet, values
from sumac_client.charter import Charter
from sumac_client.receipt import Outcome, Receipt
from sumac_client.response import Response
from sumac_client.service_pb2 import SubmitReply, SubmitRequest
from sumac_client.signed_request import SignedRequest
from sumac_client.wire import decode, label, sha256

WALLET = Wallet(b"\x07" * 32)
ALICE, OPERATOR, GOVERNOR = WALLET.key("alice"), Key(b"\x01" * 32), Key(b"\x02" * 32)
ARGS = [
    {"name": "asset", "type": "code"},
    {"name": "to", "type": "address"},
    {"name": "amount", "type": {"uint": 128}},
]
TRANSFER = {
    "name": "transfer",
    "args": ARGS,
    "result": {"uint": 64},
    "reasons": ["Zero"],
    "outputs": [],
}
TIMED = TRANSFER | {"name": "timed", "timed": True, "outputs": [{"name": "fee", "type": "bool"}]}
SCHEMA = {"params": [], "methods": [TRANSFER, TIMED], "tables": [{"tag": 1}], "layout": {}}


def payment(amount: int = 250) -> dict[str, Value]:
    return {"asset": "USD", "to": WALLET.address("bob"), "amount": amount}


def release(version: int = 1, rest: bytes = b"\x01\x01the keys", **changes: Any) -> bytes:
    schema = json.dumps(SCHEMA | changes).encode()
    return bytes([version]) + len(schema).to_bytes(4) + schema + rest


def genesis(first: bytes, binding: bytes = b"") -> tuple[bytes, bytes]:
    """The service id and the genesis."""
    body = bytes(4) + first
    header = label("bound-genesis" if binding else "genesis") + OPERATOR.public + GOVERNOR.public
    header += bytes(32) + sha256(label("genesis-body") + body) + binding
    return sha256(header), header + body


SERVICE, GENESIS = genesis(release())
CHARTER = Charter.decode(SERVICE, GENESIS, [])


def amendment(number: int, last_seq: int, change: Key | bytes, signer: Key = GOVERNOR) -> bytes:
    """It hands over to a key, or upgrades to a release."""
    place = number.to_bytes(4) + last_seq.to_bytes(8) + bytes(32)
    if isinstance(change, Key):
        start, body, subject = place + b"\x01", change.public, change.public
    else:
        start, body, subject = place + b"\x02", change, sha256(label("release") + change)
    return b"\x01" + start + body + signer.sign(label("amendment") + SERVICE + start + subject)


def reply(
    request: SubmitRequest, seq: int, outputs: tuple[int, ...] = (), operator: Key = OPERATOR
) -> SubmitReply:
    """The signed reply to a payment: its amount, or a rejection if that is 0."""
    signed, in_force = decode(SignedRequest.read, request.signed, ""), CHARTER.latest.release
    amount = int.from_bytes(request.arguments[2])
    response, request_id = Response(0, (amount,)) if amount else Response(1, ()), signed.id(SERVICE)
    leaves = values.fit(TRANSFER["result"], [amount])
    r = int.from_bytes(request.blinding)
    commitment = in_force.commit_response(r, request_id, response.status, leaves)
    receipt = Receipt(SERVICE, Outcome(seq, request_id, commitment, outputs), b"")
    receipt = replace(receipt, signature=operator.sign(label("receipt") + receipt.encode()[1:]))
    result = [leaf.to_bytes(32) for leaf in response.result]
    return SubmitReply(receipt=receipt.encode(), status=response.status, result=result)
