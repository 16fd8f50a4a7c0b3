/* One CPU's ring buffer, and the records that our events write into it. */
#pragma once

#include "base/cursor.h"
#include "ipc/feed.h"
#include "perf/cpus.h"

#include <linux/perf_event.h>
#include <string.h>

/* Positions count bytes for ever, as the kernel's do. */
struct ring {
    struct cpu cpu;
    int fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* a power of two */
};

/* Every event that writes to a ring has these, so that all its records begin or end alike. A sample
 * has the event first, and other records have it last. */
#define RING_COMMON_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER)

enum {
    RING_MAX_RAW_BYTES = 256
};

struct ring_record {
    uint64_t position;
    struct perf_event_header header;
    /* The task that was running, when, and the event that wrote the record. */
    struct {
        uint32_t pid, tid;
        uint64_t time_ns;
        uint64_t event_id;
    } by;
};

static inline bool ring_is_switch(const struct ring_record *record)
{
    return record->header.type == PERF_RECORD_SWITCH ||
           record->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
}

/* Lets the kernel reuse everything before `position`. */
static inline void ring_release(struct ring *ring, uint64_t position)
{
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

/* Copies across the ring's end if need be. `size` is at most the ring's. With a constant size, this
 * is a few moves. */
static inline void ring_copy(const struct ring *ring, uint64_t position, void *out, size_t size)
{
    size_t offset = position & (ring->size - 1), room = ring->size - offset;
    if (size <= room) {
        memcpy(out, ring->data + offset, size);
    } else {
        memcpy(out, ring->data + offset, room);
        memcpy((uint8_t *)out + room, ring->data, size - room);
    }
}

/* False if no whole record lies between `position` and `head`. */
bool ring_peek(const struct ring *ring, uint64_t position, uint64_t head, struct ring_record *out);

/* Likewise for the first sample from `position` on. */
bool ring_peek_sample(const struct ring *ring, uint64_t position, uint64_t head,
                      struct ring_record *out);

/* Starts to load the record after this one, on the guess that it is much alike. Samples lie pages
 * apart and another CPU wrote them, so reading one mostly waits for memory. */
void ring_prefetch_after(const struct ring *ring, const struct ring_record *record, uint64_t head);

/* What follows the header of a record other than a sample, copied to `space`. */
struct cursor ring_body(const struct ring *ring, const struct ring_record *record, void *space,
                        size_t size);

/* A sample, but for its stack, which is still in the ring at `stack_position`. */
struct ring_sample {
    uint64_t stack_position;
    uint64_t address;   /* that a page fault was on */
    uint32_t raw_bytes; /* of a tracepoint's or probe's payload; a longer one is cut */
    uint8_t raw[RING_MAX_RAW_BYTES];
    union {
        struct sample sample;
        uint64_t space[sizeof(struct sample) / 8 + SAMPLE_MAX_KERNEL_DEPTH];
    };
};

/* `sample_type` is that of the event that wrote it. The weight is its period, if it has one. Leaves
 * names to the caller. False if the record is malformed. */
bool ring_read_sample(const struct ring *ring, const struct ring_record *record,
                      uint64_t sample_type, struct ring_sample *out);

/* Writes sample_size() bytes: the sample with its stack. */
void ring_copy_sample(const struct ring *ring, const struct ring_sample *from, void *out);
