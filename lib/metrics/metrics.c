#include "metrics/metrics.h"

/* pmID_build() and its kin would tie every program to libpcp. */
enum {
    ITEM_BITS = 10,
    CLUSTER_BITS = 12,
};

/* clang-format off */
#define STRING      PM_TYPE_STRING, PM_SEM_INSTANT, { 0 }
#define EVENTS      PM_TYPE_EVENT, PM_SEM_INSTANT, { 0 }
#define NUMBER(t)   PM_TYPE_##t, PM_SEM_INSTANT, { 0 }
#define COUNT(t)    PM_TYPE_##t, PM_SEM_INSTANT, { .dimCount = 1 }
#define COUNTER     PM_TYPE_U64, PM_SEM_COUNTER, { .dimCount = 1 }
#define BYTES       PM_TYPE_U64, PM_SEM_INSTANT, { .dimSpace = 1, .scaleSpace = PM_SPACE_BYTE }
#define TIME(t, scale, semantics) \
    PM_TYPE_##t, PM_SEM_##semantics, { .dimTime = 1, .scaleTime = PM_TIME_##scale }
#define HERTZ \
    PM_TYPE_U32, PM_SEM_INSTANT, { .dimCount = 1, .dimTime = -1, .scaleTime = PM_TIME_SEC }

