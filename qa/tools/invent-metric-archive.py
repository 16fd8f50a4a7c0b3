#!/usr/bin/python3
"""invent-metric-archive.py NAME MINUTES START+SECONDS...: metrics every 10 s to go with those
arguments of invent-archive. The backups write to sdb, take memory and slow requests down."""
import random
import sys

from cpmapi import (
    PM_INDOM_NULL,
    PM_SEM_COUNTER,
    PM_SEM_DISCRETE,
    PM_SEM_INSTANT,
    PM_SPACE_KBYTE,
    PM_TYPE_STRING,
    PM_TYPE_U64,
)
from pcp import pmi

START_SECONDS = 1773446400
STEP_SECONDS = 10

busy: set[int] = set()
for stretch in sys.argv[3:]:
    start, seconds = map(int, stretch.split("+"))
    busy.update(range(start, start + seconds))

log = pmi.pmiLogImport(sys.argv[1])
log.pmiSetHostname("invented")
log.pmiSetTimezone("UTC")
kbytes, plain = log.pmiUnits(1, 0, 0, PM_SPACE_KBYTE, 0, 0), log.pmiUnits(0, 0, 0, 0, 0, 0)
disks = log.pmiInDom(60, 1)
METRICS = [
    ("disk.dev.write_bytes", PM_TYPE_U64, disks, PM_SEM_COUNTER, kbytes),
    ("mem.util.used", PM_TYPE_U64, PM_INDOM_NULL, PM_SEM_INSTANT, kbytes),
    ("app.requests", PM_TYPE_U64, PM_INDOM_NULL, PM_SEM_COUNTER, plain),
    ("app.limit", PM_TYPE_U64, PM_INDOM_NULL, PM_SEM_INSTANT, plain),
    ("hinv.ndisk", PM_TYPE_U64, PM_INDOM_NULL, PM_SEM_DISCRETE, plain),
    ("app.version", PM_TYPE_STRING, PM_INDOM_NULL, PM_SEM_DISCRETE, plain),
]
for item, (name, kind, indom, semantics, units) in enumerate(METRICS):
    log.pmiAddMetric(name, log.pmiID(60, 9, item), kind, indom, semantics, units)
log.pmiAddInstance(disks, "sda", 0)
log.pmiAddInstance(disks, "sdb", 1)

random.seed(1)
sda = sdb = requests = 0
used = 1000000
log.pmiPutValue("hinv.ndisk", "", "2")
log.pmiPutValue("app.version", "", "1.0")
for second in range(0, 60 * int(sys.argv[2]) + 1, STEP_SECONDS):
    backup = sum(past in busy for past in range(second - STEP_SECONDS, second))
    sda += random.randrange(2000)
    sdb += random.randrange(2000) + 1000 * backup
    used += random.randrange(-500, 500) + 300 * backup
    # The application restarts each half hour.
    requests = (requests if second % 1800 else 0) + random.randrange(900, 1100) - 70 * backup
    for name, instance, value in [
        ("disk.dev.write_bytes", "sda", sda),
        ("disk.dev.write_bytes", "sdb", sdb),
        ("mem.util.used", "", used),
        ("app.requests", "", requests),
        ("app.limit", "", 7),
    ]:
        log.pmiPutValue(name, instance, str(value))
    log.pmiWrite(START_SECONDS + second, 0)
log.pmiEnd()
