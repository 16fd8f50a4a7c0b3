#include "events/saved_events.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <zlib.h>

#define MAGIC "flamegraph events"

enum {
    VERSION = 1,
    /* Longer than an agent takes to exit, and shorter than pmcd waits for an answer. */
    LOCK_WAIT_MS = 2500,
};

static char *path_of(const struct saved_events *saved)
{
    return xasprintf("%s/saved.events", saved->directory);
}

struct error *saved_events_lock(const char *directory, int *lock)
{
    TRY(file_make_directory(directory, 0755));
    AUTO(free) char *path = xasprintf("%s/agent.lock", directory);
    *lock = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (*lock < 0)
        return error_errno("cannot open %s", path);
    if (!file_lock(*lock, LOCK_WAIT_MS))
        return error_errno("cannot lock %s, which an earlier agent may still hold", path);
    return NULL;
}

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

struct error *saved_events_leave(const struct saved_events *saved)
{
    AUTO(buffer_release) struct buffer file = { 0 };
    buffer_add_string(&file, MAGIC);
    buffer_add_varint(&file, VERSION);
    size_t header_size = file.size;
    for (unsigned log = 0; log < SAVED_EVENTS_LOGS; log++)
        event_log_export(saved->logs[log], add_entry, &(struct writing){ &file, log });
    if (file.size == header_size)
        return NULL;
    TRY(file_make_directory(saved->directory, 0755));
    AUTO(free) char *path = path_of(saved);
    if (!file_write_private(path, file.data, file.size))
        return error_errno("cannot leave the event records for the next agent in %s", path);
    return NULL;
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

struct error *saved_events_take(const struct saved_events *saved)
{
    AUTO(free) char *path = path_of(saved);
    if (access(path, F_OK) < 0)
        return NULL;
    AUTO(buffer_release) struct buffer bytes = { 0 };
    TRY(file_read(AT_FDCWD, path, SSIZE_MAX, &bytes));
    unlink(path);
    struct cursor file = cursor_over(bytes.data, bytes.size);
    if (!text_equal(cursor_string(&file), MAGIC) || cursor_varint(&file) != VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is damaged or from a later release: its event records are left out",
                         path);
    while (cursor_left(&file))
        if (!take_entry(saved, &file))
            return error_new(ERROR_MALFORMED,
                             "%s is damaged: the event records after the damage are left out",
                             path);
    return NULL;
}
