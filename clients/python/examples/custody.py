"""Credits a deposit at a new custodian, and tries to withdraw it. `founder` must be its founder."""

import argparse

from sumac_client import Client, Value, Wallet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("server", "service", "wallet", "founder"):
        parser.add_argument(f"--{name}", required=True)
    args = parser.parse_args()
    wallet = Wallet.open(args.wallet)
    own = wallet.address(args.founder)
    source: dict[str, Value] = {"transaction": bytes(range(32)), "index": 0}
    script: list[tuple[str, dict[str, Value]]] = [
        ("appoint", {"role": "Compliance", "to": own}),
        ("list", {"asset": "EUR", "fee_rate": 10**16, "limit": 1000}),
        ("deposit", {**source, "asset": "EUR", "to": own, "amount": 900}),
        ("transfer", {"asset": "EUR", "to": own, "amount": 101, "max_fee": None}),
        ("withdraw", {"id": 1, "asset": "EUR", "amount": 500, "to": "DE89370400440532013000"}),
        ("release", {"id": 1}),
        ("release", {"id": 1}),
    ]
    with Client(args.server, service=args.service) as client:
        for method, arguments in script:
            reply = client.call(wallet.key(args.founder), method, arguments)
            print(reply.seq, method, reply.rejected or reply.result, reply.time)


if __name__ == "__main__":
    main()
