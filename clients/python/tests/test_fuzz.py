"""No damage to a decoder's input gets through, or raises anything but `ValueError`."""

import json
import random
import unittest
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import stand_in
from vectors import cases, charter, raw

from sumac_client import Disclosure, Request, Wallet, address, request, values
from sumac_client.attestation import Attestation
from sumac_client.charter import Charter
from sumac_client.confirmation import confirm
from sumac_client.names import spelled
from sumac_client.reads import SignedRead
from sumac_client.release import Release
from sumac_client.reply import check_reply
from sumac_client.schema import Schema
from sumac_client.service_pb2 import SubmitReply
from sumac_client.wire import decode, label, sha256

ROUNDS = 150
JUNK: list[Any] = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    "",
    "bool",
    "\ud800",
    [],
    [[]],
    {},
    {"uint": 0},
    {"name": 1},
]
REQUEST = request.sign(stand_in.CHARTER, stand_in.ALICE, "transfer", stand_in.payment(), 9, None)


def damaged(data: bytes) -> Iterator[bytes]:
    draw = random.Random(len(data))
    for _ in range(ROUNDS):
        at = draw.randrange(len(data))
        changed = draw.choice(
            [
                data[:at],
                data[:at] + bytes([data[at] ^ 1 << draw.randrange(8)]) + data[at + 1 :],
                data[:at] + b"\xff" * 4 + data[at + 4 :],
                data[:at] + draw.randbytes(draw.randrange(4)) + data[at + draw.randrange(4) :],
                data + draw.randbytes(1),
            ]
        )
        if changed != data:
            yield changed


def with_junk(value: Any, draw: random.Random) -> Any:
    """JSON with one part replaced."""
    if not isinstance(value, dict | list) or not value or draw.random() < 0.1:
        return draw.choice(JUNK)
    changed: Any = value.copy()
    key = draw.choice(list(value if isinstance(value, dict) else range(len(value))))
    changed[key] = with_junk(changed[key], draw)
    return changed


def misshapen(text: bytes) -> Iterator[bytes]:
    draw = random.Random(len(text))
    yield from (json.dumps(with_junk(json.loads(text), draw)).encode() for _ in range(4 * ROUNDS))
    yield from (b"[" * 100_000, *damaged(text))


