"""Checking a disclosure on an auditor's word, without the trace."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from .attestation import Attestation
from .charter import Charter
from .disclosure import Opening
from .inclusion import Inclusion
from .reply import Disclosed, check_disclosure
from .wire import Violation, decode


@dataclass(frozen=True)
class Confirmation:
    """What an attestation makes of a disclosure. It is true only if its `status` is `audited`."""

    status: Literal["audited", "rejected", "pending", "contradicted", "invalid", "unknown"]
    """As `sumac-verify disclosure` gives it."""
    reason: str
    rule: str | None = None
    """The rule that is broken, such as `V55`, if the status is `invalid` or `unknown`."""
    request: Disclosed | None = None
    """What was asked and answered, if the status is `audited`, `rejected` or `pending`."""
    audited: bool = False
    """Whether the audit covers the request. Until then, a rejection too is the operator's word."""
    rests_on_one_party: bool | None = None
    """Whether one party made Groth16 keys, and can forge proofs. `None` under a bad attestation."""

    def __bool__(self) -> bool:
        return self.status == "audited"


def confirm(
    offered: Charter,
    opening: Opening,
    attestation: Attestation,
    auditor: bytes,
    prove: Callable[[int, int], bytes],
) -> Confirmation:
    """`prove` asks the server for the inclusion of a `seq` in so many epochs."""
    try:
        attested = attestation.check(auditor, offered)
    except Violation as violation:
        return Confirmation("unknown", violation.reason, violation.rule)
    is_reached = opening.receipt.outcome.seq <= attestation.last_seq
    try:
        request = check_disclosure(attested if is_reached else offered, opening)
    except Violation as violation:
        found = Confirmation("invalid", violation.reason, violation.rule)
    else:
        if is_reached:
            proof = prove(request.reply.seq, attestation.epochs)
            found = _proven(request, opening, attested, attestation.closes, proof)
        else:
            found = _stands(request, audited=False)
    return replace(found, rests_on_one_party=any(it.rests_on_one_party for it in attested.releases))


def _proven(
    request: Disclosed, opening: Opening, attested: Charter, closes: bytes, proof: bytes
) -> Confirmation:
    try:
        inclusion = decode(Inclusion.read, proof, "the server's proof")
        if inclusion.confirms(opening.receipt, attested, closes):
            return _stands(request, audited=True)
    except Violation as violation:
        return Confirmation("unknown", violation.reason, violation.rule)
    reason = "the operator signed for the request, and the audited trace has another in its place"
    return Confirmation("contradicted", reason)


def _stands(request: Disclosed, *, audited: bool) -> Confirmation:
    is_rejected = request.reply.rejected is not None
    reason = f"request {request.reply.seq} was {'rejected' if is_rejected else 'accepted'}"
    reason += ", and is audited" if audited else " by the operator's word, and is not audited yet"
    if is_rejected:
        return Confirmation("rejected", reason, request=request, audited=audited)
    return Confirmation("audited" if audited else "pending", reason, None, request, audited)
