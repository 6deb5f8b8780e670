#!/usr/bin/env bash
# Puts Debian's nats-server in $SUMAC_TOOLS/bin.
set -euo pipefail
exec "$(dirname "$0")/unpack-debian" nats-server
