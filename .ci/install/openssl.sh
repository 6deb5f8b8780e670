#!/usr/bin/env bash
# Puts Debian's openssl in $SUMAC_TOOLS/bin.
set -euo pipefail
exec "$(dirname "$0")/unpack-debian" openssl
