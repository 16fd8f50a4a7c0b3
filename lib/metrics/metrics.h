/* The agent's metrics: the one table that the agent, its clients, `pmns` and `help` come from.
 * metrics.c gives each one's type and meaning; records.h describes the event records.
 *
 * Running a job takes one connection:
 *   1. Store a request in control.start. If that fails, control.error says why.
 *   2. control.job is the job's id, which names its instance of the job.* metrics.
 *   3. Once job.state is "done" or "failed", all its records are in the event log. Files are stored
 *      if job.url or job.upload is set, as they may be for a job that failed midway.
 *   4. Store "job=ID offset=N length=N" in control.select and fetch a graph.* string. N counts
 *      characters of that string, and a value shorter than `length` is the last.
 *
 * Wherever the agent takes a job, its name or "latest" will do. */
#pragma once

#include <pcp/pmapi.h>
#include <stdbool.h>

enum {
    METRIC_DOMAIN = 199,
    METRIC_JOB_INDOM_SERIAL = 0,
    METRIC_CHUNK_BYTES = 1024 * 1024,
    /* A reply of this size fits in any socket's buffer: pmcd never has to wait for its reader. */
    METRIC_SAFE_CHUNK_BYTES = 64 * 1024,
};

/* A job.state between "running" and the end: the profile is complete, and on its way to a bucket.
 */
#define JOB_STATE_UPLOADING "uploading"

/* In job.upload, before the reason for a delay, if there is one. */
#define UPLOAD_REASON_MARK "; the last failure: "

#define METRIC_JOB_INDOM_SUMMARY "The jobs that the caller may see, named by their ids"

enum metric_cluster {
    CLUSTER_CONTROL,
    CLUSTER_JOB, /* the only one with instances */
    CLUSTER_EVENT,
    CLUSTER_PARAM,
    CLUSTER_GRAPH,
    CLUSTER_AGENT,
};

/* An index into `metrics`, which may change between releases. PMIDs never do. */
enum metric_id {
    METRIC_CONTROL_PID,
    METRIC_CONTROL_START,
    METRIC_CONTROL_STOP,
    METRIC_CONTROL_SECONDS,
    METRIC_CONTROL_HZ,
    METRIC_CONTROL_KIND,
    METRIC_CONTROL_JOB,
    METRIC_CONTROL_ERROR,
    METRIC_CONTROL_TOKEN,
    METRIC_CONTROL_SELECT,
    METRIC_CONTROL_ENABLED,

    METRIC_JOB_STATE,
    METRIC_JOB_NAME,
    METRIC_JOB_REQUEST,
    METRIC_JOB_PROGRESS,
    METRIC_JOB_ERROR,
    METRIC_JOB_URL,
    METRIC_JOB_SAMPLES,
    METRIC_JOB_LOST,
    METRIC_JOB_TRUNCATED,
    METRIC_JOB_UNNAMED,
    METRIC_JOB_LATE,
    METRIC_JOB_KIND,
    METRIC_JOB_TARGET,
    METRIC_JOB_OWNER,
    METRIC_JOB_STARTED,
    METRIC_JOB_ENDED,
    METRIC_JOB_NOTES,
    METRIC_JOB_PLAN,
    METRIC_JOB_UPLOAD,
    METRIC_JOB_SLOWDOWN,
    METRIC_JOB_STOPPABLE,
    METRIC_JOB_LATENCY_COUNT,
    METRIC_JOB_LATENCY_UNPAIRED,
    METRIC_JOB_LATENCY_MIN,
    METRIC_JOB_LATENCY_MEAN,
    METRIC_JOB_LATENCY_MAX,
    METRIC_JOB_LATENCY_P50,
    METRIC_JOB_LATENCY_P90,
    METRIC_JOB_LATENCY_P99,
    METRIC_JOB_LATENCY_P999,
    METRIC_JOB_LATENCY_COST,
    METRIC_JOB_LATENCY_NOISE,
    METRIC_JOB_LATENCY_HISTOGRAM,

