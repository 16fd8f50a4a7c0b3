#include "pcp/values.h"

#include "analysis/latency_report.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "metrics/records.h"
#include "monitor/client.h"
#include "pcp/file_part.h"
#include "pcp/pod_list.h"
#include "upload/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pcp/pmda.h>
#include <sys/resource.h>
#include <syslog.h>

/* Where a value goes. */
struct slot {
    enum metric_id id;
    pmAtomValue *atom;
};

static int give_number(struct slot slot, uint64_t number)
{
    if (metrics[slot.id].type == PM_TYPE_U32)
        slot.atom->ul = number;
    else
        slot.atom->ull = number;
    return PMDA_FETCH_STATIC;
}

/* pminfo prints a string as it is, and these come from other users and their processes. */
static int give_text(struct slot slot, const char *text)
{
    bool has_lines = slot.id == METRIC_JOB_NOTES || slot.id == METRIC_JOB_PLAN;
    AUTO(free) char *copy = xstrdup(text ? text : "");
    struct buffer printable = { 0 };
    for (char *rest = copy, *line; (line = strsep(&rest, has_lines ? "\n" : ""));) {
        text_add_printable(&printable, line);
        if (rest)
            buffer_add_char(&printable, '\n');
    }
    slot.atom->cp = buffer_take_text(&printable);
    return PMDA_FETCH_DYNAMIC;
}

static int fetch_control(struct agent *agent, const struct caller *caller, struct slot slot)
{
    const struct request *defaults = agent->shared.config->defaults;
    const struct receipt *own = &caller->receipt, *users = agent_user_receipt(agent, caller);
    switch (slot.id) {
    case METRIC_CONTROL_PID:
        return give_number(slot, 0);
    case METRIC_CONTROL_SECONDS:
        slot.atom->d = defaults->seconds;
        return PMDA_FETCH_STATIC;
    case METRIC_CONTROL_HZ:
        return give_number(slot, defaults->hz);
    case METRIC_CONTROL_KIND:
        return give_text(slot, defaults->kind->name);
    case METRIC_CONTROL_JOB:
        return give_text(slot, *own->job || !users ? own->job : users->job);
    case METRIC_CONTROL_ERROR:
        return give_text(slot, own->error || !users ? own->error : users->error);
    case METRIC_CONTROL_ENABLED:
        return give_number(slot, agent->enabled);
    default:
        /* pmstore fetches first, and gives up on a metric without a value. */
        return give_text(slot, "");
    }
}

/* The texts that depend on how far an upload has come. */
static char *compose_text(const struct agent *agent, const struct caller *caller,
                          const struct job *job, enum metric_id id)
{
    switch (id) {
    case METRIC_JOB_URL:
        return job->upload ? upload_url(job->upload, !caller->rights.is_pmlogger)
                           : job_url(job, &agent->shared);
    case METRIC_JOB_ERROR:
        return upload_job_error(job->upload, &job->summary);
    case METRIC_JOB_UPLOAD:
        return upload_status(job->upload);
    default:
        return NULL;
    }
}

static int fetch_histogram(const struct summary *summary, struct slot slot)
{
    AUTO(latency_report_release) struct latency_report report = latency_report_of(summary->latency);
    AUTO(buffer_release) struct buffer words = { 0 };
    for (size_t i = 0; i < report.row_count; i++)
        buffer_printf(&words, "%s%" PRIu64 ":%" PRIu64, i ? " " : "", report.rows[i].from_ns,
                      report.rows[i].count);
    return give_text(slot, buffer_text(&words));
}

static int fetch_latency(const struct summary *summary, struct slot slot)
{
    if (slot.id == METRIC_JOB_LATENCY_HISTOGRAM)
        return fetch_histogram(summary, slot);
    struct latency latency;
    if (!latency_parse(summary->latency, &latency))
        return give_number(slot, 0);
    const uint64_t numbers[METRIC_COUNT] = {
        [METRIC_JOB_LATENCY_COUNT] = latency.count,
        [METRIC_JOB_LATENCY_UNPAIRED] = latency.unpaired,
        [METRIC_JOB_LATENCY_MIN] = latency.min_ns,
        [METRIC_JOB_LATENCY_MEAN] = latency_mean_ns(&latency),
        [METRIC_JOB_LATENCY_MAX] = latency.max_ns,
        [METRIC_JOB_LATENCY_P50] = latency_percentile_ns(&latency, 50),
        [METRIC_JOB_LATENCY_P90] = latency_percentile_ns(&latency, 90),
        [METRIC_JOB_LATENCY_P99] = latency_percentile_ns(&latency, 99),
        [METRIC_JOB_LATENCY_P999] = latency_percentile_ns(&latency, 99.9),
        [METRIC_JOB_LATENCY_COST] = latency.cost_ns,
        [METRIC_JOB_LATENCY_NOISE] = latency.noise_ns,
    };
    return give_number(slot, numbers[slot.id]);
}

