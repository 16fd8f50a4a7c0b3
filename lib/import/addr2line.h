/* Finds the functions that are inlined at a frame of `perf script`, through a running addr2line(1)
 * for each module. */
#pragma once

#include "base/error.h"
#include "import/perf_line.h"

struct addr2line;

struct addr2line_function {
    char *name;
    char *place; /* file:line */
};

struct addr2line *addr2line_new(void);
void addr2line_free(struct addr2line *tool);

/* Gives the functions, innermost first; they last until the next call. There are none if the module
 * is not here, is another build or has no debug information, nor after a failure.
 * `returns_here` is for a caller's frame, whose address follows the call. */
struct error *addr2line_ask(struct addr2line *tool, const struct perf_frame *frame,
                            bool returns_here, const struct addr2line_function **functions,
                            size_t *count);