#define CONTROL(id, name, ...) \
    [METRIC_CONTROL_##id] = { "flamegraph.control." name, CLUSTER_CONTROL, __VA_ARGS__ }
#define JOB(id, name, ...) \
    [METRIC_JOB_##id] = { "flamegraph.job." name, CLUSTER_JOB, __VA_ARGS__ }
#define EVENT(id, name, ...) \
    [METRIC_EVENT_##id] = { "flamegraph.event." name, CLUSTER_EVENT, __VA_ARGS__ }
#define PARAM(id, name, ...) \
    [METRIC_PARAM_##id] = { "flamegraph.event.param." name, CLUSTER_PARAM, __VA_ARGS__, NULL }
#define GRAPH(id, name, ...) \
    [METRIC_GRAPH_##id] = { "flamegraph.graph." name, CLUSTER_GRAPH, __VA_ARGS__ }
#define AGENT(id, name, ...) \
    [METRIC_AGENT_##id] = { "flamegraph.agent." name, CLUSTER_AGENT, __VA_ARGS__, NULL }

const struct metric metrics[METRIC_COUNT] = {
    CONTROL(PID, "pid", 0, NUMBER(U32), "Store a process id to profile it with the defaults",
            "The store returns at once. flamegraph.control.job then names the job, or\n"
            "flamegraph.control.error says why it was refused. Reads as 0."),
    CONTROL(START, "start", 1, STRING, "Store a request to start a job",
            "A request is key=value words, such as \"pid=1234 seconds=30 hz=999\".\n"
            "See pmdaflamegraph(1) for the keys."),
    CONTROL(STOP, "stop", 2, STRING, "Store a job to end it early and keep what it has",
            "Takes a job's id, its name, or \"latest\"."),
    CONTROL(SECONDS, "seconds", 3, TIME(DOUBLE, SEC, INSTANT), "Default length of a job",
            "A stored value lasts until the agent restarts."),
    CONTROL(HZ, "hz", 4, HERTZ, "Default sampling rate",
            "A stored value lasts until the agent restarts."),
    CONTROL(KIND, "kind", 5, STRING, "Default kind of profile",
            "A stored value lasts until the agent restarts."),
    CONTROL(JOB, "job", 6, STRING, "Id of the latest job that the caller started",
            "On this connection, else by this user. Anonymous callers see only their\n"
            "connection's."),
    CONTROL(ERROR, "error", 7, STRING, "Why the caller's latest store was refused",
            "Empty if it was accepted. On this connection, else by this user. Anonymous\n"
            "callers see only their connection's."),
    CONTROL(TOKEN, "token", 8, STRING, "Store a token to use its grants on this connection",
            "Always reads as empty."),
    CONTROL(SELECT, "select", 9, STRING, "Store \"job=ID [offset=N] [length=N]\" to choose what graph.* return",
            "Lasts for this connection. The job must have stored files. A value of\n"
            "flamegraph.graph.* skips offset characters and holds up to length, or 1 MiB."),
    CONTROL(ENABLED, "enabled", 10, NUMBER(U32), "Store 0 to stop all jobs and refuse new ones",
            "Lasts across restarts, until 1 is stored. Only root may change it."),

    JOB(STATE, "state", 0, STRING, "queued, running, uploading, done or failed",
        "Callers see their own jobs. Root and those with a grant to read see all."),
    JOB(NAME, "name", 1, STRING, "The label given by name= in the request", NULL),
    JOB(REQUEST, "request", 2, STRING, "The request, with its defaults filled in", NULL),
    JOB(PROGRESS, "progress", 3, NUMBER(U32), "Percentage of the job's time that has passed",
        "100 once it is done or failed. A job that runs until stopped stays at 0."),
    JOB(ERROR, "error", 4, STRING, "Why the job failed", NULL),
    JOB(URL, "url", 5, STRING, "Where the flame graph is",
        "Empty until the SVG is whole in the store. A job that failed midway has one\n"
        "for what it had collected."),
    JOB(SAMPLES, "samples", 6, COUNT(U64), "Samples in the profile", NULL),
    JOB(LOST, "lost", 7, COUNT(U64), "Samples that were dropped or throttled", NULL),
    JOB(TRUNCATED, "truncated", 8, COUNT(U64), "Samples whose stack does not reach its root", NULL),
    JOB(UNNAMED, "unnamed", 9, COUNT(U64), "Samples with a frame that has no name", NULL),
    JOB(LATE, "late", 10, COUNT(U64), "Samples read too late for their language frames", NULL),
    JOB(KIND, "kind", 11, STRING, "The kind of profile", NULL),
    JOB(TARGET, "target", 12, STRING, "What is profiled, in words", NULL),
    JOB(OWNER, "owner", 13, STRING, "Who started the job: uid:N, token:FILE or everyone", NULL),
    JOB(STARTED, "started", 14, TIME(U64, NSEC, INSTANT),
        "When sampling began, since the epoch; 0 until then", NULL),
    JOB(ENDED, "ended", 15, TIME(U64, NSEC, INSTANT),
        "When sampling ended, since the epoch; 0 until then", NULL),
    JOB(NOTES, "notes", 16, STRING, "What a reader of the profile should know, a line each", NULL),
    JOB(PLAN, "plan", 17, STRING, "What a job with dryrun=yes would do, a line each",
        "A dry run stores no files and emits no event records."),
    JOB(UPLOAD, "upload", 30, STRING, "Why the job is not in the bucket yet",
        "Empty unless its files wait in the spool of an S3 store. They can be fetched\n"
        "through flamegraph.graph.* meanwhile."),
    JOB(SLOWDOWN, "slowdown", 24, NUMBER(U32), "What the job's budget now divides its rate by",
        "1 at the full rate, and once the job has ended. Samples weigh that much more."),
    JOB(STOPPABLE, "stoppable", 25, NUMBER(U32), "1 if the caller has the right to stop the job",
        "Root and the job's owner have it."),
    JOB(LATENCY_COUNT, "latency.count", 40, COUNT(U64),
        "Calls that have been timed",
        "By kind=latency and kind=vfs-latency; all of job.latency is 0 for other kinds.\n"
        "It grows each second, and is of the whole job."),
    JOB(LATENCY_UNPAIRED, "latency.unpaired", 41, COUNT(U64),
        "Calls that were not seen to return", NULL),
    JOB(LATENCY_MIN, "latency.min", 42, TIME(U64, NSEC, INSTANT),
        "The shortest call", NULL),
    JOB(LATENCY_MEAN, "latency.mean", 43, TIME(U64, NSEC, INSTANT),
        "The mean duration of a call", NULL),
    JOB(LATENCY_MAX, "latency.max", 44, TIME(U64, NSEC, INSTANT),
        "The longest call", NULL),
    JOB(LATENCY_P50, "latency.p50", 45, TIME(U64, NSEC, INSTANT),
        "The median duration of a call", NULL),
    JOB(LATENCY_P90, "latency.p90", 46, TIME(U64, NSEC, INSTANT),
        "The duration that 90% of calls did not exceed", NULL),
    JOB(LATENCY_P99, "latency.p99", 47, TIME(U64, NSEC, INSTANT),
        "The duration that 99% of calls did not exceed", NULL),
    JOB(LATENCY_P999, "latency.p999", 48, TIME(U64, NSEC, INSTANT),
        "The duration that 99.9% of calls did not exceed", NULL),
    JOB(LATENCY_COST, "latency.cost", 49, TIME(U64, NSEC, INSTANT),
        "The probes' own cost, which is taken off each duration", NULL),
    JOB(LATENCY_NOISE, "latency.noise", 50, TIME(U64, NSEC, INSTANT),
        "How far the probes' cost varies",
        "Shorter durations mean nothing."),
    JOB(LATENCY_HISTOGRAM, "latency.histogram", 51, STRING,
        "Calls by duration, as FROM:COUNT words",
        "FROM is 0 or a power of two, in nanoseconds; the next one ends its range."),

    EVENT(SAMPLES, "samples", 0, EVENTS, "Stacks, while jobs run",
          "A record holds the samples of one thread that had one stack within one second.\n"
          "Each reader gets each record once, starting at the oldest one retained. Log\n"
          "flamegraph.event.param in the same pmlogger group."),
    EVENT(JOBS, "jobs", 1, EVENTS, "Starts and ends of jobs",
          "Between them come records that say where each unnamed frame lies. Log\n"
          "flamegraph.event.param in the same pmlogger group."),
    EVENT(BLOCKS, "blocks", 2, EVENTS, "Stacks in a compact form, of continuous and large jobs",
          "A record holds a minute or so of one job, and replays by itself. Log\n"
          "flamegraph.event.param in the same pmlogger group."),

    PARAM(JOB, "job", 0, STRING, "The job's id"),
    PARAM(SEQUENCE, "sequence", 1, NUMBER(U64), "The record's number within its job, from 1"),
    PARAM(NAME, "name", 2, STRING, "The job's name"),
    PARAM(KIND, "kind", 3, STRING, "The kind of profile"),
    PARAM(PID, "pid", 4, NUMBER(U32), "The sampled process"),
    PARAM(TID, "tid", 5, NUMBER(U32), "The sampled thread"),
    PARAM(THREAD, "thread", 6, STRING, "The thread's name"),
    PARAM(CGROUP, "cgroup", 7, STRING, "The process's cgroup"),
    PARAM(STACK, "stack", 8, STRING, "The process name, then frames from the root, between ;"),
    PARAM(COUNT, "count", 9, COUNT(U64), "Samples that had this stack"),
    PARAM(WEIGHT, "weight", 10, NUMBER(U64), "What they stand for: nanoseconds, for timed kinds"),
    PARAM(SCALE, "scale", 11, NUMBER(U64), "The weight that folded text shows as 1"),
    PARAM(TICKS, "ticks", 12, STRING, "The second's 20 ms ticks that had samples: 3,4x2"),
    PARAM(EVENT, "event", 13, STRING, "start, origin, latency, end or upload"),
    PARAM(REQUEST, "request", 14, STRING, "The request, with its defaults filled in"),
    PARAM(TARGET, "target", 15, STRING, "What is profiled, in words"),
    PARAM(HOST, "host", 16, STRING, "The host's name"),
    PARAM(TITLE, "title", 17, STRING, "The title that the request gave"),
    PARAM(OWNER, "owner", 18, STRING, "Who started the job"),
    PARAM(STARTED, "started", 19, TIME(U64, NSEC, INSTANT), "When sampling began, since the epoch"),
    PARAM(STATE, "state", 20, STRING, "done or failed"),
    PARAM(ERROR, "error", 21, STRING, "Why the job failed"),
    PARAM(NOTES, "notes", 22, STRING, "What a reader of the profile should know, a line each"),
    PARAM(URL, "url", 23, STRING, "Where the flame graph is"),
    PARAM(RECORDS, "records", 24, COUNT(U64), "How many records the job gave event.samples"),
    PARAM(SAMPLES, "samples", 25, COUNT(U64), "Samples in the profile"),
    PARAM(LOST, "lost", 26, COUNT(U64), "Samples that were dropped or throttled"),
    PARAM(TRUNCATED, "truncated", 27, COUNT(U64), "Samples whose stack does not reach its root"),
    PARAM(UNNAMED, "unnamed", 28, COUNT(U64), "Samples with a frame that has no name"),
    PARAM(LATE, "late", 29, COUNT(U64), "Samples read too late for their language frames"),
    PARAM(FRAME, "frame", 30, STRING, "An unnamed frame, as stacks spell it"),
    PARAM(PATH, "path", 31, STRING, "The file that holds the frame"),
    PARAM(BUILD_ID, "build_id", 32, STRING, "That file's build id"),
    PARAM(ADDRESS, "address", 33, NUMBER(U64), "The frame's address in that file, as linked"),
    PARAM(CONTAINER, "container", 34, STRING, "The container's name, or NAMESPACE/POD/NAME"),
    PARAM(BLOCK, "block", 40, NUMBER(AGGREGATE), "Stacks, packed for pmflamegraph to read"),
    PARAM(DETAIL, "detail", 41, NUMBER(AGGREGATE), "What the text leaves out, for pmflamegraph"),
    PARAM(LATENCY, "latency", 45, STRING, "How long the job's calls have taken so far"),

    GRAPH(SVG, "svg", 0, STRING, "The selected job's flame graph",
          "Empty until a job is stored in flamegraph.control.select on this connection."),
    GRAPH(FOLDED, "folded", 1, STRING, "The selected job's folded stacks",
          "Bytes beyond ASCII are written as \\xNN."),
    GRAPH(SIZE, "size", 2, BYTES, "Length of the selected job's whole SVG", NULL),
    GRAPH(PPROF, "pprof", 3, STRING, "The selected job's .pb.gz file, in base64", NULL),
    GRAPH(PENDING, "pending", 4, EVENTS, "The blocks that running jobs are still filling",
          "Records like those of flamegraph.event.blocks, which gives them again once they\n"
          "are whole. Every fetch returns them all, so this is not for logging."),

    AGENT(VERSION, "version", 0, STRING, "The agent's version"),
    AGENT(PRIVILEGED, "privileged", 1, NUMBER(U32), "1 if the agent can profile other users"),
    AGENT(MEMORY, "memory", 2, BYTES, "The agent's resident memory"),
    AGENT(CPU, "cpu", 3, TIME(U64, USEC, COUNTER), "CPU time of the agent itself"),
    AGENT(JOB_CPU, "job_cpu", 4, TIME(U64, USEC, COUNTER), "CPU time of the jobs that have ended"),
    AGENT(RUNNING, "running", 5, COUNT(U32), "Jobs that are running"),
    AGENT(QUEUED, "queued", 6, COUNT(U32), "Jobs that wait for a slot"),
    AGENT(DONE, "done", 7, COUNTER, "Jobs that ended well"),
    AGENT(FAILED, "failed", 8, COUNTER, "Jobs that failed"),
    AGENT(REFUSED, "refused", 9, COUNTER, "Stores that were refused"),
    AGENT(RECORDS, "records", 10, COUNTER, "Event records made"),
    AGENT(MISSED, "missed", 11, COUNTER, "Event records that readers fell too far behind to get"),
    AGENT(LOG_BYTES, "log_bytes", 12, BYTES, "Unpacked size of the event records that are kept"),
    AGENT(STORE_BYTES, "store_bytes", 13, BYTES, "Size of the stored files of all jobs"),
    AGENT(ARCHIVING, "archiving", 14, COUNT(U32), "1 while the agent's own pmlogger runs"),
    AGENT(CONTAINERS, "containers", 20, STRING, "Pods' containers, as ID=NAMESPACE/POD/NAME words"),
    AGENT(PID, "pid", 21, NUMBER(U32), "The agent's process id"),
    AGENT(SPOOL_JOBS, "spool_jobs", 30, COUNT(U32), "Jobs that wait to be uploaded"),
    AGENT(SPOOL_BYTES, "spool_bytes", 31, BYTES, "Size of their files"),
    AGENT(SPOOL_AGE, "spool_age", 32, TIME(U64, SEC, INSTANT), "Age of the oldest of them"),
    AGENT(UPLOADED, "uploaded", 33, COUNTER, "Jobs that were uploaded"),
    AGENT(UPLOAD_FAILURES, "upload_failures", 34, COUNTER, "Attempts to upload that failed"),
    AGENT(UPLOAD_ERROR, "upload_error", 35, STRING, "What stands in the way of uploads"),
    AGENT(BUCKET, "bucket", 36, STRING, "The URL of the S3 store's bucket"),
};
/* clang-format on */

pmID metric_pmid(enum metric_id id, unsigned domain)
{
    return (domain << CLUSTER_BITS | metrics[id].cluster) << ITEM_BITS | metrics[id].item;
}

bool metric_find(pmID pmid, enum metric_id *id)
{
    for (*id = 0; *id < METRIC_COUNT; (*id)++)
        if (metric_pmid(*id, pmid >> (CLUSTER_BITS + ITEM_BITS)) == pmid)
            return true;
    return false;
}
