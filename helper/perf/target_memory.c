#include "perf/target_memory.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "targets/process_access.h"

#include <sys/param.h>

enum {
    MAX_MAPS_BYTES = 256 << 20,
    /* A young process's mappings change most, so the pause grows with its age. */
    SHORTEST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 2000,
    READING_ONE_IN = 100, /* of the time, at most */
};

struct opened {
    int fd; /* or -1 */
    uint64_t since_ns, stale_ns;
    ARRAY(uint64_t) limits; /* ascending */
};

static void replace(struct target_memory *all, pid_t pid, struct opened *opened)
{
    pthread_rwlock_wrlock(&all->lock);
    struct opened *before = map_remove(&all->by_pid, pid);
    if (opened)
        map_set_pointer(&all->by_pid, pid, opened);
    pthread_rwlock_unlock(&all->lock);
    if (!before)
        return;
    close_at_scope_end(&before->fd);
    free(before->limits.items);
    free(before);
}

void target_memory_forget(struct target_memory *all, pid_t pid)
{
    if (map_pointer(&all->by_pid, pid))
        replace(all, pid, NULL);
}

void target_memory_release(struct target_memory *all)
{
    while (all->by_pid.count)
        replace(all, (pid_t)map_next(&all->by_pid, NULL)->key, NULL);
    map_release(&all->by_pid);
}

bool target_memory_is_stale(const struct target_memory *all, pid_t pid)
{
    const struct opened *opened = map_pointer(&all->by_pid, pid);
    return !opened || clock_monotonic_ns() >= opened->stale_ns;
}

/* Any mapping but writable, private memory of no file. */
static void find_limits(int maps, struct opened *opened)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    error_free(file_read_open(maps, "maps", MAX_MAPS_BYTES, &text));
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n")) && *line;)
        if (!(strstr(line, " rw-p ") || strstr(line, " rwxp ")) || !strstr(line, " 00:00 0 "))
            *ARRAY_PUSH(&opened->limits) = strtoull(line, NULL, 16);
}

void target_memory_open(struct target_memory *all, pid_t pid, int dir, pid_t tid)
{
    const struct opened *before = map_pointer(&all->by_pid, pid);
    uint64_t began_ns = clock_thread_cpu_ns(), now_ns = clock_monotonic_ns();
    struct opened *opened = xmalloc(sizeof(*opened));
    *opened = (struct opened){ process_open(dir, tid, PROC_MEMORY),
                               .since_ns = before ? before->since_ns : now_ns };
    AUTO(close) int maps = opened->fd < 0 ? -1 : process_open(dir, tid, PROC_MAPS);
    find_limits(maps, opened);
    uint64_t pause_ns = MIN(SHORTEST_PAUSE_MS * NS_PER_MS + now_ns - opened->since_ns,
                            LONGEST_PAUSE_MS * NS_PER_MS);
    opened->stale_ns = now_ns + MAX(pause_ns, (clock_thread_cpu_ns() - began_ns) * READING_ONE_IN);
    replace(all, pid, opened);
}

static uint64_t first_limit_above(const struct opened *opened, uint64_t address)
{
    size_t low = 0;
    for (size_t high = opened->limits.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (opened->limits.items[middle] > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < opened->limits.count ? opened->limits.items[low] : UINT64_MAX;
}

size_t target_memory_read_stack(struct target_memory *all, pid_t pid, uint64_t sp, uint64_t address,
                                void *out, size_t size)
{
    if (!size || pthread_rwlock_tryrdlock(&all->lock) != 0)
        return 0;
    const struct opened *opened = map_pointer(&all->by_pid, pid);
    uint64_t limit = opened ? first_limit_above(opened, sp) : 0;
    ssize_t got =
        address < limit ? pread(opened->fd, out, MIN(size, limit - address), (off_t)address) : 0;
    pthread_rwlock_unlock(&all->lock);
    return MAX(got, 0);
}

size_t target_memory_read(struct target_memory *all, pid_t pid, uint64_t address, void *out,
                          size_t size)
{
    return target_memory_read_stack(all, pid, UINT64_MAX, address, out, size);
}
