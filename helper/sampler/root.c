#include "sampler/root.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

struct root {
    struct root *next;
    int fd;
    unsigned users;
    /* Two mount namespaces may show one directory as their root, with different mounts below. */
    struct stat directory, namespace;
};

static struct root *roots;

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct root *root_of_process(int process_dir)
{
    struct root found = { .next = roots, .users = 1 };
    AUTO(close) int fd = openat(process_dir, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &found.directory) < 0 ||
        fstatat(process_dir, "ns/mnt", &found.namespace, 0) < 0)
        return NULL;
    for (struct root *root = roots; root; root = root->next)
        if (same_file(&root->directory, &found.directory) &&
            same_file(&root->namespace, &found.namespace))
            return root_share(root);
    found.fd = take_fd(&fd);
    roots = xmalloc(sizeof(*roots));
    *roots = found;
    return roots;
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
    free(root);
}

/* For kernels before 5.6, and seccomp profiles that hide openat2(). */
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

int root_locate(const struct root *root, const char *path, struct stat *status)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC,
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    AUTO(close) int fd = root ? syscall(SYS_openat2, root->fd, path, &how, sizeof(how)) : -1;
    if (root && fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        fd = locate_without_links(root->fd, path);
    struct statfs system;
    if (fd < 0 || fstat(fd, status) < 0 || fstatfs(fd, &system) < 0)
        return -1;
    /* The kernel's own files look regular, but reading some of them blocks or has effects. */
    bool of_kernel = system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
                     system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
    errno = EINVAL;
    return S_ISREG(status->st_mode) && !of_kernel ? take_fd(&fd) : -1;
}

int root_reopen(int located)
{
    struct stat status;
    errno = EFBIG;
    if (fstat(located, &status) < 0 || file_is_hollow(&status))
        return -1;
    char path[40];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", located);
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

struct place {
    const struct root *root;
    const char *path;
};

static int open_place(const void *context)
{
    const struct place *place = context;
    struct stat status;
    AUTO(close) int located = root_locate(place->root, place->path, &status);
    return located < 0 ? -1 : root_reopen(located);
}

int root_open_as(const struct root *root, const char *path, struct identity who)
{
    struct place place = { root, path };
    return identity_can_change() ? identity_open_as(who, open_place, &place) : open_place(&place);
}
