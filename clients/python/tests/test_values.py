"""The later types."""

import unittest

from sumac_client import Value, values

SIDE = {"enum": ["Buy", "Sell", "Both"]}


class Values(unittest.TestCase):
    def test_each_value_has_its_leaves_and_comes_back(self) -> None:
        cases: list[tuple[values.Type, Value, list[tuple[int, int]]]] = [
            ({"int": 8}, -128, [(128, 8)]),
            ({"int": 8}, 127, [(127, 8)]),
            ({"int": 128}, -1, [(2**128 - 1, 128)]),
            (
                {"bytes": 32},
                b"\x07" + bytes(30) + b"\x09",
                [(0x700, 16), (0, 80), (0, 80), (9, 80)],
            ),
            ({"bytes": 10}, b"\xff" * 10, [(2**80 - 1, 80)]),
            ({"text": 3}, "A ", [(0x412000, 24)]),
            ({"text": 12}, "ABC", [(0x4142, 16), (0x43 << 72, 80)]),
            (SIDE, "Both", [(2, 2)]),
            ({"enum": ["Only"]}, "Only", [(0, 1)]),
            ({"option": SIDE}, None, [(0, 1), (0, 2)]),
            ({"option": {"text": 1}}, "", [(1, 1), (0, 8)]),
        ]
        for kind, value, leaves in cases:
            with self.subTest(kind):
                flat = values.flatten(kind, value)
                self.assertEqual(values.fit(kind, flat), leaves)
                self.assertEqual(values.unflatten(kind, iter(flat)), value)

    def test_what_is_no_value_is_refused_both_ways(self) -> None:
        given: list[tuple[values.Type, Value]] = [
            ({"int": 8}, 128),
            ({"int": 8}, -129),
            ({"int": 8}, True),
            ({"bytes": 2}, b"a"),
            ({"text": 2}, "abc"),
            ({"text": 2}, "é"),
            ({"text": 2}, "a\n"),
            (SIDE, "buy"),
            ({"uint": 8}, None),
        ]
        for kind, value in given:
            with self.subTest(value), self.assertRaises(ValueError):
                values.flatten(kind, value)
        for kind, leaves in [(SIDE, [3]), ({"option": SIDE}, [0, 1]), ({"text": 2}, [0x41])]:
            with self.subTest(leaves), self.assertRaises(ValueError):
                values.unflatten(kind, iter(leaves))
