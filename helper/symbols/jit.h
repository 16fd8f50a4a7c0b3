/* Names for generated code, from the files that a process writes for profilers. Both kinds are
 * hostile, and grow while they are read. Where ranges overlap, the later entry wins. */
#pragma once

#include "base/cleanup.h"

#include <stdint.h>

enum jit_format {
    JIT_PERF_MAP, /* /tmp/perf-PID.map */
    JIT_DUMP      /* jit-PID.dump */
};

struct jit_names;

struct jit_names *jit_names_new(void);
void jit_names_free(struct jit_names *names);
DEFINE_AUTO(jit_names_free, struct jit_names *)

/* Takes `fd`, in place of any earlier file of that format. */
void jit_names_set_file(struct jit_names *names, enum jit_format format, int fd);

/* Reads what has been added since the last call. Cheap when nothing has. */
void jit_names_refresh(struct jit_names *names);

/* The name of the code that was at `address` at `time_ns` (CLOCK_MONOTONIC, which only a jitdump
 * can tell), or NULL. The string lasts until the next refresh. */
const char *jit_names_find(struct jit_names *names, uint64_t address, uint64_t time_ns);
