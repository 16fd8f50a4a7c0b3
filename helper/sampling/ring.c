#include "sampling/ring.h"

#include <sys/param.h>

void ring_copy(const struct ring *ring, uint64_t position, void *out, size_t size)
{
    size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);
    memcpy(out, ring->data + offset, first);
    memcpy((uint8_t *)out + first, ring->data, size - first);
}

bool ring_peek(const struct ring *ring, uint64_t position, uint64_t head, struct ring_record *out)
{
    if (position >= head)
        return false;
    out->position = position;
    ring_copy(ring, position, &out->header, sizeof(out->header));
    size_t size = out->header.size;
    if (size < sizeof(out->header) + sizeof(out->by) || size > head - position)
        return false;
    size_t at =
        out->header.type == PERF_RECORD_SAMPLE ? sizeof(out->header) : size - sizeof(out->by);
    ring_copy(ring, position + at, &out->by, sizeof(out->by));
    return true;
}

struct cursor ring_body(const struct ring *ring, const struct ring_record *record, void *space,
                        size_t size)
{
    size = MIN(size, record->header.size - sizeof(record->header) - sizeof(record->by));
    ring_copy(ring, record->position + sizeof(record->header), space, size);
    return cursor_over(space, size);
}

static void read_kernel_chain(struct cursor *fields, struct sample *sample)
{
    uint64_t count = cursor_u64(fields);
    struct cursor chain = cursor_slice(fields, count, sizeof(uint64_t));
    while (cursor_left(&chain) && sample->kernel_depth < SAMPLE_MAX_KERNEL_DEPTH) {
        uint64_t address = cursor_u64(&chain);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            sample->kernel[sample->kernel_depth++] = address;
    }
}

static void read_registers(struct cursor *fields, struct sample *sample)
{
    uint64_t abi = cursor_u64(fields);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    if (abi == PERF_SAMPLE_REGS_ABI_32)
        sample->flags |= SAMPLE_32_BIT;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&sample->user, registers_in_sample[i], cursor_u64(fields));
}

bool ring_read_sample(const struct ring *ring, const struct ring_record *record,
                      struct ring_sample *out)
{
    /* All that can come before the stack: the chain with its markers, the registers, the sizes. */
    uint64_t space[SAMPLE_MAX_KERNEL_DEPTH + 8 + REGISTER_COUNT + 3], chain_length;
    uint64_t start = record->position + sizeof(record->header) + sizeof(record->by);
    uint64_t end = record->position + record->header.size;
    ring_copy(ring, start, &chain_length, sizeof(chain_length));
    size_t size = MIN(end - start, MIN(sizeof(space), (chain_length + REGISTER_COUNT + 3) * 8));
    ring_copy(ring, start, space, size);
    struct cursor fields = cursor_over(space, size);

    struct sample *sample = &out->sample;
    *sample = (struct sample){ .time_ns = record->by.time_ns,
                               .pid = record->by.pid,
                               .tid = record->by.tid };
    if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
        sample->flags |= SAMPLE_IN_KERNEL;
    read_kernel_chain(&fields, sample);
    read_registers(&fields, sample);

    /* The room for the stack is followed by how much of it the kernel could fill. */
    uint64_t room = cursor_u64(&fields), filled = 0;
    out->stack_position = start + fields.offset;
    if (fields.overrun || room > SAMPLE_STACK_BYTES ||
        (room && out->stack_position + room + sizeof(filled) > end))
        return false;
    if (room)
        ring_copy(ring, out->stack_position + room, &filled, sizeof(filled));
    sample->stack_bytes = MIN(filled, room) & ~7U;
    return true;
}

void ring_copy_sample(const struct ring *ring, const struct ring_sample *from, void *out)
{
    size_t before_stack = sample_size(&from->sample) - from->sample.stack_bytes;
    memcpy(out, from->space, before_stack);
    ring_copy(ring, from->stack_position, (uint8_t *)out + before_stack, from->sample.stack_bytes);
}
