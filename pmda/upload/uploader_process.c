#include "upload/uploader_process.h"

#include "base/clock.h"
#include "loop/child.h"
#include "os/ending.h"

#include <sys/mman.h>

enum {
    /* The uploader gives up by itself on a server that is silent. These bound one that drips. */
    MAX_EXCHANGES = 8 + S3_MAX_ROLES,
    LEAST_BYTES_PER_SECOND = 16384,
};

struct uploader_process {
    struct child *child;
    int report;
    uint64_t deadline_ns;
};

struct error *uploader_process_start(const struct store *store, int authorities,
                                     const struct upload_attempt *upload_attempt, uint64_t bytes,
                                     struct uploader_process **out)
{
    AUTO(close) int input = memfd_create("upload", MFD_CLOEXEC);
    AUTO(close) int report = memfd_create("report", MFD_CLOEXEC);
    if (input < 0 || report < 0)
        return error_errno("cannot make a file in memory");
    TRY(upload_attempt_write(upload_attempt, input));
    struct child *child = NULL;
    TRY(child_spawn(
        PROGRAM_UPLOAD, (struct monitor_job){ 0 },
        (const char *[]){ store->type->name, store->directory, upload_attempt->job, NULL },
        (int[]){ input, report, authorities }, &child));
    uint64_t allowed_ns =
        MAX_EXCHANGES * upload_attempt->timeout_ns + bytes / LEAST_BYTES_PER_SECOND * NS_PER_SECOND;
    *out = xmalloc(sizeof(**out));
    **out = (struct uploader_process){ child, take_fd(&report), clock_monotonic_ns() + allowed_ns };
    return NULL;
}

void uploader_process_free(struct uploader_process *uploader)
{
    if (!uploader)
        return;
    child_kill(uploader->child);
    child_release(uploader->child, NEVER);
    close(uploader->report);
    free(uploader);
}

bool uploader_process_is_over(const struct uploader_process *uploader, uint64_t now_ns,
                              struct wakeup *wakeup)
{
    wakeup_at(wakeup, uploader->deadline_ns);
    return uploader->child->ended || now_ns >= uploader->deadline_ns;
}

struct error *uploader_process_outcome(const struct uploader_process *uploader,
                                       struct s3_credentials *role)
{
    const struct child *child = uploader->child;
    if (!child->ended)
        return error_new(UPLOAD_DELAYED, "the uploader was killed for taking too long: check the "
                                         "network, or raise timeout under [s3]");
    if (child->ending.si_code == CLD_EXITED && child->ending.si_status == EXIT_SUCCESS)
        return upload_attempt_read_report(uploader->report, role);
    AUTO(free) char *how = ending_describe(&child->ending);
    return error_new(UPLOAD_DELAYED, "the uploader %s", how);
}
