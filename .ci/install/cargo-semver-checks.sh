#!/usr/bin/env bash
# Builds cargo-semver-checks into $SUMAC_TOOLS/bin. It runs for seconds, so it is not optimised.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
if [ -x "$SUMAC_TOOLS/bin/cargo-semver-checks" ]; then exit 0; fi

CARGO_PROFILE_DEV_DEBUG=false cargo install --locked --debug --root "$SUMAC_TOOLS" \
    --target-dir "$SUMAC_TOOLS/lib/cargo-semver-checks" --version '^0.51' cargo-semver-checks
