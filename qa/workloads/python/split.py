"""Serves requests of about ARGV[1] microseconds, whose time splits 40:30:20:10 between four paths.

They all end in the same function, so only the whole stack tells them apart. ARGV[2] adds that many
distinct frames above them, as a framework does.
"""
import random
import sys
import time


def spin(turns):
    total = 0
    for i in range(turns):
        total += i & 3
    return total


def query(turns):
    return spin(turns)


def browse(turns):
    return query(turns)


def rank(turns):
    return spin(turns)


def search(turns):
    return max([turns], key=rank)


def rows(turns):
    yield spin(turns)


def export(turns):
    return sum(rows(turns))


class Cart:
    def pay(self, turns):
        return spin(turns)


def checkout(turns):
    return Cart().pay(turns)


def serve(turns):
    handlers = [browse] * 40 + [search] * 30 + [export] * 20 + [checkout] * 10
    random.shuffle(handlers)
    served, reported = 0, time.monotonic()
    while True:
        for handler in handlers:
            handler(turns)
        served += len(handlers)
        now = time.monotonic()
        if now - reported > 0.05:
            print(served, now, flush=True)
            reported = now


def main():
    began = time.process_time()
    spin(300_000)
    turns = int(float(sys.argv[1]) * 0.3 / (time.process_time() - began))
    entry = serve
    for layer in range(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
        scope = {"inner": entry}
        padding = "; ".join(f"v{i} = turns + {i}" for i in range(100))
        exec(f"def layer{layer}(turns): {padding}; inner(turns)", scope)
        entry = scope[f"layer{layer}"]
    entry(turns)


main()
