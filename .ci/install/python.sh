#!/usr/bin/env bash
# Puts `sumac-python` in $SUMAC_TOOLS/bin: a Python that has this checkout's client and its linters.
set -euo pipefail
: "${SUMAC_TOOLS:?set SUMAC_TOOLS to the folder for tools}"
client=$(cd "$(dirname "$0")/../../clients/python" && pwd)
venv=$SUMAC_TOOLS/lib/python

[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
# This runs every time, since it also generates the messages from the .proto file.
"$venv/bin/pip" install --quiet --disable-pip-version-check --editable "${client}[dev]"
mkdir -p "$SUMAC_TOOLS/bin"
printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$venv/bin/python" >"$SUMAC_TOOLS/bin/sumac-python"
chmod +x "$SUMAC_TOOLS/bin/sumac-python"
