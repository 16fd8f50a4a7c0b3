#include "os/stall.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <poll.h>

enum {
    STEP_MS = 10
};

/* How often it has gone to sleep, or 0 if it is not asleep now. */
static uint64_t count_sleeps(pid_t thread)
{
    static const char field[] = "\nvoluntary_ctxt_switches:";
    char path[32], status[8192];
    snprintf(path, sizeof(path), "/proc/%d/status", thread);
    const char *count =
        file_read_text(AT_FDCWD, path, status, sizeof(status)) ? strstr(status, field) : NULL;
    return count && !strstr(status, "\nState:\tR") ? strtoull(count + strlen(field), NULL, 10) : 0;
}

bool stall_await(int fd, pid_t thread, unsigned blocked_ms, unsigned most_ms)
{
    uint64_t began_ns = clock_monotonic_ns(), awake_ns = began_ns, sleeps = 0;
    while (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, STEP_MS) <= 0) {
        uint64_t now_ns = clock_monotonic_ns(), before = sleeps;
        sleeps = count_sleeps(thread);
        if (!sleeps || sleeps != before)
            awake_ns = now_ns;
        if (now_ns - awake_ns >= blocked_ms * NS_PER_MS || now_ns - began_ns >= most_ms * NS_PER_MS)
            return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
    }
    return true;
}
