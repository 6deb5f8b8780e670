#!/usr/bin/env bash
# Builds bench/spartan2-peer into $SUMAC_TOOLS/bin. A second run is quick.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"

cargo install --quiet --locked --path "$(dirname "$0")/../../bench/spartan2-peer" \
    --root "$SUMAC_TOOLS" --target-dir "$SUMAC_TOOLS/spartan2-peer"
