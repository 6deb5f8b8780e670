#!/usr/bin/env bash
# Runs snarkjs's multi-party Groth16 setup on all circuits of a program. See docs/keys.md.
set -euo pipefail

usage() {
    cat >&2 <<'END'
Usage:
  ceremony.sh start PROGRAM PTAU OUT [--hash SUITE] [--max-log-size N]
      Exports the program's circuits and makes their starting keys from a powers-of-tau file.
  ceremony.sh contribute IN OUT NAME
      Adds your secret randomness to every key, and prints the hashes to publish.
  ceremony.sh beacon IN OUT HEX
      Adds a public random value that was announced before anyone could know it.
  ceremony.sh verify IN PTAU
      Checks every key against the .r1cs file beside it, and lists its contributions.

Each round is a folder with CIRCUIT.r1cs and CIRCUIT.zkey for every circuit. OUT must not exist.
Set SUMAC to your own binary if the program is not in `sumac`.
END
    exit 2
}

die() {
    echo "error: $*" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || die "$1 is not on PATH; $2"
}

# Runs snarkjs and passes on what it says. Some of its commands exit 0 after a failure, so the
# first argument is text that it prints only on success.
snark() {
    local success=$1 said status=0
    shift
    said=$(snarkjs "$@" 2>&1) || status=$?
    # Contributors choose their own names, which must not reach a terminal as escape sequences.
    said=$(LC_ALL=C sed $'s/\e\\[[0-9;]*m//g; s/^.*\\] *snarkJS: //' <<<"$said" |
        LC_ALL=C tr -c '\t\n -~' '?')
    if [ "$status" -ne 0 ] || [[ $said != *"$success"* ]]; then
        echo "$said" >&2
        die "snarkjs $1 $2 failed"
    fi
    sed -n '/[Hh]ash:/,$p' <<<"$said"
}

# A round is made in a folder beside OUT and renamed, so that no one passes on half of it.
begin_round() {
    out=${1%/}
    [ ! -e "$out" ] || die "$out exists; name a new folder"
    round=$(mktemp -d -- "$out.partial.XXXXXX")
    trap 'rm -rf -- "$round"' EXIT
}

# From here on the round is whole, and a failure keeps it: its hashes are printed, and its secrets
# are gone. BSD's tools take no option, not even `--`, after the first operand.
end_round() {
    trap 'echo "error: the round is whole, but still in $round; rename that folder" >&2' EXIT
    chmod -- 755 "$round"
    [ ! -e "$out" ] || die "$out has appeared meanwhile"
    mv -- "$round" "$out"
    trap - EXIT
    echo "wrote $out" >&2
}

# Sets `circuits` to the names of the circuits in a folder.
list_circuits() {
    circuits=()
    local file
    for file in "$1"/*.r1cs; do
        [ -f "$file" ] || die "$1 holds no .r1cs file; name the folder of the last round"
        circuits+=("$(basename -- "$file" .r1cs)")
    done
}

start() {
    [ $# -ge 3 ] || usage
    local program=$1 ptau=$2 circuit
    [ -f "$ptau" ] || die "$ptau is not a file"
    need "${SUMAC:-sumac}" "install it, or set SUMAC"
    begin_round "$3"
    "${SUMAC:-sumac}" circuits "$program" --export "$round" "${@:4}" >/dev/null
    rm -- "$round"/*.wtns
    list_circuits "$round"
    for circuit in "${circuits[@]}"; do
        echo "$circuit"
        snark "Circuit hash" groth16 setup "$round/$circuit.r1cs" "$ptau" "$round/$circuit.zkey"
    done
    end_round
}

# Makes a new round by running the function $3 on each old key and the path of its successor.
next_round() {
    local circuit
    list_circuits "$1"
    begin_round "$2"
    for circuit in "${circuits[@]}"; do
        echo "$circuit"
        cp -- "$1/$circuit.r1cs" "$round/"
        "$3" "$1/$circuit.zkey" "$round/$circuit.zkey"
    done
    end_round
}

# The randomness goes through a pipe: arguments are visible to other users, and files outlive us.
add_secret() {
    { od -v -An -tx1 -N64 /dev/urandom | tr -d ' \n' && echo; } |
        snark "Contribution Hash" zkey contribute "$1" "$2" --name="$name"
}

add_beacon() {
    snark "Contribution Hash" zkey beacon "$1" "$2" "$beacon" 10 --name=beacon
}

verify() {
    local circuit
    list_circuits "$1"
    for circuit in "${circuits[@]}"; do
        echo "$circuit"
        snark "ZKey Ok!" zkey verify "$1/$circuit.r1cs" "$2" "$1/$circuit.zkey"
    done
}

case "${1:-} $#" in
    "start "* | "contribute 4" | "beacon 4" | "verify 3") ;;
    *) usage ;;
esac
need snarkjs "run: npm install --global snarkjs@0.7.6"
case $1 in
    start) start "${@:2}" ;;
    contribute) name=$4 && next_round "$2" "$3" add_secret ;;
    beacon)
        [[ $4 =~ ^([0-9a-fA-F]{2}){16,64}$ ]] || die "the beacon must be 16 to 64 bytes in hex"
        beacon=$4 && next_round "$2" "$3" add_beacon
        ;;
    verify) verify "$2" "$3" ;;
esac
