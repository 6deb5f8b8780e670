"""BN254's G1: all points of `y² = x³ + 3` modulo `Q`."""

from collections.abc import Sequence
from typing import NamedTuple, Self

Q = 21888242871839275222246405745257275088696311157297823662689037894645226208583
B = 3
SCALAR_BITS = 254
LARGER_Y, NO_POINT = 1 << 255, 1 << 254


class Point(NamedTuple):
    """The point `(x/z, y/z)`, or the identity if `z` is 0. Compare points by `compress`."""

    x: int
    y: int
    z: int

    @classmethod
    def above(cls, x: int) -> Self | None:
        """The point with this `x` and the smaller `y`, if there is one."""
        square = (x**3 + B) % Q
        y = pow(square, (Q + 1) // 4, Q)
        return cls(x, min(y, Q - y), 1) if y * y % Q == square else None

    def plus(self, other: "Point") -> "Point":
        """Renes, Costello and Batina's law, which takes identity, equal and opposite points."""
        (x1, y1, z1), (x2, y2, z2) = self, other
        xy, yz, xz = x1 * y2 + x2 * y1, y1 * z2 + y2 * z1, 3 * B * (x1 * z2 + x2 * z1)
        xx, yy, zz = 3 * x1 * x2, y1 * y2, 3 * B * z1 * z2
        more, less = yy + zz, yy - zz
        return Point(
            (xy * less - yz * xz) % Q, (more * less + xx * xz) % Q, (yz * more + xx * xy) % Q
        )

    def compress(self) -> bytes:
        """Its one encoding: `x`, little-endian, under two flags."""
        if self.z == 0:
            return NO_POINT.to_bytes(32, "little")
        inverse = pow(self.z, -1, Q)
        x, y = self.x * inverse % Q, self.y * inverse % Q
        return (x | (LARGER_Y if y > Q - y else 0)).to_bytes(32, "little")


IDENTITY = Point(0, 1, 0)


def combine(terms: Sequence[tuple[int, Point]]) -> Point:
    """The sum of each point times its scalar, which is from 0 to `2**SCALAR_BITS - 1`."""
    total = IDENTITY
    for bit in reversed(range(SCALAR_BITS)):
        total = total.plus(total)
        for scalar, point in terms:
            if scalar >> bit & 1:
                total = total.plus(point)
    return total
