#!/usr/bin/env bash
# Puts snarkjs in $SUMAC_TOOLS/bin. It is under the GPL: Sumac runs it and never links it.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
if [ -x "$SUMAC_TOOLS/bin/snarkjs" ]; then exit 0; fi

home=$SUMAC_TOOLS/lib/snarkjs
mkdir -p "$home" "$SUMAC_TOOLS/bin"
npm install --prefix "$home" --no-audit --no-fund --ignore-scripts snarkjs@0.7.6
ln -sf ../lib/snarkjs/node_modules/.bin/snarkjs "$SUMAC_TOOLS/bin/snarkjs"
