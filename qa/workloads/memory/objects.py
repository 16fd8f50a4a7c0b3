"""As blocks.c, in Python. `small` leaks objects of the interpreter's own arenas, and `large` blocks
of malloc(). Both have large temporaries, as has `steady`, which does not leak."""

import os
import signal
import sys
import time

TEMPORARY = 1 << 20
LEAK = TEMPORARY // 19
kept: list[object] = []


def temporary() -> int:
    return (b"t" * TEMPORARY).count(b"x")


def leak(size: int) -> None:
    kept.append([b"l" * (size - sys.getsizeof(b"")) for _ in range(LEAK // size)])


def main(shape: str, milliseconds: int) -> None:
    size = {"small": 400, "large": LEAK, "steady": 0}[shape]
    if "GATE" in os.environ:
        with open(os.environ["GATE"], "rb") as gate:
            gate.read(1)
    rounds, began = 0, time.process_time_ns()
    while time.process_time_ns() - began < milliseconds * 1_000_000:
        temporary()
        if size:
            leak(size)
        rounds += 1
    leaked = rounds * LEAK if size else 0
    print(f"bytes {rounds * TEMPORARY + leaked}\nleaked {leaked}\nrounds {rounds}")
    print(f"cpu_ns {time.process_time_ns() - began}", flush=True)
    if "STAY" in os.environ:
        signal.pause()


main(sys.argv[1], int(sys.argv[2]))
