"""The worked example of docs/api.md, which the Rust tests keep true."""

import re
from pathlib import Path

from sumac_client import Request, Value, Wallet, hashes, layouts, values
from sumac_client.service_pb2 import SubmitReply, SubmitRequest

PAGE = (Path(__file__).parents[3] / "docs" / "api.md").read_text(encoding="utf-8")
EXAMPLE = {
    name: "".join(value.split())
    for name, value in re.findall(r"^([\w.]+) += (.+(?:\n +.+)*)", PAGE, re.MULTILINE)
}
WALLET, SERVICE, R = Wallet(b"\x07" * 32), b"\x55" * 32, 42
ARGS = [
    {"name": "asset", "type": "code"},
    {"name": "to", "type": "address"},
    {"name": "amount", "type": {"uint": 128}},
]
METHOD = {"args": ARGS, "result": {"uint": 64}, "reasons": ["Zero"], "outputs": []}


def raw(name: str) -> bytes:
    return bytes.fromhex(EXAMPLE[name])


def number(name: str) -> int:
    return int(EXAMPLE[name], 16)


def leaves(**changes: Value) -> list[hashes.Leaf]:
    arguments = {"asset": "USD", "to": WALLET.address("bob"), "amount": 250, **changes}
    return values.fit({"struct": ARGS}, values.flatten({"struct": ARGS}, arguments))


ERA = layouts.Era(0, raw("operator.key"), layouts.Release({"transfer": METHOD}, hashes.mimc))
REQUEST = Request(raw("request.id"), "transfer", 1000, SubmitRequest(blinding=R.to_bytes(32)))


def answer(status: int = 0, result: int = 750, receipt: bytes = raw("receipt")) -> SubmitReply:
    return SubmitReply(receipt=receipt, status=status, result=[result.to_bytes(32)])
