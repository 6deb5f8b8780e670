#!/usr/bin/env bash
# Builds bench/gnark-peer into $SUMAC_TOOLS/bin. Go's cache makes a second run quick.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
command -v go >/dev/null || { echo "gnark-peer needs Go on PATH; install it" >&2; exit 1; }

mkdir -p "$SUMAC_TOOLS/bin"
binary=$(realpath "$SUMAC_TOOLS/bin")/gnark-peer
go build -C "$(dirname "$0")/../../bench/gnark-peer" -buildvcs=false -o "$binary" .
