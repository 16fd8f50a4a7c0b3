/* The kernel's tracepoints, as tracefs describes them. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* `event` is SUBSYSTEM:NAME. The id is the `config` of a PERF_TYPE_TRACEPOINT. */
struct error *tracefs_id(const char *event, uint64_t *id);

/* Where a field of eight bytes lies in the event's raw samples. */
struct error *tracefs_field(const char *event, const char *field, unsigned *offset);

/* Likewise for a field of that size, or with 0 for an array of any. */
struct error *tracefs_sized_field(const char *event, const char *field, unsigned bytes,
                                  unsigned *offset);

/* Fails unless the pids in tracepoints' fields are those of this process's namespace. */
struct error *tracefs_check_pids(void);

static inline uint32_t tracefs_u32(struct cursor raw, unsigned offset)
{
    cursor_seek(&raw, offset);
    return cursor_u32(&raw);
}

/* The value of a field of eight bytes; 0 if the sample is too short. */
static inline uint64_t tracefs_value(struct cursor raw, unsigned offset)
{
    cursor_seek(&raw, offset);
    return cursor_u64(&raw);
}
