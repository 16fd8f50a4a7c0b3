#include "worker/blame/lock_capture.h"

#include "base/clock.h"

enum {
    REMEMBERED_SECONDS = 5
};

void contended_locks_add(struct contended_locks *locks, lock_id lock, uint64_t time_ns)
{
    size_t chosen = 0;
    for (size_t i = 1; i < CONTENDED_LOCKS && locks->slots[chosen].lock != lock; i++)
        if (locks->slots[i].lock == lock ||
            locks->slots[i].awaited_ns < locks->slots[chosen].awaited_ns)
            chosen = i;
    locks->slots[chosen].lock = lock;
    locks->slots[chosen].awaited_ns = time_ns;
}

void lock_capture_write(const struct lock_reader *reader, void *state,
                        struct contended_locks *locks, const struct sample *sample,
                        struct remote *memory, struct buffer *out)
{
    struct lock_capture capture = { .time_ns = clock_monotonic_ns() };
    reader->read_thread(state, sample, memory, &capture.thread);
    if (capture.thread.awaited)
        contended_locks_add(locks, capture.thread.awaited, capture.time_ns);
    for (size_t i = 0; reader->read_owner && i < CONTENDED_LOCKS; i++) {
        lock_id lock = locks->slots[i].lock;
        if (!lock ||
            locks->slots[i].awaited_ns + REMEMBERED_SECONDS * NS_PER_SECOND < capture.time_ns)
            continue;
        capture.owned[capture.count].lock = lock;
        capture.owned[capture.count].owner = reader->read_owner(state, memory, lock);
        capture.count += capture.owned[capture.count].owner != 0;
    }
    buffer_add(out, &capture, sizeof(capture));
}

bool lock_capture_read(struct cursor bytes, struct lock_capture *out)
{
    cursor_copy(&bytes, out, sizeof(*out));
    if (!bytes.overrun && out->count <= CONTENDED_LOCKS &&
        out->thread.alias_count <= LOCK_MAX_ALIASES)
        return true;
    *out = (struct lock_capture){ 0 };
    return false;
}

uint64_t lock_capture_owner(const struct lock_capture *capture, lock_id lock)
{
    for (size_t i = 0; i < capture->count; i++)
        if (capture->owned[i].lock == lock)
            return capture->owned[i].owner;
    return 0;
}