    METRIC_EVENT_SAMPLES,
    METRIC_EVENT_JOBS,
    METRIC_EVENT_BLOCKS,

    METRIC_PARAM_JOB,
    METRIC_PARAM_SEQUENCE,
    METRIC_PARAM_NAME,
    METRIC_PARAM_KIND,
    METRIC_PARAM_PID,
    METRIC_PARAM_TID,
    METRIC_PARAM_THREAD,
    METRIC_PARAM_CGROUP,
    METRIC_PARAM_STACK,
    METRIC_PARAM_COUNT,
    METRIC_PARAM_WEIGHT,
    METRIC_PARAM_SCALE,
    METRIC_PARAM_TICKS,
    METRIC_PARAM_EVENT,
    METRIC_PARAM_REQUEST,
    METRIC_PARAM_TARGET,
    METRIC_PARAM_HOST,
    METRIC_PARAM_TITLE,
    METRIC_PARAM_OWNER,
    METRIC_PARAM_STARTED,
    METRIC_PARAM_STATE,
    METRIC_PARAM_ERROR,
    METRIC_PARAM_NOTES,
    METRIC_PARAM_URL,
    METRIC_PARAM_RECORDS,
    METRIC_PARAM_SAMPLES,
    METRIC_PARAM_LOST,
    METRIC_PARAM_TRUNCATED,
    METRIC_PARAM_UNNAMED,
    METRIC_PARAM_LATE,
    METRIC_PARAM_FRAME,
    METRIC_PARAM_PATH,
    METRIC_PARAM_BUILD_ID,
    METRIC_PARAM_ADDRESS,
    METRIC_PARAM_BLOCK,
    METRIC_PARAM_DETAIL,
    METRIC_PARAM_CONTAINER,
    METRIC_PARAM_LATENCY,

    METRIC_GRAPH_SVG,
    METRIC_GRAPH_FOLDED,
    METRIC_GRAPH_SIZE,
    METRIC_GRAPH_PPROF,
    METRIC_GRAPH_PENDING,

    METRIC_AGENT_VERSION,
    METRIC_AGENT_PRIVILEGED,
    METRIC_AGENT_MEMORY,
    METRIC_AGENT_CPU,
    METRIC_AGENT_JOB_CPU,
    METRIC_AGENT_RUNNING,
    METRIC_AGENT_QUEUED,
    METRIC_AGENT_DONE,
    METRIC_AGENT_FAILED,
    METRIC_AGENT_REFUSED,
    METRIC_AGENT_RECORDS,
    METRIC_AGENT_MISSED,
    METRIC_AGENT_LOG_BYTES,
    METRIC_AGENT_STORE_BYTES,
    METRIC_AGENT_ARCHIVING,
    METRIC_AGENT_CONTAINERS,
    METRIC_AGENT_PID,
    METRIC_AGENT_SPOOL_JOBS,
    METRIC_AGENT_SPOOL_BYTES,
    METRIC_AGENT_SPOOL_AGE,
    METRIC_AGENT_UPLOADED,
    METRIC_AGENT_UPLOAD_FAILURES,
    METRIC_AGENT_UPLOAD_ERROR,
    METRIC_AGENT_BUCKET,

    METRIC_COUNT
};

struct metric {
    const char *name; /* in full: "flamegraph.job.state" */
    enum metric_cluster cluster;
    unsigned item;
    int type, semantics; /* PM_TYPE_*, PM_SEM_* */
    pmUnits units;
    const char *summary;
    const char *help; /* NULL if the summary says all */
};

extern const struct metric metrics[METRIC_COUNT];

/* Finds a metric by cluster and item, in whichever domain the agent was installed. */
bool metric_find(pmID pmid, enum metric_id *id);

pmID metric_pmid(enum metric_id id, unsigned domain);
