/* The stores that keep their files in one local directory: for good, or as a spool. */
#include "base/file.h"
#include "base/text.h"
#include "os/access_list.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum {
    WRITERS_WAIT_MS = 1000
};

static struct error *with_remedy(struct error *err)
{
    AUTO(error_free) struct error *bare = err && err->kind == ERROR_DENIED ? err : NULL;
    return bare ? error_new(ERROR_DENIED,
                            "%s; uid %u must be able to enter every directory above the store, "
                            "and ./Install then gives it the store itself",
                            bare->message, geteuid())
                : err;
}

static struct error *open_directory(const struct store *store, int *dir)
{
    *dir = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *dir < 0 ? error_errno("cannot open the store %s", store->directory) : NULL;
}

/* Every writer does this, since the directory may have been removed while the agent runs. */
static struct error *make_directory(const struct store *store, int *dir)
{
    /* Owners reach their files by name, and nobody can list the jobs of others. */
    return with_remedy(file_make_directory(store->directory, 0711) ?: open_directory(store, dir));
}

static struct error *directory_prepare(const struct store *store)
{
    AUTO(close) int dir = -1;
    TRY(make_directory(store, &dir));
    file_lock(dir, WRITERS_WAIT_MS);
    return NULL;
}

static void directory_hold(const struct store *store)
{
    int dir = -1;
    AUTO(error_free) struct error *err = open_directory(store, &dir);
    if (!err)
        flock(dir, LOCK_SH);
}

static bool let_read(int fd, struct store_readers readers)
{
    struct access_entry entries[2];
    size_t count = 0;
    if (readers.user && readers.user != geteuid())
        entries[count++] = (struct access_entry){ .id = readers.user };
    if (readers.group)
        entries[count++] = (struct access_entry){ .id = readers.group, .is_group = true };
    if (!count || access_list_set(fd, entries, count))
        return true;
    if (errno != EOPNOTSUPP)
        return false;
    /* The file system has no access lists, and the file is worth keeping without one. */
    if (readers.group && fchown(fd, -1, readers.group) == 0)
        fchmod(fd, 0640);
    return true;
}

static bool copy_all(int source, int target)
{
    off_t offset = 0;
    ssize_t sent;
    while ((sent = TEMP_FAILURE_RETRY(sendfile(target, source, &offset, 1 << 30))) > 0)
        continue;
    return sent == 0;
}

/* Until it is whole the file has no name, so nothing is left if the writer dies, or the file system
 * turns read-only. Returns false where that cannot be done, or the name is taken. */
static bool put_unnamed(int dir, const char *name, int source, struct store_readers readers)
{
    AUTO(close) int fd = openat(dir, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    AUTO(free) char *path = xasprintf("/proc/thread-self/fd/%d", fd);
    return fd >= 0 && let_read(fd, readers) && copy_all(source, fd) &&
           linkat(AT_FDCWD, path, dir, name, AT_SYMLINK_FOLLOW) == 0;
}

/* There is no fsync: it would make each job wait for the disk, and after a power failure
 * store_list() tells a short file by its size. */
static struct error *directory_put(const struct store *store, const char *name, int source,
                                   struct store_readers readers)
{
    AUTO(close) int dir = -1;
    TRY(make_directory(store, &dir));
    if (put_unnamed(dir, name, source, readers))
        return NULL;
    AUTO(free) char *partial = xasprintf(STORE_PARTIAL_PREFIX "%s", name);
    AUTO(close) int fd = openat(dir, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && let_read(fd, readers) && copy_all(source, fd) && close(take_fd(&fd)) == 0 &&
        renameat(dir, partial, dir, name) == 0)
        return NULL;
    struct error *err = error_errno("cannot write to the store %s", store->directory);
    unlinkat(dir, partial, 0);
    return with_remedy(err);
}

static struct error *directory_open(const struct store *store, const char *name, int *fd)
{
    AUTO(free) char *path = xasprintf("%s/%s", store->directory, name);
    AUTO(close) int opened = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat file;
    if (opened < 0 || fstat(opened, &file) < 0)
        return error_errno("cannot open %s", path);
    if (!S_ISREG(file.st_mode))
        return error_new(ERROR_MALFORMED, "%s is not a regular file", path);
    *fd = take_fd(&opened);
    return NULL;
}

static struct error *directory_remove(const struct store *store, const char *name)
{
    static const char *const prefixes[] = { "", STORE_PARTIAL_PREFIX };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        AUTO(free) char *path = xasprintf("%s/%s%s", store->directory, prefixes[i], name);
        if (unlink(path) < 0 && errno != ENOENT)
            return error_errno("cannot remove %s", path);
    }
    return NULL;
}

static struct error *directory_list(const struct store *store, store_visitor *visit, void *context)
{
    AUTO(closedir) DIR *dir = opendir(store->directory);
    if (!dir)
        return error_errno("cannot list the store %s", store->directory);
    for (const struct dirent *entry; (entry = readdir(dir));) {
        const char *name = entry->d_name;
        struct stat file;
        if (fstatat(dirfd(dir), name, &file, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(file.st_mode))
            continue;
        if (text_starts_with(name, STORE_PARTIAL_PREFIX))
            name += strlen(STORE_PARTIAL_PREFIX);
        visit(context, name, file.st_size);
    }
    return NULL;
}

#define DIRECTORY_OPERATIONS                                                                       \
    .prepare = directory_prepare, .hold = directory_hold, .put = directory_put,                    \
    .open = directory_open, .remove = directory_remove, .list = directory_list

const struct store_type directory_store = { .name = "directory", DIRECTORY_OPERATIONS };
const struct store_type s3_store = { .name = "s3", .is_spool = true, DIRECTORY_OPERATIONS };
