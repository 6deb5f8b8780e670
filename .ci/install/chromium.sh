#!/usr/bin/env bash
# Installs Debian's Chromium, in which the auditor's report is tested. It needs too many libraries
# to unpack into $SUMAC_TOOLS.
set -euo pipefail
if command -v chromium >/dev/null; then exit 0; fi
if [ "$(id -u)" != 0 ]; then
    echo "chromium is not on PATH: install it, or run this script as root" >&2
    exit 1
fi

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends chromium fonts-liberation >/dev/null
