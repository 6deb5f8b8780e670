#!/usr/bin/env bash
# Lints the Go peer, and runs every benchmark at tiny sizes. It needs gnark-peer and nats-server on
# PATH, and takes the path of a built sumac-bench.
set -euo pipefail
bench=$(realpath "${1:?give the path of sumac-bench}")
cd "$(dirname "$0")/.."

unformatted=$(gofmt -l bench/gnark-peer)
[ -z "$unformatted" ] || { echo "run gofmt -w $unformatted" >&2; exit 1; }
go vet -C bench/gnark-peer ./...

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$bench" all --quick --out "$scratch"
# The page must have a place for every result.
cp docs/performance.md "$scratch"
"$bench" report --quick --out "$scratch" --page "$scratch/performance.md" >/dev/null
