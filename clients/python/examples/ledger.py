"""Makes an asset on a ledger, pays with it, and saves the payment's receipt."""

import argparse

from sumac_client import Client, Value, Wallet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("server", "service", "wallet", "asset", "receipt"):
        parser.add_argument(f"--{name}", required=True)
    args = parser.parse_args()
    wallet = Wallet.open(args.wallet)
    alice, bob = wallet.address("alice"), wallet.address("bob")
    script: list[tuple[str, str, dict[str, Value]]] = [
        ("bank", "create", {}),
        ("bank", "issue", {"to": alice, "amount": 10**20}),
        ("alice", "transfer", {"to": bob, "amount": 250}),
        ("bob", "retire", {"amount": 251}),
        ("alice", "balance", {}),
        ("bob", "supply", {}),
    ]
    with Client(args.server, service=args.service) as client:
        for caller, method, arguments in script:
            reply = client.call(wallet.key(caller), method, {"asset": args.asset, **arguments})
            outcome = f"rejected: {reply.rejected}" if reply.rejected else f"ok: {reply.result!s}"
            print(reply.seq, method, outcome)
            if method == "transfer":
                reply.save_receipt(args.receipt)


if __name__ == "__main__":
    main()
