#include "kinds/waits/thread_files.h"

#include <fcntl.h>
#include <string.h>

void thread_files_close(struct thread_files *files)
{
    for (int *fd = files->fd; fd < files->fd + THREAD_FILE_COUNT; fd++) {
        if (*fd > 0)
            close(*fd);
        *fd = 0;
    }
}

/* Reads a string. Returns its length, or -1 with errno set. */
static ssize_t thread_files_read(struct thread_files *files, enum thread_file which, char *out,
                                 size_t size)
{
    static const char *const names[THREAD_FILE_COUNT] = { "schedstat", "stat" };
    int *fd = &files->fd[which];
    if (*fd <= 0) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", files->pid, files->tid, names[which]);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = *fd < 0 ? -1 : pread(*fd, out, size - 1, 0);
    out[length < 0 ? 0 : length] = '\0';
    return length;
}

char thread_files_state(struct thread_files *files)
{
    char text[128];
    thread_files_read(files, THREAD_STAT, text, sizeof(text));
    /* Its name may hold anything, so go by the last `)`. */
    const char *end = strrchr(text, ')');
    return end && end[1] && end[2] != 'Z' ? end[2] : 'X';
}

bool thread_files_schedstat(struct thread_files *files, struct schedstat *out)
{
    char text[80], *at = text;
    if (thread_files_read(files, THREAD_SCHEDSTAT, text, sizeof(text)) <= 0)
        return false;
    out->ran_ns = strtoull(at, &at, 10);
    out->queued_ns = strtoull(at, &at, 10);
    out->arrivals = strtoull(at, &at, 10);
    return true;
}
