"""Checks disclosures against an auditor's attestation."""

import argparse
from pathlib import Path

from sumac_client import Client, Disclosure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("server", "service", "attestation", "auditor"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("disclosures", nargs="+")
    args = parser.parse_args()
    attestation = Path(args.attestation).read_bytes()
    with Client(args.server, service=args.service) as client:
        for disclosure in map(Disclosure.open, args.disclosures):
            found = client.confirm(disclosure, attestation=attestation, auditor=args.auditor)
            print(f"{found.status}: {found.reason}")
            if request := found.request:
                print(" ", request.caller, request.method, request.arguments)
            if found.rests_on_one_party:
                print("  one party made the keys, and can forge any proof")


if __name__ == "__main__":
    main()
