#include "os/ownership.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_LINKS = 16
};

static int make_directory(int parent, const char *name, mode_t mode)
{
    mode_t before = umask(0);
    int status = mkdirat(parent, name, mode);
    umask(before);
    return status;
}

/* Takes one step along *rest, which a link makes longer. */
static bool step(int *at, char **rest, mode_t mode, bool *is_new, unsigned *links)
{
    AUTO(free) char *path = *rest;
    char *name = path + strspn(path, "/"), *after = name + strcspn(name, "/");
    *rest = xstrdup(after + strspn(after, "/"));
    *after = '\0';
    *is_new = make_directory(*at, name, **rest ? 0755 : mode) == 0;
    AUTO(close) int next = openat(*at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (next < 0 || fstat(next, &status) < 0)
        return false;
    if (S_ISLNK(status.st_mode)) {
        char target[PATH_MAX] = "";
        errno = ELOOP;
        if ((status.st_uid && status.st_uid != geteuid()) || ++*links > MAX_LINKS ||
            readlinkat(next, "", target, sizeof(target) - 1) < 0)
            return false;
        AUTO(free) char *remainder = *rest;
        *rest = xasprintf("%s/%s", target, remainder);
        close(next);
        next = openat(*at, *target == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    }
    /* Another directory may have been put in its place. */
    *is_new &= status.st_uid == geteuid();
    close(*at);
    *at = take_fd(&next);
    return true;
}

struct error *ownership_open_directory(const char *path, mode_t mode, int *dir, bool *is_new)
{
    AUTO(close) int at = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    AUTO(free) char *rest = xstrdup(path);
    bool found = true;
    for (unsigned links = 0; found && rest[strspn(rest, "/")];)
        found = step(&at, &rest, mode, is_new, &links);
    if (!found && errno == ELOOP)
        return error_new(ERROR_DENIED,
                         "cannot open %s: a symbolic link on the way is not root's; "
                         "give the real path",
                         path);
    *dir = found ? openat(at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return *dir < 0 ? error_errno("cannot make the directory %s", path) : NULL;
}
