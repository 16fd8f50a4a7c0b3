#include "state_calls.h"

#include "base/file.h"
#include "event_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define KERNEL_CACHE_DIR "/run/pmdaflamegraph"
#define KERNEL_TABLE_FILE "kernel-functions"

enum {
    MAX_COPIED_BYTES = 64 << 20
};

/* Appends a regular file. */
static bool copy_into(int copy, int source)
{
    struct stat status;
    off_t offset = 0;
    if (source < 0 || fstat(source, &status) < 0)
        return false;
    errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
    return S_ISREG(status.st_mode) && status.st_size <= MAX_COPIED_BYTES &&
           sendfile(copy, source, &offset, status.st_size) == status.st_size;
}

static int open_configured(const void *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* As in its home directory. The agent could put a link to any file there. */
static bool is_below_own_directory(const char *path, uid_t own)
{
    AUTO(free) char *directory = xstrdup(path);
    struct stat status;
    for (char *slash; own && (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        if (stat(directory, &status) == 0 && status.st_uid == own)
            return true;
    }
    return false;
}

/* A copy, so that the agent never touches the file system that it lies on. */
struct error *state_read_configured(struct exchange *exchange)
{
    uint32_t which = exchange->call->which;
    const char *path =
        which < CONFIGURED_COUNT ? exchange->monitor->policy->configured[which] : NULL;
    if (!path)
        return exchange_refuse();
    AUTO(close) int copy = memfd_create("configured", MFD_CLOEXEC);
    struct identity own = exchange->monitor->policy->own_user;
    AUTO(close)
    int source = is_below_own_directory(path, own.uid)
                     ? identity_open_as(own, open_configured, path)
                     : open_configured(path);
    bool copied = copy_into(copy, source) && lseek(copy, 0, SEEK_SET) == 0;
    return exchange_give(exchange, copied ? take_fd(&copy) : -1, path);
}

struct error *state_read_containers(struct exchange *exchange)
{
    static const char *const patterns[] = {
        [DOCKER_SETTINGS] = "/etc/docker/daemon.json",
        [DOCKER_CONTAINERS] = "%s/containers/*/config.v2.json",
        [PODMAN_SETTINGS] = "/etc/containers/storage.conf",
        [PODMAN_CONTAINERS] = "%s/*-containers/*containers.json",
    };
    const struct monitor_call *call = exchange->call;
    if (call->which >= COUNT_OF(patterns) || strpbrk(call->text, "*?[\\"))
        return exchange_refuse();
    AUTO(free) char *pattern = xasprintf(patterns[call->which], call->text);
    int copy = memfd_create("containers", MFD_CLOEXEC);
    int links = *patterns[call->which] == '/' ? 0 : O_NOFOLLOW;
    glob_t found = { 0 };
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        AUTO(close) int source = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | links);
        file_write_all(copy, path, strlen(path) + 1);
        copy_into(copy, source);
        file_write_all(copy, "", 1);
    }
    globfree(&found);
    return exchange_give(exchange, copy, "a file in memory");
}

/* The table gives away where the kernel lies in memory. */
static int open_kernel_cache(void)
{
    mkdir(KERNEL_CACHE_DIR, 0700);
    AUTO(close) int dir = open(KERNEL_CACHE_DIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (dir >= 0 && fstat(dir, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & 022))
        return take_fd(&dir);
    errno = EACCES;
    return -1;
}

struct error *state_open_kernel(struct exchange *exchange)
{
    uint32_t which = exchange->call->which;
    if (!event_may_show_kernel(exchange))
        return exchange_refuse();
    AUTO(close) int dir = which == KERNEL_TABLE ? open_kernel_cache() : -1;
    const char *path = which == KERNEL_TABLE     ? KERNEL_TABLE_FILE
                       : which == KERNEL_SYMBOLS ? "/proc/kallsyms"
                                                 : "/proc/modules";
    if (which == KERNEL_TABLE && dir < 0)
        return exchange_refuse();
    return exchange_give(exchange, openat(dir, path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC), path);
}

struct error *state_keep_kernel(struct exchange *exchange)
{
    AUTO(close) int dir = open_kernel_cache();
    AUTO(free) char *draft = xasprintf(KERNEL_TABLE_FILE ".%d", getpid());
    AUTO(close) int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && copy_into(fd, exchange->given->items[0]) &&
        renameat(dir, draft, dir, KERNEL_TABLE_FILE) == 0)
        return NULL;
    struct error *err = error_errno("cannot write to " KERNEL_CACHE_DIR);
    unlinkat(dir, draft, 0);
    return err;
}
