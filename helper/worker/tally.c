#include "worker/tally.h"

#include "base/clock.h"
#include "channel/output.h"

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
    if (!deferral_holds(tally->deferral, &message, entry->unnamed))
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
    deferral_release(tally->deferral, &tally->quality);
    output_add(&(struct message){
        .type = MESSAGE_PROGRESS, .time_ns = wall_ns, .quality = tally->quality });
    output_flush();
    /* Follows a stepped clock, but not the jitter of reading two clocks. */
    uint64_t offset = clock_wall_ns() - clock_monotonic_ns();
    if (llabs((int64_t)(offset - tally->wall_offset_ns)) > (int64_t)NS_PER_SECOND / 2)
        tally->wall_offset_ns = offset;
    tally->second = (time_ns + tally->wall_offset_ns) / NS_PER_SECOND;
}

static struct tally_entry *entry_for(struct tally *tally, const struct walk *walk,
                                     const name_list *frames, uint64_t wall_ns)
{
    struct key_head head = { walk->sample->pid, walk->sample->tid, walk->process->cgroup, "" };
    memcpy(head.thread, walk->sample->thread_name,
           strnlen(walk->sample->thread_name, COMM_BYTES - 1));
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

void tally_add(struct tally *tally, const struct walk *walk, const struct composed *stack)
{
    if (tally->entries.count == MAX_ENTRIES)
        tally_write(tally);
    /* A held sample comes a little after its time, perhaps once its second is out. */
    uint64_t wall_ns = walk->sample->time_ns + tally->wall_offset_ns;
    if (wall_ns < tally->second * NS_PER_SECOND)
        wall_ns = tally->second * NS_PER_SECOND;

    struct tally_entry *entry = entry_for(tally, walk, &stack->frames, wall_ns);
    entry->count++;
    entry->unnamed = stack->unnamed;
    entry->weight += walk->sample->weight;
    entry->ticks[wall_ns % NS_PER_SECOND / (MESSAGE_TICK_MS * NS_PER_MS)]++;
    tally->quality.samples++;
    tally->quality.truncated += stack->truncated;
    tally->quality.unnamed += stack->unnamed;
    tally->quality.late += walk->miss != SCRIPT_NOT_MISSED;
}
