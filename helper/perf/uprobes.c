#include "perf/uprobes.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/wait.h>

#define DEFINITIONS "uprobe_events"
/* Followed by the seconds since boot, and a random number. */
#define GROUP_PREFIX "pmflamegraph_"

enum {
    MAX_DEFINITIONS_BYTES = 64 << 20,
    /* Another job's definitions are unused for a moment only; later the kernel protects them. */
    ABANDONED_SECONDS = 60,
    JANITOR_TRIES = 300,
    JANITOR_PAUSE_MS = 50,
};

struct uprobes {
    int tracefs, definitions;
    char group[48];
    pid_t janitor;
    int leash; /* the janitor goes to work when this is closed */
};

static uint64_t seconds_since_boot(void)
{
    return clock_ns(CLOCK_BOOTTIME) / NS_PER_SECOND;
}

static bool is_abandoned(const char *group)
{
    return text_starts_with(group, GROUP_PREFIX) &&
           strtoull(group + strlen(GROUP_PREFIX), NULL, 10) + ABANDONED_SECONDS <
               seconds_since_boot();
}

static bool tell_kernel(const struct uprobes *uprobes, const char *command)
{
    return write(uprobes->definitions, command, strlen(command)) > 0;
}

/* Our own, or else the abandoned ones. Returns false if some are still in use. */
static bool remove_definitions(const struct uprobes *uprobes, bool own)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    error_free(file_read(uprobes->tracefs, DEFINITIONS, MAX_DEFINITIONS_BYTES, &text));
    bool all_gone = true;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        char group[64], name[64], command[sizeof(group) + sizeof(name) + 8];
        if (sscanf(line, "p:%63[^/]/%63s", group, name) != 2 ||
            !(own ? text_equal(group, uprobes->group) : is_abandoned(group)))
            continue;
        snprintf(command, sizeof(command), "-:%s/%s\n", group, name);
        all_gone &= tell_kernel(uprobes, command) || errno != EBUSY;
    }
    return all_gone;
}

/* In a session of its own, where what kills the collector's process group misses it. */
__attribute__((noreturn)) static void run_janitor(const struct uprobes *uprobes, int leash)
{
    setsid();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(leash, fd);
    close(uprobes->leash);
    char nothing;
    TEMP_FAILURE_RETRY(read(leash, &nothing, 1));
    for (int tries = JANITOR_TRIES; tries-- && !remove_definitions(uprobes, true);)
        usleep(JANITOR_PAUSE_MS * 1000);
    _exit(EXIT_SUCCESS);
}

static struct error *open_definitions(struct uprobes *uprobes)
{
    TRY(tracefs_open(&uprobes->tracefs));
    /* O_TRUNC would remove everybody's. */
    uprobes->definitions = openat(uprobes->tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (uprobes->definitions >= 0)
        return NULL;
    if (errno == ENOENT)
        return error_new(ERROR_UNSUPPORTED,
                         "this kernel cannot probe functions: it needs CONFIG_UPROBE_EVENTS");
    return error_errno("to probe functions takes root, a kernel that is not locked down and a "
                       "writable tracefs: cannot open its " DEFINITIONS);
}

DEFINE_AUTO(uprobes_free, struct uprobes *)

struct error *uprobes_new(struct uprobes **out)
{
    AUTO(uprobes_free) struct uprobes *uprobes = xmalloc(sizeof(*uprobes));
    *uprobes = (struct uprobes){ .tracefs = -1, .definitions = -1, .leash = -1 };
    TRY(open_definitions(uprobes));
    remove_definitions(uprobes, false);
    uint32_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
        unique = getpid();
    snprintf(uprobes->group, sizeof(uprobes->group), GROUP_PREFIX "%" PRIu64 "_%08x",
             seconds_since_boot(), unique);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot make a pipe");
    AUTO(close) int janitors_end = ends[0];
    uprobes->leash = ends[1];
    uprobes->janitor = fork();
    if (uprobes->janitor == 0)
        run_janitor(uprobes, janitors_end);
    if (uprobes->janitor < 0)
        return error_errno("cannot start the process that removes probes");
    *out = take(&uprobes);
    return NULL;
}

void uprobes_free(struct uprobes *uprobes)
{
    if (!uprobes)
        return;
    const int descriptors[] = { uprobes->leash, uprobes->definitions, uprobes->tracefs };
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    if (uprobes->janitor > 0)
        TEMP_FAILURE_RETRY(waitpid(uprobes->janitor, NULL, 0));
    free(uprobes);
}

struct error *uprobes_add(struct uprobes *uprobes, const char *name, int file, uint64_t offset,
                          unsigned flags)
{
    AUTO(free)
    char *command = xasprintf(
        "p:%s/%s /proc/self/fd/%d:%#" PRIx64 " sp=%%sp caller=%s flags=\\%u\n", uprobes->group,
        name, file, offset, HAS_LINK_REGISTER ? "%x30" : "$stack0", flags);
    if (!tell_kernel(uprobes, command) && errno != EEXIST)
        return error_errno("the kernel refuses a probe at offset %#" PRIx64, offset);
    return NULL;
}

struct error *uprobes_event(const struct uprobes *uprobes, const char *name,
                            struct uprobe_event *out)
{
    AUTO(free) char *event = xasprintf("%s:%s", uprobes->group, name);
    TRY(tracefs_id(uprobes->tracefs, event, &out->id));
    TRY(tracefs_field(uprobes->tracefs, event, "sp", &out->sp_at));
    TRY(tracefs_field(uprobes->tracefs, event, "caller", &out->caller_at));
    return tracefs_field(uprobes->tracefs, event, "flags", &out->flags_at);
}

struct uprobe_hit uprobe_hit_of(const struct uprobe_event *event, const struct ring_sample *sample)
{
    struct cursor raw = cursor_over(sample->raw, sample->raw_bytes);
    return (struct uprobe_hit){ tracefs_value(raw, event->sp_at),
                                tracefs_value(raw, event->caller_at),
                                tracefs_value(raw, event->flags_at) };
}
