#include "perf/tracefs.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#define USUAL_PLACE "/sys/kernel/tracing"

enum {
    MAX_FORMAT_BYTES = 1 << 20
};

static int open_if_tracefs(const char *path)
{
    AUTO(close) int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    return dir >= 0 && fstatfs(dir, &system) == 0 && system.f_type == TRACEFS_MAGIC ? take_fd(&dir)
                                                                                    : -1;
}

/* The mount namespace is this thread's alone and ends with it; the descriptor stays good. */
static void *mount_privately(void *result)
{
    int *dir = result;
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("tracefs", USUAL_PLACE, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0)
        *dir = open_if_tracefs(USUAL_PLACE);
    *dir = *dir < 0 ? -errno : *dir;
    return NULL;
}

struct error *tracefs_open(int *dir)
{
    *dir = open_if_tracefs(USUAL_PLACE);
    if (*dir >= 0)
        return NULL;
    pthread_t thread;
    int result = -1, failure = pthread_create(&thread, NULL, mount_privately, &result);
    if (!failure)
        pthread_join(thread, NULL);
    *dir = result < 0 ? -1 : result;
    if (result >= 0)
        return NULL;
    errno = failure ? failure : -result;
    if (errno == EPERM || errno == EACCES)
        return error_new(ERROR_DENIED,
                         "no permission to use tracepoints and probes: tracefs is not mounted, and "
                         "to mount it privately takes CAP_SYS_ADMIN; run as root or through the "
                         "agent, or mount it at " USUAL_PLACE);
    if (errno == ENODEV || errno == ENOENT)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel has no tracefs, and so no tracepoints or probes: it needs "
                         "CONFIG_TRACING");
    return error_errno("cannot mount tracefs privately");
}

static struct error *read_of_event(int dir, const char *event, const char *file, struct buffer *out)
{
    int colon = (int)strcspn(event, ":");
    AUTO(free) char *path = xasprintf("events/%.*s/%s/%s", colon, event, event + colon + 1, file);
    AUTO(error_free) struct error *err = file_read(dir, path, MAX_FORMAT_BYTES, out);
    if (err && err->kind == ERROR_DENIED)
        return error_new(ERROR_DENIED,
                         "no permission to read the tracepoint %s in tracefs: run as root or "
                         "through the agent, on a kernel that is not locked down",
                         event);
    if (err && err->kind == ERROR_NOT_FOUND)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel has no tracepoint %s; 'perf list tracepoint' shows those "
                         "that it has",
                         event);
    return take(&err);
}

struct error *tracefs_id(int dir, const char *event, uint64_t *id)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    TRY(read_of_event(dir, event, "id", &text));
    *id = strtoull(buffer_text(&text), NULL, 10);
    return NULL;
}

struct error *tracefs_field(int dir, const char *event, const char *field, unsigned *offset)
{
    AUTO(buffer_release) struct buffer format = { 0 };
    TRY(read_of_event(dir, event, "format", &format));
    AUTO(free) char *start = xasprintf(" %s;\toffset:", field);
    const char *line = strstr(buffer_text(&format), start);
    unsigned size = 0;
    if (!line || sscanf(line + strlen(start), "%u; size:%u", offset, &size) != 2 ||
        size != sizeof(uint64_t))
        return error_new(ERROR_UNSUPPORTED, "this kernel's tracepoint %s has no 64-bit field %s",
                         event, field);
    return NULL;
}
