#include "base/file.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

struct error *file_read(int dir, const char *path, size_t limit, struct buffer *into)
{
    AUTO(close) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return file_read_open(fd, path, limit, into);
}

struct error *file_read_open(int fd, const char *path, size_t limit, struct buffer *into)
{
    if (fd < 0)
        return error_errno("cannot open %s", path);
    for (size_t total = 0; total <= limit;) {
        enum {
            STEP = 16384
        };
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(into, STEP), STEP));
        if (got < 0)
            return error_errno("cannot read %s", path);
        if (got == 0)
            return NULL;
        into->size += got;
        total += got;
    }
    return error_new(ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
}

bool file_read_text(int dir, const char *path, char *out, size_t size)
{
    out[0] = '\0';
    AUTO(close) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, out, size - 1));
    if (got < 0)
        return false;
    out[got - (got > 0 && out[got - 1] == '\n')] = '\0';
    return true;
}

long file_read_number(const char *path, long fallback)
{
    char text[32], *end;
    if (!file_read_text(AT_FDCWD, path, text, sizeof(text)))
        return fallback;
    long number = strtol(text, &end, 10);
    return end == text ? fallback : number;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0)
            return false;
        next += written;
        size -= written;
    }
    return true;
}

bool file_write_private(const char *path, const void *bytes, size_t size)
{
    unlink(path);
    AUTO(close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && file_write_all(fd, bytes, size);
}

bool file_lock(int fd, unsigned wait_ms)
{
    uint64_t until_ns = clock_monotonic_ns() + wait_ms * NS_PER_MS;
    const struct timespec pause = clock_timespec(10 * NS_PER_MS);
    while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || clock_monotonic_ns() > until_ns)
            return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

struct error *file_make_directory(const char *path, mode_t mode)
{
    AUTO(free) char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) != 0 && access(parent, F_OK) < 0)
        TRY(file_make_directory(parent, 0755));
    if (mkdir(path, mode) == 0 ? chmod(path, mode) < 0 : errno != EEXIST)
        return error_errno("cannot make the directory %s", path);
    return NULL;
}

bool file_is_hollow(const struct stat *status)
{
    /* No file system compresses code or names this well. */
    const off_t large = 64 << 20, ratio = 64;
    return status->st_size > large && status->st_blocks * 512 < status->st_size / ratio;
}
