"""Holds the client against the vectors that Rust makes."""

import unittest
import warnings
from dataclasses import replace
from typing import Any

from mock_server import ServerTest
from stand_in import CHARTER
from vectors import cases, charter, load, numbers, raw

from sumac_client import (
    Answer,
    BadAnswer,
    Disclosure,
    HistoryPage,
    Key,
    Reply,
    Value,
    Wallet,
    ed25519,
    hashes,
    values,
)
from sumac_client.names import spelled
from sumac_client.reads import Question
from sumac_client.response import Response
from sumac_client.schema import Method
from sumac_client.service_pb2 import InclusionRequest
from sumac_client.wire import Violation


def from_json(kind: values.Type, shown: Any) -> Value:
    """The Python value of what `sumac --json` prints."""
    match kind:
        case {"uint": _} | {"int": _}:
            return int(shown)
        case "field" | "blinding":
            return int(shown, 16)
        case {"bytes": _}:
            return bytes.fromhex(shown.removeprefix("0x"))
        case {"option": inner} if shown is not None:
            return from_json(inner, shown)
        case {"array": [element, _]}:
            return [from_json(element, item) for item in shown]
        case {"struct": members}:
            named = (
                shown
                if isinstance(shown, dict)
                else {str(i): it for i, it in enumerate(shown or ())}
            )
            return {it["name"]: from_json(it["type"], named[it["name"]]) for it in members}
    same: Value = shown
    return same


def response_of(method: Method, found: Reply | Answer) -> tuple[int, list[int]]:
    if found.rejected:
        return method.reasons.index(found.rejected) + 1, []
    return 0, values.flatten(method.result, found.result)


class Vectors(unittest.TestCase):
    def test_names_are_spelled_and_refused_as_in_rust(self) -> None:
        wallet = Wallet(bytes.fromhex(load("names")["secret"]))
        for case in cases("names"):
            with self.subTest(case["text"]), warnings.catch_warnings(action="ignore"):
                if case["name"] is None:
                    self.assertRaises(ValueError, spelled, case["text"])
                    if case["text"].isprintable():
                        self.assertRaises(ValueError, wallet.key, case["text"])
                else:
                    self.assertEqual(wallet.address(case["text"]), case["address"])

    def test_signatures_are_judged_as_in_rust(self) -> None:
        for case in cases("signatures"):
            with self.subTest(case["why"]):
                found = ed25519.is_signed(*raw(case, "key", "message", "signature"))
                self.assertEqual(found, case["valid"])

    def test_values_have_the_leaves_that_they_have_in_rust(self) -> None:
        for case in cases("values"):
            kind, leaves = case["type"], numbers(case["leaves"])
            with self.subTest(case):
                if case["valid"]:
                    value = from_json(kind, case["value"])
                    self.assertEqual(values.read(kind, leaves), value)
                    self.assertEqual(values.flatten(kind, value), leaves)
                else:
                    self.assertRaises(ValueError, values.read, kind, leaves)

    def test_commitments_are_those_of_rust(self) -> None:
        for position, case in enumerate(cases("commitments")):
            release = replace(CHARTER.latest.release, suite=getattr(hashes, case["suite"]))
            release = replace(release, origin=None) if case["backend"] == "spartan" else release
            method, r = Method.of(case["method"]), int(case["blinding"], 16)
            arguments = values.fit(method.args, numbers(case["arguments"]))
            result = Response(case["status"], tuple(numbers(case["result"]))).committed(method)
            request_id = bytes.fromhex(case["request_id"])
            found = [
                release.commit_request(r, arguments),
                release.commit_response(r, request_id, case["status"], result),
            ]
            with self.subTest(position):
                self.assertEqual(found, numbers([case["request"], case["response"]]))


class Reads(unittest.TestCase):
    def test_reads_are_signed_and_their_answers_judged_as_in_rust(self) -> None:
        for case in cases("reads"):
            with self.subTest(case["why"]):
                if not case["valid"]:
                    with self.assertRaises(Violation) as caught:
                        self.read(case)
                    self.assertEqual(caught.exception.rule, case["rule"] or "V1")
                elif isinstance(found := self.read(case), Answer):
                    method = charter(case).latest.release.schema.method(case["method"])
                    self.assertEqual((found.as_of, found.time), (case["as_of"], case["time"]))
                    expected = case["status"], numbers(case["result"])
                    self.assertEqual(response_of(method, found), expected)
                else:
                    self.assertEqual([it.reply.seq for it in found.requests], case["seqs"])
                    for name in ("kept_after", "through", "has_more"):
                        self.assertEqual(getattr(found, name), case[name])

    def read(self, case: dict[str, Any]) -> Answer | HistoryPage:
        if is_query := case["kind"] == "query":
            question = Question.query(case["method"], numbers(case["arguments"]))
        else:
            question = Question.history(case["after"], case["limit"], case["wait"])
        seed, service, challenge, nonce = raw(case, "seed", "service", "challenge", "nonce")
        read = question.sign(Key(seed), service, challenge, nonce, case["expiry"])
        self.assertEqual(read.encoded.hex(), case["read"])
        if is_query:
            return read.check_answer(charter(case), case["method"], *raw(case, "reply"))
        return read.check_page(charter(case), case["after"], *raw(case, "reply"))


class Disclosures(ServerTest):
    def test_each_disclosure_stands_as_in_rust(self) -> None:
        for case in cases("disclosures"):
            with self.subTest(case["why"]):
                try:
                    self.confirm(case)
                except BadAnswer as error:
                    self.assertEqual(case["standing"], "refused")
                    self.assertIn(f"(rule {case['rule']})", str(error))
                except Violation as unreadable:
                    standing = "invalid" if "the disclosure" in unreadable.reason else "unknown"
                    self.assertEqual((standing, unreadable.rule), (case["standing"], case["rule"]))

    def confirm(self, case: dict[str, Any]) -> None:
        service, genesis, encoded, attestation = raw(
            case, "service", "genesis", "disclosure", "attestation"
        )
        self.server.description.genesis = genesis
        self.server.description.amendments[:] = map(bytes.fromhex, case["amendments"])
        self.server.answers = iter(raw(case, "proof") if case["proof"] is not None else ())
        found = self.connect(service, patience=0).confirm(
            Disclosure.from_bytes(encoded), attestation=attestation, auditor=case["auditor"]
        )
        status = "rejected" if case.get("status") else case["standing"]
        self.assertEqual((found.status, found.rule), (status, case["rule"]))
        self.assertEqual(found.audited, case["standing"] == "audited")
        self.assertEqual(bool(found), status == "audited")
        self.assertEqual(found.request is not None, "seq" in case)
        if request := found.request:
            shown = request.reply.seq, request.caller, request.method
            self.assertEqual(shown, (case["seq"], case["caller"], case["method"]))
            self.assertEqual(bytes(request.reply.disclosure), encoded)
            self.assert_contents(case, request.arguments, request.reply)
        if found.audited:
            asked = InclusionRequest.FromString(self.server.received["ProveInclusion"][-1])
            self.assertEqual(asked.seq, case["seq"])

    def assert_contents(self, case: dict[str, Any], arguments: Value, reply: Reply) -> None:
        method = charter(case).at(reply.seq).release.schema.method(case["method"])
        self.assertEqual(values.flatten(method.args, arguments), numbers(case["arguments"]))
        self.assertEqual(response_of(method, reply), (case["status"], numbers(case["result"])))
        time = [] if reply.time is None else [reply.time]
        outputs = values.flatten(method.outputs, reply.published) + time
        self.assertEqual(outputs, numbers(case["outputs"]))