static int fetch_job(const struct agent *agent, const struct caller *caller, const struct job *job,
                     struct slot slot)
{
    const struct summary *summary = &job->summary;
    if (slot.id >= METRIC_JOB_LATENCY_COUNT && slot.id <= METRIC_JOB_LATENCY_HISTOGRAM)
        return fetch_latency(summary, slot);
    AUTO(free) char *composed = compose_text(agent, caller, job, slot.id);
    if (metrics[slot.id].type == PM_TYPE_STRING) {
        const char *texts[METRIC_COUNT] = {
            [METRIC_JOB_STATE] = upload_job_state(job->upload, summary),
            [METRIC_JOB_NAME] = summary->name,
            [METRIC_JOB_REQUEST] = summary->request,
            [METRIC_JOB_KIND] = summary->kind,
            [METRIC_JOB_TARGET] = summary->target,
            [METRIC_JOB_OWNER] = summary->owner,
            [METRIC_JOB_NOTES] = summary->notes,
            [METRIC_JOB_PLAN] = job->plan.data,
        };
        return give_text(slot, composed ?: texts[slot.id]);
    }
    const uint64_t numbers[METRIC_COUNT] = {
        [METRIC_JOB_PROGRESS] = job_progress(job),
        [METRIC_JOB_SLOWDOWN] = job_slowdown(job),
        [METRIC_JOB_STOPPABLE] = rights_may_stop(&caller->rights, summary->owner),
        [METRIC_JOB_SAMPLES] = summary->quality.samples,
        [METRIC_JOB_LOST] = summary->quality.lost,
        [METRIC_JOB_TRUNCATED] = summary->quality.truncated,
        [METRIC_JOB_UNNAMED] = summary->quality.unnamed,
        [METRIC_JOB_LATE] = summary->quality.late,
        [METRIC_JOB_STARTED] = summary->started_ns,
        [METRIC_JOB_ENDED] = summary->ended_ns,
    };
    return give_number(slot, numbers[slot.id]);
}

static int fetch_events(struct agent_context *context, struct caller *caller, struct slot slot)
{
    const struct rights *rights = &caller->rights;
    size_t room = caller->event_bytes;
    pmEventArray *records =
        slot.id == METRIC_EVENT_SAMPLES
            ? event_log_read(&context->samples, &caller->samples, rights, room)
        : slot.id == METRIC_EVENT_JOBS
            ? event_log_read(&context->jobs, &caller->jobs, rights, room)
            : event_log_read(&context->blocks, &caller->blocks, rights,
                             room < METRIC_CHUNK_BYTES ? room : RECORD_BLOCKS_REPLY_BYTES);
    slot.atom->vbp = (pmValueBlock *)records;
    return PMDA_FETCH_STATIC;
}

static int fetch_pending(struct agent *agent, const struct caller *caller, struct slot slot)
{
    struct event_log *log = &agent->shared.pending;
    event_log_release(log);
    *log = (struct event_log){ agent->shared.blocks.domain, UINT32_MAX, .max_age_ns = NEVER };
    ARRAY_EACH (job, &agent->job_table.live)
        if (rights_may_see(&caller->rights, (*job)->summary.owner))
            job_add_pending_record(*job, log);
    struct event_reader reader = { 0 };
    slot.atom->vbp =
        (pmValueBlock *)event_log_read(log, &reader, &caller->rights, RECORD_BLOCKS_REPLY_BYTES);
    event_log_leave(log, &reader);
    return PMDA_FETCH_STATIC;
}

static struct error *read_graph(struct agent *agent, const struct caller *caller, enum metric_id id,
                                struct buffer *text)
{
    static const struct {
        enum store_file file;
        enum file_part_encoding encoding;
    } graphs[] = {
        [METRIC_GRAPH_SVG] = { STORE_SVG, FILE_PART_PLAIN },
        [METRIC_GRAPH_FOLDED] = { STORE_FOLDED, FILE_PART_ESCAPED },
        [METRIC_GRAPH_PPROF] = { STORE_PPROF, FILE_PART_BASE64 },
    };
    struct graph_part part = { "", graphs[id].file, graphs[id].encoding, caller->selection.offset,
                               caller->selection.length };
    memcpy(part.job, caller->selection.job, JOB_ID_BYTES);
    return graph_reader_read(&agent->graphs, &agent->shared.config->store, &part, text);
}

static int fetch_graph(struct agent *agent, struct caller *caller, struct slot slot)
{
    bool size = slot.id == METRIC_GRAPH_SIZE;
    if (!*caller->selection.job)
        return size ? give_number(slot, 0) : give_text(slot, "");
    struct job *job = NULL;
    AUTO(buffer_release) struct buffer text = { 0 };
    AUTO(error_free)
    struct error *err =
        job_table_find(&agent->job_table, caller->selection.job, &caller->rights, &job);
    if (!err && size)
        return give_number(slot, job->summary.svg_bytes);
    if (!err)
        err = read_graph(agent, caller, slot.id, &text);
    if (err && err->kind == ERROR_BUSY) {
        string_replace(&caller->receipt.error, err->message);
        return PM_ERR_AGAIN;
    }
    if (err) {
        log_line(LOG_WARNING, "%s: %s", metrics[slot.id].name, err->message);
        return PM_ERR_VALUE;
    }
    slot.atom->cp = buffer_take_text(&text);
    return PMDA_FETCH_DYNAMIC;
}

