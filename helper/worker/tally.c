#include "worker/tally.h"

#include "base/clock.h"
#include "ipc/output.h"
#include "process/notes.h"

#include <sys/param.h>

enum {
    /* A second with more distinct stacks than this is written in parts. */
    MAX_ENTRIES = 50000
};

struct key_head {
    uint32_t pid, tid;
    name_id cgroup;
    char thread[COMM_BYTES];
};

static void write_entry(struct tally *tally, name_id key)
{
    const struct tally_entry *entry = &tally->entries.items[key - 1];
    struct cursor bytes = cursor_over(names_text(tally->keys, key), names_length(tally->keys, key));
    struct key_head head;
    cursor_copy(&bytes, &head, sizeof(head));
    struct buffer *text = &tally->scratch;
    for (text->size = 0; cursor_left(&bytes);) {
        name_id frame = cursor_u32(&bytes);
        if (text->size)
            buffer_add_char(text, ';');
        buffer_add(text, names_text(tally->names, frame), names_length(tally->names, frame));
    }
    struct message message = {
        .type = MESSAGE_STACK,
        .time_ns = entry->first_ns,
        .stack = { head.pid,
                   head.tid,
                   head.thread,
                   names_text(tally->names, head.cgroup),
                   buffer_text(text),
                   entry->count,
                   entry->weight,
                   { 0 } },
    };
    memcpy(message.stack.ticks, entry->ticks, sizeof(entry->ticks));
    if (!pending_symbols_holds(tally->pending_symbols, &message, entry->unnamed))
        output_add(&message);
}

void tally_write(struct tally *tally)
{
    for (name_id key = 1; key <= tally->entries.count; key++)
        write_entry(tally, key);
    tally->entries.count = 0;
    names_free(take(&tally->keys));
}

void tally_advance(struct tally *tally, uint64_t time_ns)
{
    uint64_t wall_ns = time_ns + tally->wall_offset_ns;
    if (wall_ns / NS_PER_SECOND <= tally->second)
        return;
    tally_write(tally);
    pending_symbols_release(tally->pending_symbols, &tally->quality);
    output_add(&(struct message){
        .type = MESSAGE_PROGRESS, .time_ns = wall_ns, .quality = tally->quality });
    output_flush();
    /* Follows a stepped clock, but not the jitter of reading two clocks. */
    uint64_t offset = clock_wall_offset_ns();
    int64_t step_ns = (int64_t)(offset - tally->wall_offset_ns);
    tally->latest_ns = MAX(tally->latest_ns, wall_ns);
    if (llabs(step_ns) > (int64_t)NS_PER_SECOND / 2) {
        tally->wall_offset_ns = offset;
        notes_add("The clock was stepped by %+.0f s. The job's times follow it; its counts and "
                  "weights are not affected.",
                  (double)step_ns / NS_PER_SECOND);
    }
    tally->second = (time_ns + tally->wall_offset_ns) / NS_PER_SECOND;
}

static struct tally_entry *entry_for(struct tally *tally, const struct composed *stack,
                                     uint64_t wall_ns)
{
    const name_list *frames = &stack->frames;
    struct key_head head = { stack->pid, stack->tid, stack->cgroup, "" };
    memcpy(head.thread, stack->thread, COMM_BYTES);
    tally->scratch.size = 0;
    buffer_add(&tally->scratch, &head, sizeof(head));
    buffer_add(&tally->scratch, frames->items, frames->count * sizeof(name_id));
    if (!tally->keys)
        tally->keys = names_new();
    name_id key = names_intern(tally->keys, tally->scratch.data, tally->scratch.size);
    if (key > tally->entries.count)
        *ARRAY_PUSH(&tally->entries) = (struct tally_entry){ .first_ns = wall_ns };
    return &tally->entries.items[key - 1];
}

/* A held sample comes a little after its time, perhaps once its second is out. */
static uint64_t within_second(const struct tally *tally, uint64_t time_ns)
{
    uint64_t begin_ns = tally->second * NS_PER_SECOND;
    return MIN(MAX(time_ns + tally->wall_offset_ns, begin_ns), begin_ns + NS_PER_SECOND - 1);
}

void tally_add(struct tally *tally, const struct composed *stack, const struct feed_charge *charge)
{
    if (tally->entries.count == MAX_ENTRIES)
        tally_write(tally);
    uint64_t from_ns = within_second(tally, charge->from_ns), count = charge->count;
    uint64_t span_ns = within_second(tally, charge->to_ns) - from_ns;
    struct tally_entry *entry = entry_for(tally, stack, from_ns);
    entry->first_ns = MIN(entry->first_ns, from_ns);
    entry->count += count;
    entry->unnamed = stack->unnamed;
    entry->weight += charge->weight;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t wall_ns = from_ns + span_ns * (2 * i + 1) / (2 * count);
        uint16_t *tick = &entry->ticks[wall_ns % NS_PER_SECOND / (MESSAGE_TICK_MS * NS_PER_MS)];
        *tick += *tick < UINT16_MAX;
    }
    tally->weight += charge->weight;
    tally->quality.samples += count;
    tally->quality.truncated += stack->truncated * count;
    tally->quality.unnamed += stack->unnamed * count;
    tally->quality.late += (stack->miss != SCRIPT_NOT_MISSED) * count;
    tally->missed[stack->miss] += count;
}
