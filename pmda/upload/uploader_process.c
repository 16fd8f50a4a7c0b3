#include "upload/uploader_process.h"

#include "base/clock.h"
#include "loop/child.h"
#include "os/ending.h"

#include <sys/mman.h>

enum {
    /* The uploader gives up by itself on a server that is silent. These bound one that drips. */
    MAX_EXCHANGES = 8,
    LEAST_BYTES_PER_SECOND = 16384,
};

struct uploading {
    struct child *child;
    int report;
    uint64_t deadline_ns;
};

struct error *uploading_start(const char *program, const struct errand *errand, uint64_t bytes,
                              struct uploading **out)
{
    AUTO(close) int input = memfd_create("errand", MFD_CLOEXEC);
    AUTO(close) int report = memfd_create("report", MFD_CLOEXEC);
    if (input < 0 || report < 0)
        return error_errno("cannot make a file in memory");
    TRY(errand_write(errand, input));
    struct child *child = NULL;
    TRY(child_spawn((char *[]){ (char *)program, NULL }, (int[]){ input, report, -1 }, &child));
    uint64_t allowed_ns =
        MAX_EXCHANGES * errand->timeout_ns + bytes / LEAST_BYTES_PER_SECOND * NS_PER_SECOND;
    *out = xmalloc(sizeof(**out));
    **out = (struct uploading){ child, take_fd(&report), clock_monotonic_ns() + allowed_ns };
    return NULL;
}

void uploading_free(struct uploading *uploading)
{
    if (!uploading)
        return;
    child_kill(uploading->child);
    child_release(uploading->child, NEVER);
    close(uploading->report);
    free(uploading);
}

bool uploading_is_over(const struct uploading *uploading, uint64_t now_ns, struct wakeup *wakeup)
{
    wakeup_at(wakeup, uploading->deadline_ns);
    return uploading->child->ended || now_ns >= uploading->deadline_ns;
}

struct error *uploading_outcome(const struct uploading *uploading, struct s3_credentials *role)
{
    const struct child *child = uploading->child;
    if (!child->ended)
        return error_new(UPLOAD_DELAYED, "the uploader was killed for taking too long: check the "
                                         "network, or raise timeout under [s3]");
    if (child->ending.si_code == CLD_EXITED && child->ending.si_status == EXIT_SUCCESS)
        return errand_read_report(uploading->report, role);
    AUTO(free) char *how = ending_describe(&child->ending);
    return error_new(UPLOAD_DELAYED, "the uploader %s", how);
}
