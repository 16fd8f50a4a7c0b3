"""Threads and tasks that wait in known ways: "waits", "crowd N", "tasks N" or "restless N".

It writes the file `ready` once all have been started.
"""

import asyncio
import concurrent.futures
import pathlib
import random
import sys
import threading
import time
from typing import AsyncIterator, Callable

accounts = threading.Lock()
orders = threading.RLock()
ledger = threading.Lock()
taken_by_hand = threading.Lock()
both = threading.Barrier(2)
never = threading.Event()


def start(name: str, function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, name=name)
    thread.start()
    return thread


def pay() -> None:
    with accounts:
        both.wait()
        with orders:
            pass


def refund() -> None:
    with orders:
        both.wait()
        with accounts:
            pass


def hold_and_sleep() -> None:
    with ledger:
        both.wait()
        time.sleep(3600)


def post() -> None:
    with ledger:
        pass


def inherit() -> None:
    with taken_by_hand:
        pass


def await_reply() -> None:
    never.wait()


def waits() -> None:
    sleeper = start("sleeper", hold_and_sleep)
    both.wait()
    start("payer", pay)
    start("refunder", refund)
    for number in range(3):
        start(f"poster-{number}", post)
    taken_by_hand.acquire()
    start("heir", inherit)
    start("caller", await_reply)
    pool = concurrent.futures.ThreadPoolExecutor(1)
    pool.submit(int).result()
    pathlib.Path("ready").touch()
    sleeper.join()


async def rows() -> AsyncIterator[int]:
    await asyncio.sleep(3600)
    yield 1


async def query() -> None:
    async for _ in rows():
        pass


async def handle() -> None:
    await query()


async def watch(event: asyncio.Event) -> None:
    await event.wait()


async def serve(count: int) -> None:
    await asyncio.gather(*(handle() for _ in range(count)))


async def tasks(count: int) -> None:
    """Three quarters are awaited by serve(), and the others by no task."""
    event = asyncio.Event()
    watchers = [asyncio.ensure_future(watch(event)) for _ in range(count // 4)]
    finished = asyncio.ensure_future(asyncio.sleep(0))
    await finished
    server = asyncio.ensure_future(serve(count - len(watchers)))
    asyncio.get_running_loop().call_later(0.01, pathlib.Path("ready").touch)
    await server


async def long_wait(scale: float) -> None:
    await asyncio.sleep(0.3 * scale)


async def short_wait(scale: float) -> None:
    await asyncio.sleep(0.1 * scale)


async def client() -> None:
    while True:
        scale = 0.5 + random.random()
        await asyncio.ensure_future(long_wait(scale))
        await asyncio.ensure_future(short_wait(scale))


async def restless(count: int) -> None:
    """Tasks come and go. Of their time, three quarters are in long_wait()."""
    asyncio.get_running_loop().call_later(1, pathlib.Path("ready").touch)
    await asyncio.gather(*(client() for _ in range(count)))


if sys.argv[1] == "restless":
    asyncio.run(restless(int(sys.argv[2])))
elif sys.argv[1] == "waits":
    waits()
elif sys.argv[1] == "tasks":
    asyncio.run(tasks(int(sys.argv[2])))
else:
    threading.stack_size(256 << 10)
    for index in range(int(sys.argv[2])):
        start(f"crowd-{index}", await_reply)
    pathlib.Path("ready").touch()
