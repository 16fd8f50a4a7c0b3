/* Whether this kernel has the tracepoints of each kind. It opens none, and mounts nothing. */
#include "doctor/checks.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>

#define EVENTS "/sys/kernel/tracing/events"

enum {
    MAX_KALLSYMS_BYTES = 64 << 20
};

static const struct {
    const char *user, *subsystem, *name;
    const char *old_name;
} needs[] = {
    { "kind=offwake", "sched", "sched_waking", NULL },
    { "kind=disk", "block", "block_bio_queue", NULL },
    { "kind=disk", "block", "block_rq_complete", NULL },
    { "kind=disk", "block", "block_bio_complete", NULL },
    { "kind=disk", "writeback", "writeback_dirty_folio", "writeback_dirty_page" },
};

/* Where tracefs cannot be read, `symbols` has a function for each tracepoint. */
static bool has_tracepoint(const char *symbols, const char *subsystem, const char *name)
{
    AUTO(free) char *function = xasprintf(" __traceiter_%s\n", name);
    AUTO(free) char *path = xasprintf(EVENTS "/%s/%s", subsystem, name);
    return symbols ? strstr(symbols, function) != NULL : access(path, F_OK) == 0;
}

void check_tracepoints(void)
{
    AUTO(buffer_release) struct buffer kallsyms = { 0 };
    const char *symbols = NULL;
    if (access(EVENTS, R_OK | X_OK) < 0) {
        error_free(file_read(AT_FDCWD, "/proc/kallsyms", MAX_KALLSYMS_BYTES, &kallsyms));
        symbols = buffer_text(&kallsyms);
    }
    /* Every kernel with tracepoints has this one; before Linux 5.10 it has no such function. */
    if (symbols && !has_tracepoint(symbols, "sched", "sched_switch"))
        return;
    bool has_all = true;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (has_tracepoint(symbols, needs[i].subsystem, needs[i].name) ||
            (needs[i].old_name && has_tracepoint(symbols, needs[i].subsystem, needs[i].old_name)))
            continue;
        doctor_report(VERDICT_WARN, "tracepoints",
                      "%s needs the tracepoint %s:%s, which this kernel lacks", needs[i].user,
                      needs[i].subsystem, needs[i].name);
        has_all = false;
    }
    if (has_all)
        doctor_report(VERDICT_OK, "tracepoints",
                      "the kernel has those of kind=offwake and disk, and for the holders of all "
                      "locks in kind=lock");
}
