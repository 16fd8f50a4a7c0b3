#include "sampler/root.h"

#include "base/memory.h"
#include "targets/process_access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>

struct root {
    struct root *next;
    int fd;
    unsigned users;
    /* Two mount namespaces may show one directory as their root, with different mounts below. */
    struct stat directory;
    uint64_t namespace;
    char *path;
};

static struct root *roots;

bool root_stat_cached(int fd, struct stat *status)
{
    struct statx file;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &file) < 0)
        return false;
    *status = (struct stat){ .st_dev = makedev(file.stx_dev_major, file.stx_dev_minor),
                             .st_ino = file.stx_ino,
                             .st_size = (off_t)file.stx_size,
                             .st_mtim = { file.stx_mtime.tv_sec, file.stx_mtime.tv_nsec },
                             .st_ctim = { file.stx_ctime.tv_sec, file.stx_ctime.tv_nsec } };
    return true;
}

/* Takes the descriptor over. */
static struct root *root_of_directory(int directory, uint64_t namespace)
{
    AUTO(close) int fd = directory;
    struct root found = { .next = roots, .users = 1, .namespace = namespace };
    if (!root_stat_cached(fd, &found.directory))
        return NULL;
    for (struct root *root = roots; root; root = root->next)
        if (root->directory.st_dev == found.directory.st_dev &&
            root->directory.st_ino == found.directory.st_ino && root->namespace == namespace)
            return root_share(root);
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    found.path = xstrdup(readlink(link, path, sizeof(path) - 1) < 0 ? "/" : path);
    found.fd = take_fd(&fd);
    roots = xmalloc(sizeof(*roots));
    *roots = found;
    return roots;
}

struct root *root_of_self(void)
{
    struct stat namespace = { 0 };
    stat("/proc/self/ns/mnt", &namespace);
    return root_of_directory(open("/", O_PATH | O_CLOEXEC), namespace.st_ino);
}

struct error *root_of_process(pid_t tid, struct root **out, uint64_t *stack_start)
{
    struct monitor_result result;
    TRY(monitor_try(&(struct monitor_call){ MONITOR_OPEN_ROOT, .pid = tid }, NULL,
                    sampler_patience(tid), &result));
    *out = root_of_directory(result.fds.items[0], result.reply.process.mount_namespace);
    *stack_start = result.reply.process.stack_start;
    return NULL;
}

struct root *root_share(struct root *root)
{
    if (root)
        root->users++;
    return root;
}

void root_release(struct root *root)
{
    if (!root || --root->users)
        return;
    struct root **link = &roots;
    while (*link != root)
        link = &(*link)->next;
    *link = root->next;
    close(root->fd);
    free(root->path);
    free(root);
}

const char *root_path(const struct root *root)
{
    return root ? root->path : NULL;
}

static int try_open(const struct monitor_call *call, int fd, uint64_t subject)
{
    struct monitor_result result;
    /* The high bit keeps it apart from pids. */
    AUTO(error_free)
    struct error *err =
        monitor_try(call, PASSING(fd), sampler_patience(subject | 1ULL << 63), &result);
    return err ? -1 : result.fds.items[0];
}

int root_locate(const struct root *root, const char *path, struct identity who)
{
    struct monitor_call call = { MONITOR_LOCATE_PATH, .user = who };
    errno = ESRCH;
    if (!root || !monitor_set_text(&call, path))
        return -1;
    /* Which mount the path crosses is not known, so its first part stands for that. */
    uint64_t subject = root->namespace ^ root->directory.st_ino;
    for (const char *at = path + strspn(path, "/"); *at && *at != '/'; at++)
        subject = subject * 131 + (unsigned char)*at;
    return try_open(&call, root->fd, subject);
}

int root_reopen(int located, struct identity who)
{
    struct stat status;
    return root_stat_cached(located, &status)
               ? try_open(&(struct monitor_call){ MONITOR_REOPEN, .user = who }, located,
                          status.st_dev)
               : -1;
}

int root_open_as(const struct root *root, const char *path, struct identity who)
{
    AUTO(close) int located = root_locate(root, path, who);
    return located < 0 ? -1 : root_reopen(located, who);
}
