#!/usr/bin/env bash
# Builds the first release's binaries into $SUMAC_TOOLS/bin, as sumac-0.1.0 and sumac-verify-0.1.0. It
# needs the repository's history.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
bin=$SUMAC_TOOLS/bin
if [ -x "$bin/sumac-0.1.0" ] && [ -x "$bin/sumac-verify-0.1.0" ]; then exit 0; fi

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
git -C "$(dirname "$0")/../.." archive c9fb5f4 | tar --extract --directory "$tree"
CARGO_INCREMENTAL=0 cargo build --locked --manifest-path "$tree/Cargo.toml" --target-dir "$tree/target" \
    --package sumac-apps --package sumac-verify
for name in sumac sumac-verify; do install -D "$tree/target/debug/$name" "$bin/$name-0.1.0"; done
