"""As ../locks.c: locks.py SHAPE MILLISECONDS [UNIT_MICROSECONDS]. As ../disk.c: locks.py disk 0 FILE."""

import concurrent.futures
import os
import queue
import random
import sys
import threading
import time
from collections.abc import Callable

shape = sys.argv[1]
UNIT = int(sys.argv[3]) / 1e6 if len(sys.argv) > 3 and shape != "disk" else 0.002
ledger_lock = threading.RLock() if shape == "rlock" else threading.Lock()
# Who holds the GIL is sampled on the CPU, so a busy machine must not leave that with less time.
clock = time.process_time if shape == "gil" else time.monotonic
waiting: set[int] = set()
waited: list[float] = []
blamed: dict[str, list[float]] = {"long": [], "short": []}


def begin_wait() -> float:
    waiting.add(threading.get_ident())
    return time.monotonic()


def work(side: str, asked: float, units: int) -> None:
    began = time.monotonic()
    waiting.discard(threading.get_ident())
    waited.append(began - asked)
    waiters = len(waiting)
    time.sleep(units * UNIT)
    blamed[side].append((time.monotonic() - began) * (waiters + len(waiting)) / 2)


def hold_long() -> None:
    asked = begin_wait()
    with ledger_lock:
        work("long", asked, 3)


def hold_short() -> None:
    asked = begin_wait()
    with ledger_lock:
        work("short", asked, 1)


def acquire_long() -> None:
    asked = begin_wait()
    ledger_lock.acquire()
    work("long", asked, 3)
    ledger_lock.release()


def acquire_short() -> None:
    asked = begin_wait()
    ledger_lock.acquire()
    work("short", asked, 1)
    ledger_lock.release()


def compute(side: str, units: int) -> None:
    began, ran = time.monotonic(), time.thread_time()
    for _ in range(units * 30000):
        pass
    ran = time.thread_time() - ran
    blamed[side].append(ran)
    waited.append(time.monotonic() - began - ran)


def compute_long() -> None:
    compute("long", 3)


def compute_short() -> None:
    compute("short", 1)


def contend(calls: list[Callable[[], None]], end: float) -> None:
    while clock() < end:
        random.choice(calls)()
        if shape != "gil":
            time.sleep(UNIT / 4)


def answer_long(fd: int) -> None:
    time.sleep(15 * UNIT)
    os.write(fd, b"l")


def answer_short(fd: int) -> None:
    time.sleep(5 * UNIT)
    os.write(fd, b"s")


def serve(asks: int, answers: int) -> None:
    while True:
        (answer_long if os.read(asks, 1) == b"l" else answer_short)(answers)


def await_answer(answers: int, asks: int, side: str) -> None:
    began = time.monotonic()
    os.write(asks, side[:1].encode())
    os.read(answers, 1)
    waited.append(time.monotonic() - began)
    blamed[side].append(waited[-1])


def move_long(fd: int) -> int:
    return os.write(fd, bytes(3 << 14))


def move_short(fd: int) -> int:
    return os.write(fd, bytes(1 << 14))


def write_file(path: str) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    long = short = 0
    for _ in range(400):
        long += move_long(fd)
        short += move_short(fd)
        time.sleep(UNIT)
    print("long", long, "\nshort", short, "\nbytes", long + short)


def main() -> None:
    for idle in (threading.Event().wait, queue.Queue().get, queue.SimpleQueue().get):
        threading.Thread(target=idle, daemon=True).start()
    pool = concurrent.futures.ThreadPoolExecutor(1)
    pool.submit(int)
    if "GATE" in os.environ:
        with open(os.environ["GATE"], "rb") as gate:
            gate.read(1)
    end = clock() + int(sys.argv[2]) / 1000
    if shape == "disk":
        write_file(sys.argv[3])
        return
    if shape == "ask":
        asks, answers = os.pipe(), os.pipe()
        threading.Thread(target=serve, args=(asks[0], answers[1]), daemon=True).start()
        while clock() < end:
            await_answer(answers[0], asks[1], random.choice(["long", "short"]))
    else:
        others = {
            "gil": [compute_long, compute_short],
            "acquire": [acquire_long, acquire_short],
            "mixed": [acquire_long, hold_short],
        }
        calls = others.get(shape, [hold_long, hold_short])
        threads = [threading.Thread(target=contend, args=(calls, end)) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for name, times in (("waited", waited), *blamed.items()):
        print(name, round(sum(times) * 1e6))
    print("rounds", len(waited))


main()
