#include "targets/process_access.h"
#include "collector/ancestor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct error *process_check(pid_t pid)
{
    struct monitor_result result;
    struct error *err = monitor_try(&(struct monitor_call){ MONITOR_CHECK, .pid = pid }, NULL,
                                    sampler_patience(pid), &result);
    return err && errno == ETIMEDOUT ? error_prefix(err, "process %d is stuck in the kernel", pid)
                                     : err;
}

int process_open(int dir, pid_t tid, unsigned which)
{
    AUTO(close)
    int fd = monitor_open(&(struct monitor_call){ MONITOR_OPEN_PROC, which, .pid = tid }, NULL);
    if (fd < 0 && which == PROC_MEMORY)
        fd = ancestor_open_memory(tid);
    /* While the thread is there, its number cannot have passed to another. */
    return fd >= 0 && faccessat(dir, "stat", F_OK, 0) == 0 ? take_fd(&fd) : -1;
}

ssize_t process_read(pid_t pid, pid_t tid, unsigned which, char *out, size_t size)
{
    struct monitor_result result;
    AUTO(error_free)
    struct error *err = monitor_call(
        &(struct monitor_call){ MONITOR_READ_PROC, which, pid, .tid = tid }, NULL, &result);
    size_t length = err ? 0 : strnlen(result.reply.text, size - 1);
    *(char *)mempcpy(out, result.reply.text, length) = '\0';
    if (err && which == PROC_SYSCALL)
        return ancestor_read_syscall(tid, out, size);
    return err ? -1 : (ssize_t)length;
}
