#include "access/takeover.h"

#include "base/file.h"
#include "base/text.h"
#include "collector/debuginfod_cache.h"
#include "loop/log.h"
#include "os/access_list.h"
#include "os/ownership.h"
#include "os/stall.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    MAX_DEPTH = 4,
    BLOCKED_MS = 100,
    MOST_MS = 1000,
};

struct handover {
    uid_t former, user;
    bool trusts_links; /* nobody can have made a hard link to another user's file */
};

static DIR *list(int dir)
{
    return fdopendir(openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* Links are not followed: the former user, or this one, may have put them there. */
static void hand_over_entry(int dir, const char *name, struct handover how, unsigned depth)
{
    AUTO(close) int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid == how.user ||
        (status.st_uid && status.st_uid != how.former))
        return;
    AUTO(closedir) DIR *below = S_ISDIR(status.st_mode) && depth ? list(fd) : NULL;
    for (const struct dirent *entry; below && (entry = readdir(below));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            hand_over_entry(fd, entry->d_name, how, depth - 1);
    /* A directory comes last, so that a later start finishes what is interrupted. */
    if ((below || (S_ISREG(status.st_mode) && status.st_nlink == 1 && how.trusts_links)) &&
        fchownat(fd, "", how.user, -1, AT_EMPTY_PATH) < 0)
        log_warning(NULL, error_errno("cannot hand over %s", name));
}

static struct error *open_directory(const char *path, mode_t mode, uid_t user, int *dir,
                                    struct stat *status, struct handover *how)
{
    bool is_new = false;
    TRY(ownership_open_directory(path, mode, dir, &is_new));
    if (fstat(*dir, status) < 0)
        return error_errno("cannot open %s", path);
    bool is_roots_alone = status->st_uid == 0 && !(status->st_mode & 022);
    *how = (struct handover){ status->st_uid, user,
                              is_roots_alone ||
                                  file_read_number("/proc/sys/fs/protected_hardlinks", 0) };
    return NULL;
}

static struct error *take_state(const struct config *config, uid_t user)
{
    static const char *const names[] = { "agent.lock", "saved.events", "recent.blocks", "disabled",
                                         "failed",     "archives",     "logger" };
    AUTO(close) int dir = -1;
    struct stat status = { 0 };
    struct handover how = { 0 };
    TRY(open_directory(config->state_dir, 0755, user, &dir, &status, &how));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        hand_over_entry(dir, names[i], how, MAX_DEPTH);
    /* It may be a link to a larger disk. */
    AUTO(close) int archives = -1;
    struct stat link;
    if (fstatat(dir, "archives", &link, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(link.st_mode)) {
        TRY(ownership_open_directory(config->events.archive_dir, 0700, &archives,
                                     &(bool){ false }));
        hand_over_entry(archives, ".", how, 1);
    }
    return status.st_uid != user && fchown(dir, user, -1) < 0
               ? error_errno("cannot hand over %s", config->state_dir)
               : NULL;
}

/* A store may be a directory that holds other things too, such as a web server's. It then keeps its
 * owner, and only the jobs' files change hands. */
static struct error *take_store(const struct config *config, uid_t user)
{
    const char *path = config->store.directory;
    AUTO(close) int dir = -1;
    struct stat status = { 0 }, file;
    struct handover how = { 0 };
    TRY(open_directory(path, 0711, user, &dir, &status, &how));
    bool is_shared = false, owner_wrote = status.st_uid == 0;
    AUTO(closedir) DIR *files = list(dir);
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        if (!store_has_name(entry->d_name))
            is_shared |= strspn(entry->d_name, ".") < strlen(entry->d_name) &&
                         !text_equal(entry->d_name, "lost+found");
        else if (!owner_wrote && fstatat(dir, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0)
            owner_wrote = file.st_uid == status.st_uid;
    }
    bool is_ours = owner_wrote && !is_shared && !(status.st_mode & 022);
    how.former = is_ours ? how.former : 0;
    if (files)
        rewinddir(files);
    for (const struct dirent *entry; files && (entry = readdir(files));)
        if (store_has_name(entry->d_name))
            hand_over_entry(dir, entry->d_name, how, 0);
    if (status.st_uid == user || status.st_mode & S_IWOTH ||
        (is_ours ? fchown(dir, user, -1) == 0 : access_list_let_write(dir, user)))
        return NULL;
    return error_errno("cannot let uid %u write to the store %s", user, path);
}

static struct error *take_cache(const struct config *config, uid_t user)
{
    (void)user;
    return debuginfod_cache_prepare(config->debuginfod.cache, config->collector.user);
}

static pid_t start(struct error *(*work)(const struct config *, uid_t), const struct config *config,
                   uid_t user)
{
    pid_t child = fork();
    if (child == 0) {
        close_range(STDIN_FILENO, STDOUT_FILENO, 0);
        closefrom(STDERR_FILENO + 1);
        log_warning(NULL, work(config, user));
        _exit(EXIT_SUCCESS);
    }
    AUTO(close) int ended = child > 0 ? syscall(SYS_pidfd_open, child, 0) : -1;
    if (ended >= 0)
        stall_await(ended, child, BLOCKED_MS, MOST_MS);
    return child > 0 ? child : 0;
}

struct takeover takeover_start(const struct config *config, const struct agent_users *users)
{
    struct takeover children = { 0 };
    if (users->changes) {
        children.store = start(take_store, config, users->own.uid);
        children.state = start(take_state, config, users->own.uid);
    }
    if (config->debuginfod.urls)
        children.cache = start(take_cache, config, users->own.uid);
    return children;
}

void takeover_finish(pid_t child)
{
    if (child)
        waitpid(child, NULL, 0);
}
