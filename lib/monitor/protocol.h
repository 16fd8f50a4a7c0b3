/* All that can be asked of flamegraph-monitor. Each call gets one reply. Both ends are of one build
 * and nothing is stored, so there is no version. monitor/calls.c says who may make which call. */
#pragma once

#include "os/identity.h"
#include "os/packet.h"

#include <linux/perf_event.h>
#include <stdint.h>

#define MONITOR_PROGRAM "flamegraph-monitor"

/* What a program that the monitor starts finds open, besides 0, 1 and 3. */
enum {
    COMPANION_FD = 4, /* a socket to the program that was started with it */
    MONITOR_FD = 5,   /* a socket to the monitor */
    FETCHER_FD = 6,   /* a socket between the debuginfod fetcher and its client */
};

/* The one tracepoint that any job may have. On a thread, it tells only what that thread does. */
#define WAKING_TRACEPOINT "sched:sched_waking"

enum {
    MONITOR_TEXT_BYTES = 8192,
    MONITOR_LEAST_NICENESS = -10,
    MONITOR_MAX_RING_BYTES = 9 << 20,
};

/* Each takes the fields of the call that it names, and gives what follows the colon. */
enum monitor_call_type {
    MONITOR_DESCRIBE,        /* : facts */
    MONITOR_FORK,            /* : the pid and socket of a copy, for calls that can block */
    MONITOR_CHECK,           /* pid, and from the agent `job`: `process` */
    MONITOR_START,           /* which program, job, words in the text, its 0, 1 and 3: a pid */
    MONITOR_SIGNAL,          /* the pid of a started program, which signal: nothing */
    MONITOR_WIDEN_SOCKETS,   /* the pid of pmcd's client or 0 for TCP, number of bytes: nothing */
    MONITOR_NAME_PROGRAM,    /* pid: the path of its executable */
    MONITOR_READ_CONFIGURED, /* which file: a copy in memory */
    MONITOR_OPEN_EVENTS, /* pid, events, a filter in the text, a cgroup's directory, the bytes of a
                            ring in `number`: one for each CPU, or ENOBUFS */
    MONITOR_OPEN_PROC,   /* pid, which file: that file */
    MONITOR_READ_PROC,   /* pid, tid, which file: its text */
    MONITOR_OPEN_ROOT,   /* pid: its root directory, and `process` */
    MONITOR_LOCATE_MAPPED,   /* pid, a range or zeros for its program: an O_PATH descriptor */
    MONITOR_LOCATE_PATH,     /* a root directory, user, a path in the text: likewise */
    MONITOR_REOPEN,          /* a located file, user: that file, for reading */
    MONITOR_READ_CONTAINERS, /* which files, their store in the text: names and contents, ended by
                                NULs */
    MONITOR_OPEN_KERNEL,     /* which file: that file */
    MONITOR_KEEP_KERNEL,     /* a table of the kernel's functions: nothing */
    MONITOR_OPEN_TRACEPOINT, /* SUBSYSTEM:NAME in the text: its format file */
    MONITOR_BEGIN_PROBES,    /* : the subsystem of the job's probes */
    MONITOR_ADD_PROBE,       /* a file, its offset in `number`, which flags, a name in the text */
    MONITOR_SCHEDULE,        /* the tid of a thread of the collector, schedule: nothing */
    MONITOR_KILL_WORKER,
    MONITOR_ATTACH, /* pid, words in the text, a pipe for the answer: nothing */
    MONITOR_CALL_COUNT
};

enum monitor_program {
    PROGRAM_COLLECT,
    PROGRAM_PUBLISH,
    PROGRAM_REMEMBER,
    PROGRAM_REMOVE,
    PROGRAM_UPLOAD,
    PROGRAM_LOG,
    PROGRAM_AGENTS_COUNT, /* the rest are for pmflamegraph alone */
    PROGRAM_SURVEY = PROGRAM_AGENTS_COUNT,
    PROGRAM_SYMBOLIZE,
    PROGRAM_COUNT
};

/* The values of `which`, for the calls that choose a file. */
/* clang-format off */
enum { CONFIGURED_CREDENTIALS, CONFIGURED_AUTHORITIES, CONFIGURED_PROFILES, CONFIGURED_WEB_IDENTITY,
       CONFIGURED_CONTAINER_TOKEN, CONFIGURED_PROXY_LOGIN, CONFIGURED_COUNT };
enum { PROC_MEMORY, PROC_MAPS, PROC_STATUS, PROC_PAGEMAP };
enum { PROC_SYSCALL, PROC_IO, PROC_STACK };
enum { DOCKER_SETTINGS, DOCKER_CONTAINERS, PODMAN_SETTINGS, PODMAN_CONTAINERS };
enum { KERNEL_SYMBOLS, KERNEL_MODULES, KERNEL_TABLE };
/* clang-format on */

/* What a job may do. The flags are bytes, as the sender may put any value there. */
struct monitor_job {
    uint8_t restricted; /* to the processes that `owner` may read */
    uint8_t traces;     /* it uses tracepoints or probes */
    uint8_t downloads;  /* it gets a debuginfod fetcher */
    struct identity owner;
};

struct monitor_call {
    uint32_t type, which;
    pid_t pid, tid;
    uint64_t number;
    union {
        struct monitor_job job;
        struct identity user;
        struct {
            uint64_t start, end;
        } range;
        struct {
            int cpu; /* to keep to, or -1 */
            int niceness;
            uint8_t sets_niceness, realtime;
        } schedule;
        /* A pid of 0 is the sampler, and -1 is all processes. */
        struct {
            struct perf_event_attr attr;
            uint32_t cpu_count;
            int16_t cpus[PACKET_MAX_FDS];
        } events;
    };
    char text[MONITOR_TEXT_BYTES]; /* sent up to its last NUL; words have NULs between them */
};

struct monitor_facts {
    pid_t monitor, worker, fetcher; /* 0 for none */
    bool is_root, may_sample_cpus, may_read_others, may_see_kernel, may_raise_priority;
};

struct monitor_reply {
    int failure; /* an errno, or 0; the text is then an error's message */
    uint32_t error_kind;
    union {
        pid_t pid;
        struct monitor_facts facts;
        struct {
            uint64_t mount_namespace, stack_start, start_ticks;
        } process;
    };
    char text[MONITOR_TEXT_BYTES]; /* sent up to its NUL */
};
