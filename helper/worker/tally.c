#include "worker/tally.h"

#include "base/clock.h"
#include "blocks/writer.h"
#include "ipc/output.h"
#include "process/notes.h"

#include <sys/param.h>

enum {
    /* A second with more distinct stacks than this is written in parts. */
    MAX_ENTRIES = 50000,
    MAX_HELD_BYTES = 16 << 20,
};

struct key_head {
    uint32_t pid, tid;
    name_id cgroup, container;
    uint16_t owners, truncated;
    char thread[WALK_THREAD_NAME_BYTES];
};

static bool has_unnamed_frame(const struct frame_table *table, const frame_list *frames)
{
    ARRAY_EACH (frame, frames)
        if (frame_counts_as_unnamed(frame_table_get(table, *frame)))
            return true;
    return false;
}

static void write_entry(struct tally *tally, const struct tally_batch *batch, name_id key,
                        struct composed *stack, struct block_writer *writer)
{
    const struct tally_entry *entry = &batch->entries.items[key - 1];
    struct cursor bytes = cursor_over(names_text(batch->keys, key), names_length(batch->keys, key));
    struct key_head head;
    cursor_copy(&bytes, &head, sizeof(head));
    stack->owners = head.owners;
    stack->truncated = head.truncated;
    for (stack->frames.count = 0; cursor_left(&bytes);)
        *ARRAY_PUSH(&stack->frames) = cursor_u32(&bytes);
    pending_symbols_replace(tally->pending_symbols, &stack->frames);
    naming_mark_other_side(tally->naming, &stack->frames);
    compose_cut_to_fit(tally->naming, stack);

    const struct frame_table *table = &tally->naming->table;
    struct block_stack added = { { head.pid, head.tid, head.thread,
                                   names_text(tally->cgroups, head.cgroup),
                                   names_text(tally->cgroups, head.container) },
                                 entry->first_ns,
                                 entry->count,
                                 entry->weight,
                                 .frames = table->all.items,
                                 stack->frames.items,
                                 stack->frames.count,
                                 entry->second };
    memcpy(added.ticks, entry->ticks, sizeof(entry->ticks));
    block_writer_add(writer, &added);
    tally->written.samples += entry->count;
    tally->quality.truncated += stack->truncated ? entry->count : 0;
    tally->quality.unnamed += has_unnamed_frame(table, &stack->frames) ? entry->count : 0;
}

static void write_batch(struct tally *tally, struct tally_batch *batch)
{
    struct composed stack = { 0 };
    for (name_id key = 1; key <= batch->entries.count;) {
        uint64_t start_ns = batch->entries.items[key - 1].first_ns;
        AUTO(block_writer_free)
        struct block_writer *writer = block_writer_new(start_ns, tally->weight_per_count);
        /* The agent knows the job, and numbers the entries. */
        struct block_head head = {
            .job.id = "-", .first_sequence = 1, .before = tally->written, .end_ns = start_ns
        };
        while (key <= batch->entries.count && !block_writer_is_full(writer))
            write_entry(tally, batch, key++, &stack, writer);
        tally->written.lost = batch->lost;
        head.after = tally->written;
        AUTO(buffer_release) struct buffer bytes = { 0 };
        block_writer_encode(writer, &head, (struct block_extras){ .hurried = true }, &bytes);
        output_add(
            &(struct message){ MESSAGE_STACKS, .block = cursor_over(bytes.data, bytes.size) });
    }
    free(stack.frames.items);
    free(batch->entries.items);
    names_free(batch->keys);
}

void tally_write(struct tally *tally)
{
    struct tally_batch *open = &tally->open;
    if (open->keys) {
        open->lost = tally->quality.lost;
        tally->held_bytes +=
            names_bytes(open->keys) + open->entries.count * sizeof(struct tally_entry);
        *ARRAY_PUSH(&tally->held) = *open;
        *open = (struct tally_batch){ 0 };
    }
    if (pending_symbols_settle(tally->pending_symbols)) {
        ARRAY_EACH (batch, &tally->held)
            write_batch(tally, batch);
        tally->held.count = tally->held_bytes = 0;
    } else if (tally->held_bytes > MAX_HELD_BYTES) {
        pending_symbols_give_up(tally->pending_symbols);
    }
}

bool tally_is_past(const struct tally *tally, uint64_t time_ns)
{
    return (time_ns + tally->wall_offset_ns) / NS_PER_SECOND > tally->second;
}

void tally_advance(struct tally *tally, uint64_t time_ns)
{
    uint64_t wall_ns = time_ns + tally->wall_offset_ns;
    if (!tally_is_past(tally, time_ns))
        return;
    tally_write(tally);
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
    struct tally_batch *open = &tally->open;
    struct key_head head = {
        stack->pid, stack->tid, stack->cgroup, stack->container, stack->owners, stack->truncated, ""
    };
    memcpy(head.thread, stack->thread, sizeof(head.thread));
    tally->key.size = 0;
    buffer_add(&tally->key, &head, sizeof(head));
    buffer_add(&tally->key, stack->frames.items, stack->frames.count * sizeof(frame_id));
    if (!open->keys)
        open->keys = names_new();
    name_id key = names_intern(open->keys, tally->key.data, tally->key.size);
    if (key > open->entries.count)
        *ARRAY_PUSH(&open->entries) = (struct tally_entry){ .first_ns = wall_ns };
    return &open->entries.items[key - 1];
}

/* A held sample comes a little after its time, perhaps once its second is out. */
static uint64_t within_second(const struct tally *tally, uint64_t time_ns)
{
    uint64_t begin_ns = tally->second * NS_PER_SECOND;
    return MIN(MAX(time_ns + tally->wall_offset_ns, begin_ns), begin_ns + NS_PER_SECOND - 1);
}

void tally_add(struct tally *tally, const struct composed *stack, const struct feed_charge *charge)
{
    if (tally->open.entries.count == MAX_ENTRIES)
        tally_write(tally);
    uint64_t from_ns = within_second(tally, charge->from_ns), count = charge->count;
    uint64_t span_ns = within_second(tally, charge->to_ns) - from_ns;
    struct tally_entry *entry = entry_for(tally, stack, from_ns);
    entry->first_ns = MIN(entry->first_ns, from_ns);
    entry->count += count;
    entry->weight += charge->weight;
    entry->second += charge->second;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t wall_ns = from_ns + span_ns * (2 * i + 1) / (2 * count);
        uint16_t *tick = &entry->ticks[wall_ns % NS_PER_SECOND / BLOCK_TICK_NS];
        *tick += *tick < UINT16_MAX;
    }
    tally->weight += charge->weight;
    tally->quality.samples += count;
    tally->quality.late += (stack->miss != SCRIPT_NOT_MISSED) * count;
    tally->missed[stack->miss] += count;
}
