#include "events/saved_events.h"

#include "base/text.h"

#include <zlib.h>

#define MAGIC "flamegraph events"

enum {
    VERSION = 1
};

struct writing {
    struct buffer *file;
    unsigned log;
};

static void add_entry(void *context, const struct event_run *run)
{
    const struct writing *writing = context;
    AUTO(buffer_release) struct buffer entry = { 0 };
    buffer_add_varint(&entry, writing->log);
    buffer_add_string(&entry, run->owner);
    buffer_add_varint(&entry, run->life_ns);
    buffer_add_varint(&entry, run->size);
    buffer_add(&entry, run->bytes.data, run->bytes.size);
    buffer_add_varint(writing->file, entry.size);
    buffer_add(writing->file, entry.data, entry.size);
    buffer_add_varint(writing->file, crc32(0, (const Bytef *)entry.data, entry.size));
}

void saved_events_format(const struct saved_events *saved, struct buffer *file)
{
    buffer_add_string(file, MAGIC);
    buffer_add_varint(file, VERSION);
    size_t header_size = file->size;
    for (unsigned log = 0; log < SAVED_EVENTS_LOGS; log++)
        event_log_export(saved->logs[log], add_entry, &(struct writing){ file, log });
    if (file->size == header_size)
        file->size = 0;
}

static bool take_entry(const struct saved_events *saved, struct cursor *file)
{
    struct cursor entry = cursor_slice(file, cursor_varint(file), 1);
    if (cursor_varint(file) != crc32(0, entry.data, entry.size) || file->overrun)
        return false;
    uint64_t log = cursor_varint(&entry);
    struct event_run run = { .owner = cursor_string(&entry) };
    run.life_ns = cursor_varint(&entry);
    run.size = cursor_varint(&entry);
    run.bytes = cursor_slice(&entry, cursor_left(&entry), 1);
    return !entry.overrun && log < SAVED_EVENTS_LOGS && event_log_import(saved->logs[log], &run);
}

struct error *saved_events_parse(const struct saved_events *saved, const struct buffer *bytes)
{
    struct cursor file = cursor_over(bytes->data, bytes->size);
    if (bytes->size &&
        (!text_equal(cursor_string(&file), MAGIC) || cursor_varint(&file) != VERSION))
        return error_new(
            ERROR_UNSUPPORTED,
            "saved.events is damaged or from a later release: its event records are left out");
    while (cursor_left(&file))
        if (!take_entry(saved, &file))
            return error_new(
                ERROR_MALFORMED,
                "saved.events is damaged: the event records after the damage are left out");
    return NULL;
}
