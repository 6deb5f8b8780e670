#!/usr/bin/env bash
# Puts grpcurl in $SUMAC_TOOLS/bin, from conda-forge or else from its source.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
if [ -x "$SUMAC_TOOLS/bin/grpcurl" ] || command -v grpcurl >/dev/null; then exit 0; fi

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$SUMAC_TOOLS/lib/grpcurl" --channel conda-forge grpcurl
    install -D "$SUMAC_TOOLS/lib/grpcurl/bin/grpcurl" "$SUMAC_TOOLS/bin/grpcurl"
elif command -v go >/dev/null; then
    GOBIN=$SUMAC_TOOLS/bin go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3
else
    echo "Install grpcurl, or micromamba or Go to fetch it with." >&2
    exit 1
fi
