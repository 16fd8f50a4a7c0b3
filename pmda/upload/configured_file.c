#include "upload/configured_file.h"

#include "lines/source.h"
#include "loop/patience.h"
#include "s3/credentials.h"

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

struct error *configured_file_line(unsigned which, const char *path, char *out, size_t size)
{
    AUTO(close) int fd = -1;
    TRY(configured_file_read(which, path, &fd));
    AUTO(source_release) struct source source;
    source_open(&source, fd);
    *out = '\0';
    for (struct field line; source_line(&source, &line);) {
        if (line.length && *out)
            return error_new(ERROR_MALFORMED, "%s has more than one line", path);
        struct error *err = line.length ? s3_copy_plain(out, size, line.text, "line") : NULL;
        if (err)
            return error_prefix(err, "%s", path);
    }
    return *out ? NULL : error_new(ERROR_MALFORMED, "%s is empty", path);
}
