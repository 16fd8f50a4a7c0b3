#include "upload/configured_file.h"

#include "loop/patience.h"

#include <errno.h>

struct error *configured_file_read(unsigned which, const char *path, int *fd)
{
    struct monitor_result result;
    /* No pid is that large. */
    struct error *err =
        monitor_try(&(struct monitor_call){ .type = MONITOR_READ_CONFIGURED, .which = which }, NULL,
                    agent_patience(UINT64_MAX - which), &result);
    *fd = err ? -1 : result.fds.items[0];
    if (err && (errno == EINVAL || errno == EFBIG)) {
        error_free(err);
        return error_new(ERROR_LIMIT, "%s is not a regular file of a usual size", path);
    }
    return err && errno == ETIMEDOUT ? error_prefix(err, "cannot read %s", path) : err;
}
