#!/usr/bin/env bash
# Installs what the TypeScript client and the web page need, and builds both in this checkout.
set -euo pipefail
cd "$(dirname "$0")/../../clients"
npm ci --no-audit --no-fund --ignore-scripts
npm run --silent build
