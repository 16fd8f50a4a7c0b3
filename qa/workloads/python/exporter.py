"""A server that now and then also exports its orders, which is all that it writes."""
import hashlib
import json
import random
import time
import zlib
from typing import BinaryIO


def render_page(rows: int) -> str:
    return json.dumps([{"id": i, "name": "x" * 20} for i in range(rows)])


def check_password() -> bytes:
    return hashlib.pbkdf2_hmac("sha256", b"a", b"b", 1500)


def export_orders(out: BinaryIO) -> None:
    data = render_page(100).encode() * 40
    packed = zlib.compress(data, 9)  # the slow line
    out.seek(0)
    out.write(packed)
    out.flush()


def serve(out: BinaryIO) -> None:
    lengths = random.Random(1)
    while True:
        for exports in (False, True):
            end = time.monotonic() + lengths.uniform(1, 2 if exports else 4)
            while time.monotonic() < end:
                render_page(400)
                check_password()
                if exports:
                    export_orders(out)
                time.sleep(0.005)


with open("orders", "wb") as orders:
    serve(orders)
