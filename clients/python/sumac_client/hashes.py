"""The two hash suites, packing, and the commitments of the Groth16 backend."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from Crypto.Hash import keccak

P = 21888242871839275222246405745257275088548364400416034343698204186575808495617
FIELD_BITS = 254
BLOCK_BITS = 253
MESSAGE_DOMAIN = 2

MIMC_ROUNDS = 110
FULL_ROUNDS = 8
PARTIAL_ROUNDS = (56, 57, 56, 60, 60, 63, 64, 63, 60, 66, 60, 65)

Hash = Callable[[int, Sequence[int]], int]
"""Takes a domain and the inputs."""

Leaf = tuple[int, int]
"""A field element and its width in bits."""


@cache
def _mimc_constants() -> list[int]:
    state = keccak.new(data=b"seed", digest_bits=256).digest()
    constants = []
    for _ in range(MIMC_ROUNDS):
        state = keccak.new(data=state, digest_bits=256).digest()
        constants.append(int.from_bytes(state) % P)
    return constants


def mimc(domain: int, inputs: Sequence[int]) -> int:
    h = domain
    for m in inputs:
        x = m
        for c in _mimc_constants():
            x = pow(x + h + c, 5, P)
        h = (x + 2 * h + m) % P
    return h


def _grain(width: int, partial_rounds: int) -> Iterator[int]:
    """The 254-bit numbers of the shift register from which Poseidon's parameters are drawn."""
    # A prime field, a power as the S-box, the sizes, and ones to fill 80 bits.
    seed = f"{1:02b}{0:04b}{FIELD_BITS:012b}{width:012b}{FULL_ROUNDS:010b}{partial_rounds:010b}"
    bits = [int(bit) for bit in seed.ljust(80, "1")]

    def step() -> int:
        bits.append(bits[62] ^ bits[51] ^ bits[38] ^ bits[23] ^ bits[13] ^ bits[0])
        del bits[0]
        return bits[-1]

    for _ in range(160):
        step()
    while True:
        number = length = 0
        while length < FIELD_BITS:
            keep, bit = step(), step()
            if keep:
                number, length = 2 * number + bit, length + 1
        yield number


@cache
def _poseidon_parameters(width: int) -> tuple[list[list[int]], list[list[int]]]:
    """Each round's constants, and the Cauchy matrix that mixes the state."""
    partial_rounds = PARTIAL_ROUNDS[width - 2]
    numbers = _grain(width, partial_rounds)
    elements = (number for number in numbers if number < P)
    constants = [list(islice(elements, width)) for _ in range(FULL_ROUNDS + partial_rounds)]
    xs, ys = list(islice(numbers, width)), list(islice(numbers, width))
    return constants, [[pow(x + y, -1, P) for y in ys] for x in xs]


def _permute(state: list[int]) -> list[int]:
    rounds, matrix = _poseidon_parameters(len(state))
    for number, constants in enumerate(rounds):
        state = [x + c for x, c in zip(state, constants, strict=True)]
        partial = FULL_ROUNDS // 2 <= number < len(rounds) - FULL_ROUNDS // 2
        state = [x if partial and i > 0 else pow(x, 5, P) for i, x in enumerate(state)]
        state = [sum(m * x for m, x in zip(row, state, strict=True)) % P for row in matrix]
    return state


def poseidon(domain: int, inputs: Sequence[int]) -> int:
    h, rate = domain, len(PARTIAL_ROUNDS)
    for start in range(0, len(inputs), rate):
        h = _permute([h, *inputs[start : start + rate]])[0]
    return h


SUITES: dict[int, Hash] = {1: mimc, 2: poseidon}


def pack(leaves: Sequence[Leaf]) -> list[int]:
    blocks, used = [0], 0
    for value, width in leaves:
        if used + width > BLOCK_BITS:
            blocks.append(0)
            used = 0
        blocks[-1] |= value << used
        used += width
    return blocks


def pack_request(arguments: Sequence[Leaf]) -> list[int]:
    return pack([(0, 1), *arguments])


def pack_response(status: int, result: Sequence[Leaf]) -> list[int]:
    return pack([(1, 1), (status, 8), *result])


def commit_request(suite: Hash, r: int, arguments: Sequence[Leaf]) -> int:
    return suite(MESSAGE_DOMAIN, [r, *pack_request(arguments)])


def commit_response(suite: Hash, r: int, status: int, result: Sequence[Leaf]) -> int:
    return suite(MESSAGE_DOMAIN, [r, *pack_response(status, result)])
