#!/usr/bin/python3
"""invent-cpu-archive.py NAME LIKE: kernel.all.cpu every 10 s, for the host and the time of the
archive LIKE. The host is busiest in the afternoon."""
import math
import sys

from cpmapi import PM_CONTEXT_ARCHIVE, PM_INDOM_NULL, PM_SEM_COUNTER, PM_TIME_MSEC, PM_TYPE_U64
from pcp import pmapi, pmi

STEP_SECONDS = 10
ITEMS = {"user": 20, "sys": 22, "idle": 23}

like = pmapi.pmContext(PM_CONTEXT_ARCHIVE, sys.argv[2])
label = like.pmGetArchiveLabel()
log = pmi.pmiLogImport(sys.argv[1])
log.pmiSetHostname(label.get_hostname())
log.pmiSetTimezone("UTC")
units = log.pmiUnits(0, 1, 0, 0, PM_TIME_MSEC, 0)
for state, item in ITEMS.items():
    pmid = log.pmiID(60, 0, item)
    log.pmiAddMetric(f"kernel.all.cpu.{state}", pmid, PM_TYPE_U64, PM_INDOM_NULL, PM_SEM_COUNTER, units)

totals = dict.fromkeys(ITEMS, 0)
for second in range(label.start.tv_sec, like.pmGetArchiveEnd().tv_sec + 1, STEP_SECONDS):
    busy = 0.45 - 0.3 * math.cos((second % 86400 / 3600 - 3) * math.pi / 12)
    for state, share in {"user": 0.8 * busy, "sys": 0.2 * busy, "idle": 1 - busy}.items():
        totals[state] += round(share * STEP_SECONDS * 1000)
        log.pmiPutValue(f"kernel.all.cpu.{state}", "", str(totals[state]))
    log.pmiWrite(second, 0)
log.pmiEnd()
