"""The worked example of docs/api.md, which the Rust tests keep true."""

import re
from dataclasses import replace
from pathlib import Path

from stand_in import ALICE, ARGS, CHARTER, payment

from sumac_client import Reply, Value, hashes, values
from sumac_client.charter import Charter
from sumac_client.release import Release
from sumac_client.reply import check_reply
from sumac_client.request import opening_of
from sumac_client.service_pb2 import SubmitReply, SubmitRequest
from sumac_client.signed_request import SignedRequest

PAGE = (Path(__file__).parents[3] / "docs" / "api.md").read_text(encoding="utf-8")
EXAMPLE = {
    name: "".join(value.split())
    for name, value in re.findall(r"^([\w.]+) += (.+(?:\n +.+)*)", PAGE, re.MULTILINE)
}
SERVICE, R = b"\x55" * 32, 42
GROTH16 = CHARTER.latest.release
SPARTAN = replace(GROTH16, origin=None)


def raw(name: str) -> bytes:
    return bytes.fromhex(EXAMPLE[name])


def number(name: str) -> int:
    return int(EXAMPLE[name], 16)


def leaves(**changes: Value) -> list[hashes.Leaf]:
    return values.fit({"struct": ARGS}, values.flatten({"struct": ARGS}, payment() | changes))


def signed(release: Release) -> SignedRequest:
    return SignedRequest.sign(ALICE, SERVICE, "transfer", release.commit_request(R, leaves()), 1000)


def check(
    release: Release,
    receipt: bytes,
    *,
    status: int = 0,
    result: int = 750,
    r: int = R,
    in_force: Release | None = None,
) -> Reply:
    """Checks a reply to the example's request, as it is signed under `release`."""
    charter = Charter(SERVICE, (replace(CHARTER.latest, release=in_force or release),))
    asked = SubmitRequest(signed=signed(release).encode(), blinding=r.to_bytes(32))
    answer = SubmitReply(receipt=receipt, status=status, result=[result.to_bytes(32)])
    return check_reply(charter, opening_of(asked, answer))
