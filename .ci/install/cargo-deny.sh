#!/usr/bin/env bash
# Puts cargo-deny in $SUMAC_TOOLS/bin, from conda-forge or else from its source.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
if [ -x "$SUMAC_TOOLS/bin/cargo-deny" ] || command -v cargo-deny >/dev/null; then exit 0; fi

if command -v micromamba >/dev/null; then
    prefix=$SUMAC_TOOLS/lib/cargo-deny
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge cargo-deny=0.19
    install -D "$prefix/bin/cargo-deny" "$SUMAC_TOOLS/bin/cargo-deny"
else
    cargo install --locked --root "$SUMAC_TOOLS" --version '^0.19' cargo-deny
fi
