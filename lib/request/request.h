/* A request: the `key=value` words that say what to profile and how. One grammar serves pmstore,
 * HTTP, the command line and the configuration. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/kind.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    REQUEST_MAX_BYTES = 16384,
    REQUEST_MAX_PIDS = 1024,
    REQUEST_MAX_HZ = 10000,
    REQUEST_MAX_SECONDS = 7 * 24 * 3600,
    REQUEST_DEFAULT_HZ = 99,
    REQUEST_DEFAULT_SECONDS = 15,
    REQUEST_DEFAULT_OVERHEAD_PERCENT = 5,
};

enum request_key {
    KEY_PID,
    KEY_TID,
    KEY_COMM,
    KEY_CGROUP,
    KEY_UNIT,
    KEY_CONTAINER,
    KEY_POD,
    KEY_NAMESPACE,
    KEY_SCOPE,
    KEY_CHILDREN,
    KEY_FROM,
    KEY_LAST,
    KEY_KIND,
    KEY_EVENT,
    KEY_FUNCTION,
    KEY_IO,
    KEY_PERIOD,
    KEY_MINWAIT,
    KEY_WAKERS,
    KEY_EVERY,
    KEY_TASKS,
    KEY_SECONDS,
    KEY_HZ,
    KEY_OVERHEAD,
    KEY_PROBES,
    KEY_STACKS,
    KEY_FRAMES,
    KEY_THREADS,
    KEY_INLINES,
    KEY_LINES,
    KEY_ATTACH,
    KEY_DRYRUN,
    KEY_NAME,
    KEY_TITLE,
    KEY_COLORS,
    KEY_TOKEN,
    KEY_COUNT
};

enum request_stacks {
    STACKS_BOTH,
    STACKS_USER,
    STACKS_KERNEL
};

enum request_frames {
    FRAMES_MIXED,
    FRAMES_NATIVE,
    FRAMES_SCRIPT
};

enum request_io {
    IO_BOTH,
    IO_READ,
    IO_WRITE
};

enum request_attach {
    ATTACH_AUTO,
    ATTACH_TASK, /* events for each thread and CPU */
    ATTACH_CPU,  /* events for each CPU, limited to the target's cgroup */
    ATTACH_HOST, /* events for each CPU, limited to nothing */
};

/* Strings are owned, and NULL unless given. */
struct request {
    uint64_t given; /* a bit for each enum request_key */

    ARRAY(pid_t) pids;
    bool listing_pids; /* the last key was pid=, so a bare number adds to it */
    bool children;     /* with pid=: also the descendants that exist already */
    pid_t tid;
    char *comm, *cgroup, *unit, *container; /* scope=host is KEY_SCOPE's bit alone */
    char *pod, *namespace;                  /* `pod` may be NAMESPACE/NAME */
    char *from;  /* in place of a target: the job whose `last` seconds are wanted */
    double last; /* 0 for all that is kept */

    const struct profile_kind *kind;
    char *event, *function;
    enum request_io io;
    uint64_t period; /* events to a sample; 0 leaves it to the collector */
    uint64_t min_wait_ns;
    uint64_t every_ns; /* between dumps; 0 for one */
    double seconds;    /* 0 runs until stopped */
    double overhead;   /* the most that the job may slow its target; 1 takes every event */
    unsigned hz;
    enum request_stacks stacks;
    enum request_frames frames;
    enum request_attach attach;
    bool threads, inlines, lines, dry_run;
    bool wakers; /* kind=lock may use a tracepoint, for locks that do not record their holders */
    bool tasks;  /* a dump shows those without a thread too */
    bool probes; /* kind=alloc and heap may probe the allocator */

    char *name, *title, *colors, *token;
};

/* With the built-in defaults, and no key given. */
struct request *request_new(void);
void request_free(struct request *request);
DEFINE_AUTO(request_free, struct request *)

static inline bool request_has(const struct request *request, enum request_key key)
{
    return request->given >> key & 1;
}

/* The rate that was asked for, or else the default for its kind. */
static inline unsigned request_hz(const struct request *request)
{
    return request_has(request, KEY_HZ) || !request->kind->hz ? request->hz : request->kind->hz;
}

/* The rate to show with its profile, or 0 if it has none. */
static inline unsigned request_rate(const struct request *request)
{
    return request->kind->ignores_hz || request->period ? 0 : request_hz(request);
}

/* Adds the words of `text`. A value that holds blanks is put in single or double quotes; within
 * double quotes a backslash keeps the next character. Errors never quote a token. */
struct error *request_parse(struct request *request, const char *text);

/* Moves the next such word of *text, less its quotes, into `word`. At the end there is none. */
struct error *request_next_word(const char **text, struct buffer *word);

/* Adds one `key=value` that a shell has already split and unquoted. */
struct error *request_add_word(struct request *request, const char *word);

/* Appends the keys that were given, and always kind, seconds and hz if `with_defaults`, as text
 * that request_parse() reads back. The token is never written. */
void request_format(const struct request *request, bool with_defaults, struct buffer *out);

const char *request_key_name(enum request_key key);

/* The names of the kinds that take the key, ending with NULL. NULL if all do. */
const char *const *request_key_kinds(enum request_key key);

/* Whether text from request_format() has from=. */
static inline bool request_text_has_from(const char *text)
{
    return text && strncmp(text, "from=", strlen("from=")) == 0;
}