class Fuzz(unittest.TestCase):
    def assert_only_the_original_passes(self, data: bytes, check: Callable[[bytes], Any]) -> None:
        self.assertTrue(check(data))
        for changed in damaged(data):
            with suppress(ValueError):
                self.assertFalse(check(changed), changed.hex())

    def assert_same_or_refused(self, text: bytes, read: Callable[[Path], object]) -> None:
        path = Path(self.enterContext(TemporaryDirectory()), "file")
        path.write_bytes(text)
        original = read(path)
        for changed in misshapen(text):
            path.write_bytes(changed)
            with suppress(ValueError):
                self.assertEqual(read(path), original, changed)

    def test_no_damaged_genesis_or_amendment_passes(self) -> None:
        service, genesis, upgrade = stand_in.SERVICE, stand_in.GENESIS, stand_in.release()
        self.assert_only_the_original_passes(genesis, lambda it: Charter.decode(service, it, []))
        for amendment in (stand_in.amendment(1, 5, it) for it in (stand_in.ALICE, upgrade)):
            self.assert_only_the_original_passes(
                amendment, lambda it: Charter.decode(service, genesis, [it])
            )

    def test_a_damaged_release_is_refused_or_has_another_hash(self) -> None:
        original = Release.decode(encoded := stand_in.release(2, b"\x01\x00\x02" + bytes(36)))
        self.assert_only_the_original_passes(encoded, lambda it: Release.decode(it) == original)

    def test_every_schema_that_is_taken_has_types_that_work(self) -> None:
        types = {json.dumps(case["type"]): case["type"] for case in cases("values")}.values()
        args = [{"name": f"a{number}", "type": kind} for number, kind in enumerate(types)]
        methods = [stand_in.TIMED | {"name": it["name"], "args": [it]} for it in args]
        taken = 0
        for text in misshapen(json.dumps(stand_in.SCHEMA | {"methods": methods}).encode()):
            with suppress(ValueError):
                for method in Schema.decode(text).methods.values():
                    for kind in (method.args, method.result, method.outputs):
                        zeros = [0] * len(values.widths(kind))
                        self.assertEqual(values.flatten(kind, values.read(kind, zeros)), zeros)
                taken += 1
        self.assertGreater(taken, 0)

    def test_no_damaged_receipt_passes(self) -> None:
        reply = stand_in.reply(REQUEST.message, 1)

        def check(receipt: bytes) -> object:
            answer = SubmitReply(receipt=receipt, result=reply.result)
            return check_reply(stand_in.CHARTER, request.opening_of(REQUEST.message, answer))

        self.assert_only_the_original_passes(reply.receipt, check)

    def test_no_damaged_disclosure_attestation_or_proof_is_audited(self) -> None:
        audited = [it for it in cases("disclosures") if it["standing"] == "audited"]
        case = max((it for it in audited if not it["status"]), key=lambda it: len(it["amendments"]))
        disclosure, attestation, proof = raw(case, "disclosure", "attestation", "proof")
        offered, auditor = charter(case), bytes.fromhex(case["auditor"])

        def check(disclosure: bytes, attestation: bytes, proof: bytes) -> object:
            opening = Disclosure.from_bytes(disclosure)._opening
            stated = decode(Attestation.read, attestation, "it")
            return confirm(offered, opening, stated, auditor, lambda *_: proof)

        self.assert_only_the_original_passes(disclosure, lambda it: check(it, attestation, proof))
        self.assert_only_the_original_passes(attestation, lambda it: check(disclosure, it, proof))
        self.assert_only_the_original_passes(proof, lambda it: check(disclosure, attestation, it))

    def test_no_damaged_answer_or_page_passes(self) -> None:
        def check_case(case: dict[str, Any]) -> None:
            service, signed, reply = raw(case, "service", "read", "reply")
            kind, known = case["kind"], charter(case)
            start = label(f"{kind}-answer") + sha256(label(kind) + service + signed[1:-64])
            read = SignedRead(signed, start)
            check: Any = read.check_answer if kind == "query" else read.check_page
            asked = case["method" if kind == "query" else "after"]
            self.assert_only_the_original_passes(reply, lambda it: check(known, asked, it))

        for kind in ("query", "history"):
            valid = [it for it in cases("reads") if it["valid"] and it["kind"] == kind]
            check_case(max(valid, key=lambda it: len(it["reply"])))

    def test_a_damaged_file_is_refused_or_means_the_same(self) -> None:
        folder = Path(self.enterContext(TemporaryDirectory()))
        Wallet.create(folder / "wallet")
        opening = request.opening_of(REQUEST.message, stand_in.reply(REQUEST.message, 1))
        Disclosure(opening).save(folder / "disclosure")
        service = stand_in.SERVICE.hex()
        readers: list[tuple[bytes, Callable[[Path], object]]] = [
            ((folder / "wallet").read_bytes(), lambda it: Wallet.open(it).address("ann")),
            (
                (folder / "disclosure").read_bytes(),
                lambda it: Disclosure.open(it)._opening.receipt.service,
            ),
            (REQUEST.to_json().encode(), lambda it: Request.open(it, service=service).id),
        ]
        for text, read in readers:
            self.assert_same_or_refused(text, read)

    def test_no_damaged_address_passes(self) -> None:
        text = stand_in.WALLET.address("bob").encode()
        self.assert_only_the_original_passes(text, lambda it: address.to_leaf(it.decode()))

    def test_a_name_is_spelled_once_and_for_all(self) -> None:
        draw, taken = random.Random(0), 0
        alphabet = "".join(case["text"][:8] for case in cases("names"))
        for _ in range(20 * ROUNDS):
            try:
                name = spelled("".join(draw.choices(alphabet, k=draw.randrange(6))))
            except ValueError:
                continue
            self.assertEqual(spelled(name), name)
            taken += 1
        self.assertGreater(taken, ROUNDS)
