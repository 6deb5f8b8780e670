"""Goes on from ledger.py: sends a saved request, pays in order, and reads what the payee sees."""

import argparse

from sumac_client import Client, Request, Wallet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("server", "service", "wallet", "asset", "saved", "disclosure"):
        parser.add_argument(f"--{name}", required=True)
    args = parser.parse_args()
    wallet = Wallet.open(args.wallet)
    alice, cyd, to = wallet.key("alice"), wallet.key("cyd"), wallet.address("cyd")
    with Client(args.server, service=args.service) as client:
        reply = client.submit(Request.open(args.saved, service=args.service))
        print(reply.seq, "published", reply.published)

        payments = ({"asset": args.asset, "to": to, "amount": amount} for amount in (5, 7))
        requests = (client.sign(alice, "transfer", it, refresh=False) for it in payments)
        for reply in client.submit_ordered(requests):
            print(reply.seq, reply.rejected or "paid")
        reply.disclosure.save(args.disclosure)

        answer = client.query(cyd, "balance", {"asset": args.asset})
        print("balance", answer.result, "as of", answer.as_of)
        for page in client.follow(cyd):
            for request in page.requests:
                print(request.reply.seq, request.method, "of", request.arguments["amount"])
            if page.through >= reply.seq:
                break


if __name__ == "__main__":
    main()
