#!/usr/bin/env bash
# Puts Debian's nats-server in $SUMAC_TOOLS/bin. The package is unpacked, not installed, so that
# no system service starts.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
if [ -x "$SUMAC_TOOLS/bin/nats-server" ] || command -v nats-server >/dev/null; then exit 0; fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
apt-get download -qq nats-server || { apt-get update -qq && apt-get download -qq nats-server; }
dpkg-deb --extract nats-server_*.deb root
install -D "$(find root -type f -path '*bin/nats-server')" "$SUMAC_TOOLS/bin/nats-server"
