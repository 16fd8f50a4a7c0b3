/* The two kinds of line that `perf script` prints. Their parts point into the line. */
#pragma once

#include "formats/source.h"

/* Some of a line; empty if perf did not print that field. */
struct field {
    const char *text;
    size_t length;
};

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

bool perf_parse_header(struct line line, struct perf_header *header);
bool perf_parse_frame(struct field line, struct perf_frame *frame);

/* The frame that ends a header's `rest`, where samples have no call chain. */
bool perf_parse_last_frame(struct field rest, struct perf_frame *frame);

static inline bool field_is(struct field field, const char *text)
{
    return field.length == strlen(text) && memcmp(field.text, text, field.length) == 0;
}

static inline bool field_starts_with(struct field field, const char *text)
{
    return field.length >= strlen(text) && memcmp(field.text, text, strlen(text)) == 0;
}

static inline bool field_ends_with(struct field field, const char *text)
{
    size_t length = strlen(text);
    return field.length >= length && memcmp(field.text + field.length - length, text, length) == 0;
}
