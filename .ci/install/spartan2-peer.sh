#!/usr/bin/env bash
# Builds bench/spartan2-peer into $SUMAC_TOOLS/bin. It is built as spartan2's authors build their
# benchmarks: for this CPU, and with jemalloc, which needs a C compiler and make.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"

RUSTFLAGS='-C target-cpu=native' cargo install --quiet --locked --features tikv-jemallocator \
    --path "$(dirname "$0")/../../bench/spartan2-peer" \
    --root "$SUMAC_TOOLS" --target-dir "$SUMAC_TOOLS/spartan2-peer"
