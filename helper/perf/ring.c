#include "perf/ring.h"

#include "base/memory.h"

#include <sys/param.h>

enum {
    PREFETCHED_BYTES = 1536
};

static inline bool peek_header(const struct ring *ring, uint64_t position, uint64_t head,
                               struct ring_record *out)
{
    if (position >= head)
        return false;
    out->position = position;
    ring_copy(ring, position, &out->header, sizeof(out->header));
    return out->header.size >= sizeof(out->header) + sizeof(out->by) &&
           out->header.size <= head - position;
}

bool ring_peek(const struct ring *ring, uint64_t position, uint64_t head, struct ring_record *out)
{
    if (!peek_header(ring, position, head, out))
        return false;
    if (out->header.type != PERF_RECORD_SAMPLE) {
        ring_copy(ring, position + out->header.size - sizeof(out->by), &out->by, sizeof(out->by));
        return true;
    }
    position += sizeof(out->header);
    ring_copy(ring, position, &out->by.event_id, sizeof(out->by.event_id));
    ring_copy(ring, position + sizeof(out->by.event_id), &out->by,
              sizeof(out->by) - sizeof(out->by.event_id));
    return true;
}

bool ring_peek_sample(const struct ring *ring, uint64_t position, uint64_t head,
                      struct ring_record *out)
{
    for (; peek_header(ring, position, head, out); position += out->header.size) {
        if (out->header.type == PERF_RECORD_SAMPLE)
            return ring_peek(ring, position, head, out);
        __builtin_prefetch(ring->data + ((position + PREFETCHED_BYTES) & (ring->size - 1)));
    }
    return false;
}

void ring_prefetch_after(const struct ring *ring, const struct ring_record *record, uint64_t head)
{
    uint64_t size = record->header.size, next = record->position + size, mask = ring->size - 1;
    if (next >= head || size < PREFETCHED_BYTES)
        return;
    __builtin_prefetch(ring->data + ((next + size - sizeof(uint64_t)) & mask));
    memory_prefetch(ring->data + (next & mask), MIN(PREFETCHED_BYTES, ring->size - (next & mask)));
}

struct cursor ring_body(const struct ring *ring, const struct ring_record *record, void *space,
                        size_t size)
{
    size = MIN(size, record->header.size - sizeof(record->header) - sizeof(record->by));
    ring_copy(ring, record->position + sizeof(record->header), space, size);
    return cursor_over(space, size);
}

/* What is left of a sample's record. Like a cursor, but over a ring's end. */
struct fields {
    const struct ring *ring;
    uint64_t at, end;
    bool overrun;
};

/* Passes over `size` bytes, and copies the first `wanted` of them. */
static void read_field(struct fields *fields, uint64_t size, void *out, size_t wanted)
{
    fields->overrun |= size > fields->end - fields->at;
    if (fields->overrun) {
        memset(out, 0, wanted);
        return;
    }
    ring_copy(fields->ring, fields->at, out, wanted);
    fields->at += size;
}

static uint64_t read_number(struct fields *fields)
{
    uint64_t number;
    read_field(fields, sizeof(number), &number, sizeof(number));
    return number;
}

static void read_kernel_chain(struct fields *fields, struct sample *sample)
{
    uint64_t chain[SAMPLE_MAX_KERNEL_DEPTH + 8]; /* with its markers */
    uint64_t told = read_number(fields), count = MIN(told, UINT16_MAX),
             kept = MIN(count, COUNT_OF(chain));
    read_field(fields, count * sizeof(*chain), chain, kept * sizeof(*chain));
    for (size_t i = 0; i < kept && sample->kernel_depth < SAMPLE_MAX_KERNEL_DEPTH; i++)
        if (chain[i] < (uint64_t)PERF_CONTEXT_MAX)
            sample->kernel[sample->kernel_depth++] = chain[i];
}

static void read_raw(struct fields *fields, struct ring_sample *out)
{
    uint32_t size; /* with the padding */
    read_field(fields, sizeof(size), &size, sizeof(size));
    out->raw_bytes = MIN(size, sizeof(out->raw));
    read_field(fields, size, out->raw, out->raw_bytes);
}

static void read_registers(struct fields *fields, struct sample *sample)
{
    uint64_t abi = read_number(fields), values[REGISTER_COUNT];
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    if (abi == PERF_SAMPLE_REGS_ABI_32)
        sample->flags |= SAMPLE_32_BIT;
    read_field(fields, sizeof(values), values, sizeof(values));
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&sample->user, registers_in_sample[i], values[i]);
}

/* The room for the stack is followed by how much of it the kernel could fill. */
static void find_stack(struct fields *fields, struct ring_sample *out)
{
    uint64_t room = read_number(fields);
    out->stack_position = fields->at;
    fields->overrun |= room > SAMPLE_STACK_BYTES;
    read_field(fields, room, out->raw, 0);
    uint64_t filled = room ? read_number(fields) : 0;
    out->sample.stack_bytes = MIN(filled, room) & ~7U;
}

bool ring_read_sample(const struct ring *ring, const struct ring_record *record,
                      uint64_t sample_type, struct ring_sample *out)
{
    struct fields fields = { ring, record->position + sizeof(record->header) + sizeof(record->by),
                             record->position + record->header.size, false };
    struct sample *sample = &out->sample;
    *sample = (struct sample){ .time_ns = record->by.time_ns,
                               .pid = record->by.pid,
                               .tid = record->by.tid };
    out->raw_bytes = out->stack_position = 0;
    if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
        sample->flags |= SAMPLE_IN_KERNEL;
    out->address = sample_type & PERF_SAMPLE_ADDR ? read_number(&fields) : 0;
    if (sample_type & PERF_SAMPLE_PERIOD)
        sample->weight = read_number(&fields);
    if (sample_type & PERF_SAMPLE_CALLCHAIN)
        read_kernel_chain(&fields, sample);
    if (sample_type & PERF_SAMPLE_RAW)
        read_raw(&fields, out);
    if (sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(&fields, sample);
    if (sample_type & PERF_SAMPLE_STACK_USER)
        find_stack(&fields, out);
    return !fields.overrun;
}

void ring_copy_sample(const struct ring *ring, const struct ring_sample *from, void *out)
{
    size_t before_stack = sample_size(&from->sample) - from->sample.stack_bytes;
    memcpy(out, from->space, before_stack);
    ring_copy(ring, from->stack_position, (uint8_t *)out + before_stack, from->sample.stack_bytes);
}
