#include "file_calls.h"

#include "base/file.h"
#include "base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

enum {
    REMEMBERED_FILES = 4096
};

/* The latest files that were found mapped. */
static struct file_identity {
    uint64_t device, inode, changed;
} mapped[REMEMBERED_FILES];
static size_t mapped_count;

/* From the kernel's cache, as the file system may not answer. False unless it is a regular file. */
static bool identify(int fd, struct file_identity *out)
{
    struct statx file;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, &file) <
        0)
        return false;
    *out = (struct file_identity){ (uint64_t)file.stx_dev_major << 32 | file.stx_dev_minor,
                                   file.stx_ino, file.stx_btime.tv_nsec };
    errno = EINVAL;
    return S_ISREG(file.stx_mode);
}

static bool was_found_mapped(const struct file_identity *file)
{
    for (size_t i = 0; i < mapped_count && i < REMEMBERED_FILES; i++)
        if (memcmp(&mapped[i], file, sizeof(*file)) == 0)
            return true;
    return false;
}

/* A range takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
struct error *file_locate_mapped(struct exchange *exchange)
{
    const struct monitor_call *call = exchange->call;
    char link[64] = "exe";
    if (call->range.end)
        snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, call->range.start,
                 call->range.end);
    AUTO(close) int fd = openat(exchange->process, link, O_PATH | O_CLOEXEC);
    struct file_identity file;
    if (fd < 0 || !identify(fd, &file))
        return error_errno("cannot open %s", link);
    if (exchange->owner)
        TRY(exchange_check_process(exchange));
    if (!was_found_mapped(&file))
        mapped[mapped_count++ % REMEMBERED_FILES] = file;
    return exchange_give(exchange, take_fd(&fd), link);
}

/* For seccomp profiles that hide openat2(). */
static int locate_without_links(int root, const char *path)
{
    AUTO(free) char *copy = xstrdup(path);
    AUTO(close) int at = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char *rest = copy, *name; at >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        AUTO(close) int parent = at;
        at = text_equal(name, "..") ? -1 : openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return take_fd(&at);
}

/* Never waits for a lease. */
static int reopen(int located)
{
    struct statfs system;
    struct stat status;
    if (fstat(located, &status) < 0 || fstatfs(located, &system) < 0)
        return -1;
    /* The kernel's own files look regular, but reading some of them blocks or has effects. */
    bool of_kernel = system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
                     system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
    errno = EINVAL;
    if (!S_ISREG(status.st_mode) || of_kernel || file_is_hollow(&status))
        return -1;
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", located);
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* By its first bytes: an ELF object but no core dump, or a .NET assembly. A JIT's map has no such
 * mark, and its dump may still be empty, so those go by their names. */
static bool is_about_code(int fd)
{
    unsigned char start[EI_NIDENT + 2] = "";
    if (pread(fd, start, sizeof(start), 0) == sizeof(start) &&
        (memcmp(start, ELFMAG, SELFMAG) == 0 ? start[EI_NIDENT] <= ET_DYN
                                             : memcmp(start, "MZ", 2) == 0))
        return true;
    AUTO(free) char *link = xasprintf("/proc/self/fd/%d", fd);
    char path[PATH_MAX] = "";
    return readlink(link, path, sizeof(path) - 1) > 0 &&
           (fnmatch("perf-[0-9]*.map", text_basename(path), 0) == 0 ||
            fnmatch("jit-[0-9]*.dump*", text_basename(path), 0) == 0);
}

static int reopen_if_about_code(const void *located)
{
    AUTO(close) int fd = reopen(*(const int *)located);
    if (fd < 0 || is_about_code(fd))
        return take_fd(&fd);
    errno = ENOEXEC;
    return -1;
}

/* Even an O_PATH descriptor would get its holder past a closed directory, hence the test. */
static int locate_path(const void *context)
{
    const struct exchange *exchange = context;
    int root = exchange->given->items[0];
    struct open_how how = { .flags = O_PATH | O_CLOEXEC,
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    AUTO(close) int fd = syscall(SYS_openat2, root, exchange->call->text, &how, sizeof(how));
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        fd = locate_without_links(root, exchange->call->text);
    AUTO(close) int opened = fd < 0 ? -1 : reopen_if_about_code(&fd);
    return opened < 0 ? -1 : take_fd(&fd);
}

/* As a restricted job's owner, or else as the user that the sampler names, if we can. */
static int as_user(const struct exchange *exchange, int (*act)(const void *), const void *context)
{
    if (exchange->owner || identity_can_change())
        return identity_open_as(*(exchange->owner ?: &exchange->call->user), act, context);
    return act(context);
}

struct error *file_locate_path(struct exchange *exchange)
{
    return exchange_give(exchange, as_user(exchange, locate_path, exchange), "the file");
}

struct error *file_reopen(struct exchange *exchange)
{
    int located = exchange->given->items[0];
    struct file_identity file;
    bool is_mapped = identify(located, &file) && was_found_mapped(&file);
    return exchange_give(
        exchange, is_mapped ? reopen(located) : as_user(exchange, reopen_if_about_code, &located),
        "the file");
}
