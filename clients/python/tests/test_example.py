"""Holds the client against the worked example."""

import unittest
from typing import Any

from example import EXAMPLE, GROTH16, SERVICE, SPARTAN, R, check, leaves, number, raw, signed
from stand_in import WALLET

from sumac_client import Value, address, hashes


class WorkedExample(unittest.TestCase):
    def test_commitments_under_both_suites(self) -> None:
        for suite in hashes.SUITES.values():
            request = hashes.commit_request(suite, R, leaves())
            response = hashes.commit_response(suite, R, 0, [(750, 64)])
            self.assertEqual(request, number(f"request.{suite.__name__}"))
            self.assertEqual(response, number(f"response.{suite.__name__}"))

    def test_every_width_of_poseidon(self) -> None:
        total = sum(hashes.poseidon(2, range(1, n + 1)) for n in range(1, 14))
        self.assertEqual(total % hashes.P, number("poseidon.sum"))

    def test_the_signed_request(self) -> None:
        self.assertEqual(WALLET.address("bob"), EXAMPLE["bob"])
        self.assertEqual(signed(GROTH16).encode(), raw("signed"))
        self.assertEqual(signed(GROTH16).id(SERVICE), raw("request.id"))

    def test_the_reply_is_accepted_and_no_lie_is(self) -> None:
        for release, receipt in [(GROTH16, raw("receipt")), (SPARTAN, raw("spartan.receipt"))]:
            reply = check(release, receipt)
            self.assertEqual((reply.seq, reply.result, reply.rejected), (9, 750, None))
            lies: list[tuple[str, dict[str, Any]]] = [
                ("V56", {"result": 751}),
                ("V1", {"result": 750 + hashes.P}),
                ("V56", {"status": 1}),
                ("V56", {"status": 2}),
                ("V56", {"status": 256}),
                ("V56", {"r": R + 1}),
                ("V56", {"in_force": GROTH16 if release is SPARTAN else SPARTAN}),
                ("V1", {"receipt": receipt[:-1]}),
                ("V53", {"receipt": receipt[:-64] + bytes(64)}),
                ("V54", {"receipt": raw("receipt" if release is SPARTAN else "spartan.receipt")}),
            ]
            for rule, lie in lies:
                with self.subTest(lie), self.assertRaisesRegex(ValueError, rf"rule {rule}\)"):
                    check(release, **{"receipt": receipt, **lie})

    def test_bad_arguments_are_refused(self) -> None:
        bob = EXAMPLE["bob"]
        bad: list[dict[str, Value]] = [{"amount": n} for n in (-1, 1 << 128, True, "5")]
        bad += [{"to": text} for text in ("bob", bob[:-1], bob.replace("7", "8"), bob + "q")]
        bad += [{"asset": "TOOLONG"}, {"memo": 1}]
        for changes in bad:
            with self.subTest(changes), self.assertRaises(ValueError):
                leaves(**changes)
        self.assertEqual(address.to_leaf(bob.upper()), number("bob.bytes"))
