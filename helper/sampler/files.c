#include "sampler/files.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "targets/process_access.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/vfs.h>

struct file {
    uint32_t id;
    int located;
    struct stat status;
    uint64_t times_told;
    uint64_t code_from, code_to; /* offsets */
    struct root *root;
    struct identity user;
    char *path;
};

static const struct identity superuser;

void files_init(struct files *files)
{
    *files = (struct files){ .own_root = root_of_self() };
}

static void file_free(struct file *file)
{
    close(file->located);
    root_release(file->root);
    free(file->path);
    free(file);
}

void files_release(struct files *files)
{
    MAP_EACH (entry, &files->by_id)
        file_free(entry->value.pointer);
    map_release(&files->by_id);
    map_release(&files->by_inode);
    root_release(files->own_root);
    free(files->unanswered);
}

static uint64_t inode_key(dev_t device, uint64_t inode)
{
    return device * 0x9e3779b97f4a7c15ULL + inode;
}

static uint64_t in_ns(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* On these, a mapping and stat() may give one file different device numbers. */
static bool has_layers(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_mapped_inode(const struct stat *status, const struct mapped_range *range)
{
    return status->st_dev == range->device && status->st_ino == range->inode;
}

static bool links_to(int fd, const char *path)
{
    char link[32], target[PATH_MAX + 16] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    struct mapped_range named = { .path = target };
    if (readlink(link, target, sizeof(target) - 1) < 0)
        return false;
    maps_tidy_path(&named);
    return text_ends_with(target, path);
}

/* A link of /proc leads to the file itself, but by now perhaps to what has taken its place. */
static int locate_by_link(pid_t tid, bool of_program, const struct mapped_range *range,
                          struct stat *status)
{
    struct monitor_call call = { MONITOR_LOCATE_MAPPED, .pid = tid,
                                 .range = { range->start, of_program ? 0 : range->end } };
    struct monitor_result result;
    AUTO(error_free) struct error *err = monitor_try(&call, NULL, sampler_patience(tid), &result);
    AUTO(close) int fd = err ? -1 : result.fds.items[0];
    if (fd < 0 || !root_stat_cached(fd, status))
        return -1;
    bool same = is_mapped_inode(status, range) || (links_to(fd, range->path) && has_layers(fd));
    return same ? take_fd(&fd) : -1;
}

static int locate_by_path(const struct root *root, bool is_its_root, const struct mapper *mapper,
                          const struct mapped_range *range, struct stat *status)
{
    AUTO(close) int fd = root_locate(root, range->path, superuser);
    if (fd < 0 || !root_stat_cached(fd, status))
        return -1;
    /* Overlayfs may put the layer in an inode number's high bits. */
    bool same =
        is_mapped_inode(status, range) ||
        (is_its_root && has_layers(fd) && (uint32_t)status->st_ino == (uint32_t)range->inode);
    /* A file made since may have been given the same inode. */
    uint64_t changed_ns = in_ns(status->st_ctim);
    bool newer = changed_ns > mapper->wall_ns && changed_ns <= clock_wall_ns();
    return same && !newer ? take_fd(&fd) : -1;
}

static int locate(const struct files *files, const struct mapper *mapper,
                  const struct mapped_range *range, struct stat *status)
{
    /* While a file is pinned, no other can have its inode. */
    const struct file *pinned =
        map_pointer(&files->by_inode, inode_key(range->device, range->inode));
    if (pinned && root_stat_cached(pinned->located, status) && is_mapped_inode(status, range))
        return fcntl(pinned->located, F_DUPFD_CLOEXEC, 0);
    /* This takes privilege, and a process that is still there. */
    int fd = locate_by_link(mapper->tid, false, range, status);
    if (fd < 0)
        fd = locate_by_path(mapper->root, true, mapper, range, status);
    if (fd < 0)
        fd = locate_by_link(mapper->tid, true, range, status);
    if (fd < 0 && mapper->root != files->own_root)
        fd = locate_by_path(files->own_root, false, mapper, range, status);
    return fd;
}

/* A program can be overwritten in place between two runs. */
static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           in_ns(a->st_mtim) == in_ns(b->st_mtim);
}

uint32_t files_add(struct files *files, const struct mapper *mapper,
                   const struct mapped_range *range)
{
    if (!range->inode || range->path[0] != '/')
        return 0;
    struct stat status;
    AUTO(close) int located = locate(files, mapper, range, &status);
    if (located < 0) {
        files->short_of_descriptors |= errno == EMFILE;
        return 0;
    }
    uint64_t key = inode_key(status.st_dev, status.st_ino);
    struct file *file = map_pointer(&files->by_inode, key);
    if (!file || !same_contents(&file->status, &status)) {
        file = xmalloc(sizeof(*file));
        *file = (struct file){ .id = ++files->last_id,
                               .located = take_fd(&located),
                               .status = status,
                               .code_from = UINT64_MAX,
                               .root = root_share(mapper->root),
                               .user = mapper->user,
                               .path = xstrdup(range->path) };
        map_set_pointer(&files->by_id, file->id, file);
        map_set_pointer(&files->by_inode, key, file);
    }
    if (range->end > range->start) {
        file->code_from = MIN(file->code_from, range->offset);
        file->code_to = MAX(file->code_to, range->offset + (range->end - range->start));
    }
    file->times_told++;
    return file->id;
}

void files_forget(struct files *files, uint32_t id, uint64_t times_heard)
{
    struct file *file = map_pointer(&files->by_id, id);
    if (!file)
        return;
    file->times_told -= times_heard < file->times_told ? times_heard : file->times_told;
    if (file->times_told)
        return;
    uint64_t key = inode_key(file->status.st_dev, file->status.st_ino);
    if (map_pointer(&files->by_inode, key) == file)
        map_remove(&files->by_inode, key);
    file_free(map_remove(&files->by_id, id));
}

bool files_has_code_at(const struct files *files, uint32_t id, uint64_t offset)
{
    const struct file *file = map_pointer(&files->by_id, id);
    return file && offset >= file->code_from && offset < file->code_to &&
           offset < (uint64_t)file->status.st_size;
}

static int refuse(int number)
{
    errno = number;
    return -1;
}

int files_open(struct files *files, uint32_t id)
{
    const struct file *file = map_pointer(&files->by_id, id);
    int fd = file ? root_reopen(file->located, superuser) : refuse(ENOENT);
    if (file && fd < 0 && errno == ETIMEDOUT && !files->unanswered)
        files->unanswered = xstrdup(file->path);
    return fd;
}

/* The worker chooses the path, so it gets no other kind of file, and no core dump. */
static int only_if_code(int opened)
{
    AUTO(close) int fd = opened;
    Elf32_Ehdr header;
    if (fd < 0)
        return -1;
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type > ET_DYN)
        return refuse(ENOEXEC);
    return take_fd(&fd);
}

int files_open_debug_in_target(const struct files *files, uint32_t id, const char *path)
{
    const struct file *file = map_pointer(&files->by_id, id);
    return file ? only_if_code(root_open_as(file->root, path, file->user)) : refuse(ENOENT);
}

int files_open_debug_on_host(const struct files *files, const char *dirs, const char *path)
{
    AUTO(free) char *list = xstrdup(dirs);
    bool below = false;
    for (char *rest = list, *dir; (dir = strsep(&rest, ":"));)
        below |= *dir && text_starts_with(path, dir) &&
                 (path[strlen(dir)] == '/' || text_ends_with(dir, "/"));
    if (!below || strstr(path, "/../"))
        return refuse(EACCES);
    return only_if_code(root_open_as(files->own_root, path, superuser));
}