static uint64_t cpu_microseconds(int who)
{
    struct rusage usage = { 0 };
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * (NS_PER_SECOND / NS_PER_US) +
           usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

static uint64_t resident_bytes(void)
{
    char text[128];
    uint64_t pages = 0;
    if (file_read_text(AT_FDCWD, "/proc/self/statm", text, sizeof(text)))
        sscanf(text, "%*u %" SCNu64, &pages);
    return pages * sysconf(_SC_PAGESIZE);
}

static uint64_t agent_number(const struct agent *agent, enum metric_id id)
{
    const struct job_table *job_table = &agent->job_table;
    const struct agent_context *context = &agent->shared;
    switch (id) {
    case METRIC_AGENT_PRIVILEGED:
        return monitor_facts()->may_read_others;
    case METRIC_AGENT_ARCHIVING:
        return logger_process_is_running(&agent->shared.logger);
    case METRIC_AGENT_PID:
        return getpid();
    case METRIC_AGENT_MEMORY:
        return resident_bytes();
    case METRIC_AGENT_CPU:
        return cpu_microseconds(RUSAGE_SELF);
    case METRIC_AGENT_JOB_CPU:
        return cpu_microseconds(RUSAGE_CHILDREN);
    case METRIC_AGENT_RUNNING:
        return job_table->live.count - job_table_count_waiting(job_table);
    case METRIC_AGENT_QUEUED:
        return job_table_count_waiting(job_table);
    case METRIC_AGENT_DONE:
        return job_table->done;
    case METRIC_AGENT_FAILED:
        return job_table->failed;
    case METRIC_AGENT_REFUSED:
        return agent->refused;
    case METRIC_AGENT_RECORDS:
        return context->samples.added + context->jobs.added + context->blocks.added;
    case METRIC_AGENT_MISSED:
        return context->samples.missed + context->jobs.missed + context->blocks.missed;
    case METRIC_AGENT_LOG_BYTES:
        return context->samples.bytes + context->jobs.bytes + context->blocks.bytes;
    case METRIC_AGENT_STORE_BYTES:
        return job_table_stored_bytes(job_table);
    case METRIC_AGENT_SPOOL_JOBS:
        return spool_count(context->spool).jobs;
    case METRIC_AGENT_SPOOL_BYTES:
        return spool_count(context->spool).bytes;
    case METRIC_AGENT_SPOOL_AGE:
        return spool_count(context->spool).age_ns / NS_PER_SECOND;
    case METRIC_AGENT_UPLOADED:
        return spool_count(context->spool).uploaded;
    case METRIC_AGENT_UPLOAD_FAILURES:
        return spool_count(context->spool).failures;
    default:
        return 0;
    }
}

static int fetch_agent(struct agent *agent, struct slot slot)
{
    AUTO(free) char *problem = NULL;
    switch (slot.id) {
    case METRIC_AGENT_VERSION:
        return give_text(slot, FLAMEGRAPH_VERSION);
    case METRIC_AGENT_CONTAINERS:
        slot.atom->cp = pod_list_read(&agent->listing_pods);
        return slot.atom->cp ? PMDA_FETCH_DYNAMIC : PM_ERR_AGAIN;
    case METRIC_AGENT_BUCKET:
        return give_text(slot, spool_bucket_url(agent->shared.spool));
    case METRIC_AGENT_UPLOAD_ERROR:
        problem = spool_problem(agent->shared.spool);
        return give_text(slot, problem);
    default:
        return give_number(slot, agent_number(agent, slot.id));
    }
}

bool values_allowed(const struct caller *caller, enum metric_id id)
{
    enum metric_cluster cluster = metrics[id].cluster;
    bool names_places = id == METRIC_AGENT_BUCKET || id == METRIC_AGENT_UPLOAD_ERROR ||
                        id == METRIC_AGENT_CONTAINERS;
    return cluster == CLUSTER_CONTROL || (cluster == CLUSTER_AGENT && !names_places) ||
           rights_may_read(&caller->rights);
}

int values_fetch(struct agent *agent, struct caller *caller, enum metric_id id,
                 const struct job *job, pmAtomValue *atom)
{
    struct slot slot = { id, atom };
    if (!values_allowed(caller, id))
        return PM_ERR_PERMISSION;
    switch (metrics[id].cluster) {
    case CLUSTER_CONTROL:
        return fetch_control(agent, caller, slot);
    case CLUSTER_JOB:
        return job ? fetch_job(agent, caller, job, slot) : PM_ERR_INST;
    case CLUSTER_EVENT:
        return fetch_events(&agent->shared, caller, slot);
    case CLUSTER_PARAM:
        return PMDA_FETCH_NOVALUES;
    case CLUSTER_GRAPH:
        return id == METRIC_GRAPH_PENDING ? fetch_pending(agent, caller, slot)
                                          : fetch_graph(agent, caller, slot);
    case CLUSTER_AGENT:
        return fetch_agent(agent, slot);
    }
    return PM_ERR_PMID;
}
