# What .ci/run and .ci/release share. Both source it from the root of the checkout.
# shellcheck shell=bash
export SUMAC_TOOLS=${SUMAC_TOOLS:-$PWD/target/tools}
export CARGO_INCREMENTAL=0 PATH=$SUMAC_TOOLS/bin:$PATH

# Of the tests that need outside programs, .ci/release runs these, and .ci/run all others.
# shellcheck disable=SC2034
slow_tests=(
    three_contributions_give_keys_that_serve_and_that_an_auditor_can_follow
    an_honest_hash_beside_a_weakened_key_fails_whichever_files_come_with_it
    chromium_lays_out_both_reports_wide_and_narrow
    registry::peers::
    old_binaries::
)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() {
    printf '\n== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

install_tools() {
    local tool
    for tool in "$@"; do ".ci/install/$tool.sh"; done
}

# Runs the shell commands on standard input in a folder. Whatever they leave running is stopped.
run_in() {
    local commands
    commands=$(cat)
    (cd "$1" && bash -euxc "trap 'jobs -p | xargs -r kill; wait' EXIT; $commands")
}
