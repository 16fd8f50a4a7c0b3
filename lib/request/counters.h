/* The counters that event= can name, as perf list spells them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct counter {
    uint32_t type;   /* as in struct perf_event_attr */
    uint64_t config; /* 0 for a tracepoint, whose id only the target's kernel knows */
};

/* An unknown name is an ERROR_USAGE that suggests the nearest. */
struct error *counter_find(const char *name, struct counter *out);
