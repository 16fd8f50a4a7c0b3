/* The two kinds of line that `perf script` prints. A field that perf left out is empty. */
#pragma once

#include "lines/field.h"

/* comm [pid/]tid [cpu] time: period event: rest */
struct perf_header {
    struct field comm, pid, tid, event, rest;
    uint64_t time_ns; /* READER_NO_TIME if absent */
    uint64_t period;  /* 0 if absent */
};

/* address symbol+0xoffset (module) */
struct perf_frame {
    struct field address, symbol, module;
    struct field offset; /* with its "+" */
};

bool perf_parse_header(struct field line, struct perf_header *header);
bool perf_parse_frame(struct field line, struct perf_frame *frame);

/* The frame that ends a header's `rest`, where samples have no call chain. */
bool perf_parse_last_frame(struct field rest, struct perf_frame *frame);
