"""Spends its time in stacks of the shapes that ARGV[1] names."""
import asyncio
import ctypes
import hashlib
import os
import sys
import threading


def spin(turns=20000):
    total = 0
    for i in range(turns): total += i & 3  # the busy line
    return total


def numbers():
    while True:
        yield spin()


def delegate():
    yield from numbers()


async def fetch():
    spin()
    await asyncio.sleep(0)


async def gather():
    await asyncio.gather(fetch(), fetch())


def größe():
    spin()


def 計算():
    """Its lines go backwards as well as forwards."""
    for _ in (
        1,
    ):
        größe()  # the calling line


def 𠮷():
    計算()


def descend(depth):
    return descend(depth - 1) if depth else spin()


def assorted():
    source = delegate()
    loop = asyncio.new_event_loop()
    while True:
        next(source)
        loop.run_until_complete(gather())
        sorted([20000], key=spin)
        𠮷()
        descend(300)


def left():
    while True:
        spin()


def right():
    while True:
        spin()


def digest():
    data = bytes(1 << 20)
    while True:
        hashlib.sha256(data)


def threads():
    threading.Thread(target=digest, name="the digest of many bytes").start()
    renamed = threading.Thread(target=left)
    renamed.start()
    vars(renamed)  # moves its attributes into a dict
    renamed.name = "größe 計算"
    right()


def fork_from_thread():
    if os.fork() == 0:
        right()


def workers():
    if os.fork() == 0:
        left()
    threading.Thread(target=fork_from_thread).start()
    os.wait()


def endless_list():
    """Makes the thread's state its own successor, which only Python's exit would notice."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    state = ctypes.pythonapi.PyThreadState_Get()
    ctypes.c_void_p.from_address(state + 8).value = state
    right()


def second_interpreter():
    code = "def inner():\n while True: pass\ninner()"
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
    else:
        import _xxsubinterpreters as interpreters
    interpreters.run_string(interpreters.create(), code)


def even(work):
    work()


def odd(work):
    work()


def churn():
    """Each function is freed just before the next is made, and so inherits its addresses."""
    while True:
        for caller in (even, odd):
            scope = {"spin": spin}
            exec(f"def by_{caller.__name__:_<4}(): spin(5000)", scope)
            caller(scope.popitem()[1])


print(0, 0, flush=True)
globals()[sys.argv[1]]()
