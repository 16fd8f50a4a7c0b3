# shellcheck shell=bash
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

PYTHON=/usr/bin/python3
SCRIPT=$WORKLOADS/python/split.py
PY_SPY=$("$ROOT/qa/conda-prefix" py-spy)/bin/py-spy

# py_spy_figures LABEL [OPTION...]: of $TARGET. It leaves the cost in $PEER_LOSS.
py_spy_figures() {
    local label=$1 command
    shift
    command=("$PY_SPY" record --pid "$TARGET" --rate 999 --format raw --function -o spy.raw "$@")
    "${command[@]}" --duration 5 >/dev/null 2>&1 || fail "py-spy failed"
    sed -E 's/(\.py|<string>):[0-9]+\)/&_[j]/g; s/^/python3;/' spy.raw >spy.folded
    figure "$label: largest error of a share" "$(split_error spy.folded "${SPLIT[@]}")" points
    figure "$label: impossible caller and callee pairs" \
        "$(impossible_pairs spy.folded "${SCRIPT%.py}.calls" | wc -l)" pairs
    PEER_LOSS=$(throughput_loss 999 "${command[@]}")
    figure "$label: throughput lost at 99 Hz" "$PEER_LOSS" %
}

interpreter_figures "Python 3.11" "$PYTHON" "$SCRIPT"
our_loss=$LOSS

start_workload "$PYTHON" "$SCRIPT" 100
py_spy_figures "py-spy --nonblocking" --nonblocking
py_spy_figures py-spy
figure "throughput lost, less what py-spy loses" "$(calculate "$our_loss - $PEER_LOSS")" points \
    at-most 0
stop_workload

start_workload "$PYTHON" "$SCRIPT" 100 40
cost_figure "Python 3.11, 40 more frames"
figure "py-spy, 40 more frames: throughput lost at 99 Hz" "$(throughput_loss 499 "$PY_SPY" record \
    --pid "$TARGET" --rate 499 --format raw --function -o spy.raw)" %
stop_workload

for version in 3.9 3.10 3.12 3.13 3.14 3.15; do
    split_figures "Python $version" "$("$ROOT/qa/conda-prefix" "python=$version")/bin/python3" \
        "$SCRIPT"
done
