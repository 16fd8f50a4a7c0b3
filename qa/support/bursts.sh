# shellcheck shell=bash
# Loops of calls that come too fast to take each. They keep the kernel setting and removing probes
# under a flood, so they run only in a guest.
# shellcheck source=qa/support/probes.sh
source "$ROOT/qa/support/probes.sh"

# record_loop SHAPE MILLISECONDS KEY=VALUE...: leaves the number of calls in ./made.
record_loop() {
    [[ -n ${QA_GUEST:-} ]] || fail "run it under qa/guest/run"
    spawn_gated ./calls "$1" "$2" >loop.out
    record_gated "pid=$TARGET" hz=499 "${@:3}" >top
    sed -n 's/^calls //p' loop.out >made
}

# It makes three calls in four.
share_of_often() {
    folded_share out.folded ';often' ';(often|seldom)'
}
