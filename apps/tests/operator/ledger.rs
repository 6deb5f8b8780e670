//! The ledger's edge cases, through the binary.

use crate::local::Variant;
use crate::under;

under!(mimc, poseidon, spartan: each_edge_case_is_answered_rightly_proven_and_audited);

fn each_edge_case_is_answered_rightly_proven_and_audited(variant: Variant) {
    let service = variant.init("ledger");
    let server = service.serve(&["--audit-interval", "0"]);
    let issue = |asset, amount| ["issue", asset, "to=ann", amount];
    let transfer = |to, amount| ["transfer", "asset=USD", to, amount];
    server.call("bank", &["create", "asset=USD"]);
    server.call("bank", &issue("asset=USD", "amount=100"));

    server.call("ann", &transfer("to=ann", "amount=60"));
    let overflowing = format!("amount={}", u128::MAX - 99);
    for (caller, words, reason) in [
        ("ann", transfer("to=bob", "amount=101"), "InsufficientFunds"),
        ("bob", issue("asset=USD", "amount=1"), "NotIssuer"),
        ("bank", issue("asset=EUR", "amount=1"), "UnknownAsset"),
        ("bank", issue("asset=USD", &overflowing), "SupplyOverflow"),
    ] {
        assert_eq!(server.rejection(caller, &words), reason);
    }
    assert_eq!(service.audit(), 7);

    assert_eq!(
        server.call("ann", &["balance", "asset=USD"])["result"],
        "100"
    );
    assert_eq!(
        server.call("bob", &["supply", "asset=USD"])["result"],
        "100"
    );
    assert_eq!(service.audit(), 9);
    let verdict = service.verify();
    assert_eq!(
        (verdict.audited, verdict.unaudited, verdict.epochs),
        (9, 0, 2)
    );
    server.stop();
}
