#!/usr/bin/env bash
# Builds two witnesses and Tessera's fsck into $SUMAC_TOOLS/bin. litewitness also needs OpenSSH's agent.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
command -v ssh-agent >/dev/null || { echo "litewitness needs ssh-agent; install OpenSSH" >&2; exit 1; }
if [ -x "$SUMAC_TOOLS/bin/tessera-fsck" ]; then exit 0; fi
command -v go >/dev/null || { echo "the peers need Go on PATH; install it" >&2; exit 1; }

mkdir -p "$SUMAC_TOOLS/bin"
GOBIN=$(realpath "$SUMAC_TOOLS/bin")
export GOBIN
go install filippo.io/torchwood/cmd/{litewitness,witnessctl}@v0.6.1
go install sigsum.org/sigsum-go/cmd/sigsum-witness@v0.14.1
go install github.com/transparency-dev/tessera/cmd/fsck@v1.0.4
# Under its own name it would hide the system's.
mv "$GOBIN/fsck" "$GOBIN/tessera-fsck"
