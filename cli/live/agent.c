#include "live/agent.h"

#include "common/token_file.h"
#include "pcp/access_advice.h"

#include "base/text.h"
#include "export/pprof.h"

#include <errno.h>
#include <sys/param.h>

DEFINE_AUTO(pmFreeResult, pmResult *)

struct agent {
    char *host;          /* in words */
    char *specification; /* as libpcp takes it */
    char *token;         /* the latest that was accepted, or NULL */
    int context;
    unsigned domain;
    bool is_anonymous; /* reached over TCP, and no token has been accepted */
    bool has_offered_token;
};

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    if (agent->context >= 0)
        pmDestroyContext(agent->context);
    free(agent->host);
    free(agent->specification);
    free(agent->token);
    free(agent);
}

static struct error *failure(const struct agent *agent, int status, const char *verb,
                             enum metric_id metric)
{
    if (status == PM_ERR_NAME || status == PM_ERR_NOAGENT)
        return error_new(ERROR_NOT_FOUND,
                         "the flamegraph agent is not running on %s: run ./Install in "
                         "$PCP_PMDAS_DIR/flamegraph there, or use 'record --local'",
                         agent->host);
    struct error *err =
        pcp_error(status, "cannot %s %s on %s", verb, metrics[metric].name, agent->host);
    if (err->kind != ERROR_DENIED)
        return err;
    AUTO(error_free) struct error *bare = err;
    err = error_new(ERROR_DENIED,
                    "%s: present a token with --token-file, or see the grants in "
                    "pmdaflamegraph(1) and [access] in pmcd(1)",
                    bare->message);
    if (agent->is_anonymous)
        err->advice = advice_for_caller(false, true);
    return err;
}

/* It is not the agent, which gives a reason for each refusal and lets all look up its metrics. */
static struct error *refused_by_pmcd(const struct agent *agent, const char *what)
{
    struct error *err = error_new(ERROR_DENIED, "no permission: pmcd on %s takes no %s from here",
                                  agent->host, what);
    if (agent->is_anonymous)
        err->advice = advice_for_caller(true, !agent->has_offered_token);
    return err;
}

static struct error *fetch(struct agent *agent, const enum metric_id *wanted, size_t count,
                           pmResult **result)
{
    pmID pmids[METRIC_COUNT];
    for (size_t i = 0; i < count; i++)
        pmids[i] = metric_pmid(wanted[i], agent->domain);
    int status = pmFetch(count, pmids, result);
    /* An agent of an earlier release may lack a metric, which then has no value. */
    for (size_t i = 0; status >= 0 && i < count; i++)
        if ((*result)->vset[i]->numval != PM_ERR_PMID)
            status = (*result)->vset[i]->numval;
    struct error *err = status < 0 ? failure(agent, status, "read", wanted[0]) : NULL;
    if (status == PM_ERR_AGAIN)
        err->kind = ERROR_BUSY;
    return err;
}

static bool value_of(const pmValueSet *set, int index, enum metric_id metric, pmAtomValue *value)
{
    int type = metrics[metric].type, as = type == PM_TYPE_STRING ? type : PM_TYPE_U64;
    return index < set->numval &&
           pmExtractValue(set->valfmt, &set->vlist[index], type, value, as) >= 0;
}

struct error *agent_fetch(struct agent *agent, enum metric_id metric, struct buffer *text)
{
    AUTO(pmFreeResult) pmResult *result = NULL;
    TRY(fetch(agent, &metric, 1, &result));
    pmAtomValue value;
    if (value_of(result->vset[0], 0, metric, &value)) {
        buffer_add_text(text, value.cp);
        free(value.cp);
    }
    return NULL;
}

struct error *agent_store(struct agent *agent, enum metric_id metric, const char *text)
{
    size_t size = strlen(text) + 1;
    /* libpcp pads the block to whole words, in place. */
    AUTO(free) pmValueBlock *block = xcalloc(1, sizeof(*block) + size);
    block->vtype = PM_TYPE_STRING;
    block->vlen = PM_VAL_HDR_SIZE + size;
    memcpy((char *)block + PM_VAL_HDR_SIZE, text, size);
    pmValueSet set = {
        .pmid = metric_pmid(metric, agent->domain),
        .numval = 1,
        .valfmt = PM_VAL_SPTR,
        .vlist = { { .inst = PM_IN_NULL, .value.pval = block } },
    };
    int status = pmStore(&(pmResult){ .numpmid = 1, .vset = { &set } });
    if (metric == METRIC_CONTROL_TOKEN) {
        agent->has_offered_token = true;
        agent->is_anonymous &= status < 0;
        if (status >= 0)
            string_replace(&agent->token, text);
    }
    if (status >= 0)
        return NULL;
    AUTO(buffer_release) struct buffer reason = { 0 };
    /* A host that has just let a request time out would only do so again. */
    if (status != PM_ERR_TIMEOUT)
        error_free(agent_fetch(agent, METRIC_CONTROL_ERROR, &reason));
    if (status == PM_ERR_PERMISSION && !reason.size)
        return refused_by_pmcd(agent, "stores");
    struct error *err = failure(agent, status, "store to", metric);
    if (reason.size)
        string_replace(&err->message, buffer_text(&reason));
    return err;
}

static struct error *present_token_file(struct agent *agent, const char *path)
{
    AUTO(free) char *token = NULL;
    TRY(token_file_read(path, &token));
    return agent_store(agent, METRIC_CONTROL_TOKEN, token);
}

static bool is_local(const char *host)
{
    return text_starts_with(host, "local:") || text_starts_with(host, "unix:") || *host == '/';
}

static struct error *unreachable(const struct agent *agent)
{
    if (agent->context == PM_ERR_PERMISSION)
        return refused_by_pmcd(agent, "connections");
    struct error *err = error_new(
        ERROR_FAILED, "cannot reach pmcd on %s: %s; %s", agent->host, pmErrStr(agent->context),
        agent->is_anonymous ? "check that it runs, and listens on the network"
                            : "start it, or use 'record --local'");
    if (agent->is_anonymous && agent->context == -ECONNREFUSED)
        err->advice = xstrdup("Recent releases of PCP listen only on loopback. On that host, set\n"
                              "    PMCD_LOCAL=0\n"
                              "in /etc/sysconfig/pmcd or /etc/default/pmcd, and restart pmcd.\n");
    return err;
}

struct error *agent_connect(const struct pcp_options *source, struct agent **out)
{
    if (source->hosts.count > 1)
        return error_new(ERROR_USAGE, "this command asks one host at a time: give -h once");
    const char *host = source->hosts.count ? source->hosts.items[0] : NULL;
    AUTO(agent_free) struct agent *agent = xcalloc(1, sizeof(*agent));
    agent->host = pcp_host_name(source->is_one_of_many ? "that host" : host ?: "this host");
    agent->is_anonymous = host && !is_local(host);
    agent->specification = xstrdup(host ?: "local:");
    agent->context = pmNewContext(PM_CONTEXT_HOST, agent->specification);
    if (agent->context < 0)
        return unreachable(agent);
    const char *name = metrics[METRIC_CONTROL_START].name;
    pmID pmid;
    int status = pmLookupName(1, &name, &pmid);
    if (status == PM_ERR_PERMISSION)
        return refused_by_pmcd(agent, "requests");
    if (status < 0)
        return failure(agent, status, "find", METRIC_CONTROL_START);
    agent->domain = pmID_domain(pmid);
    TRY(pcp_use_zone(source));
    if (source->token_file)
        TRY(present_token_file(agent, source->token_file));
    else if (source->token)
        TRY(agent_store(agent, METRIC_CONTROL_TOKEN, source->token));
    *out = take(&agent);
    return NULL;
}

/* pmReconnectContext() would refuse to try again for the next 5 to 80 seconds. */
struct error *agent_reconnect(struct agent *agent)
{
    if (agent->context >= 0)
        pmDestroyContext(agent->context);
    agent->context = pmNewContext(PM_CONTEXT_HOST, agent->specification);
    if (agent->context < 0)
        return unreachable(agent);
    AUTO(free) char *token = agent->token ? xstrdup(agent->token) : NULL;
    AUTO(buffer_release) struct buffer version = { 0 };
    TRY(agent_fetch(agent, METRIC_AGENT_VERSION, &version));
    return token ? agent_store(agent, METRIC_CONTROL_TOKEN, token) : NULL;
}

#define FIELD(metric, field)                                                                       \
    {                                                                                              \
        METRIC_JOB_##metric, offsetof(struct listed_job, field)                                    \
    }

static const struct job_field {
    enum metric_id metric;
    size_t offset;
} job_fields[] = {
    FIELD(STATE, state),
    FIELD(NAME, name),
    FIELD(KIND, kind),
    FIELD(REQUEST, request),
    FIELD(TARGET, target),
    FIELD(OWNER, owner),
    FIELD(ERROR, error),
    FIELD(URL, url),
    FIELD(UPLOAD, upload),
    FIELD(NOTES, notes),
    FIELD(PLAN, plan),
    FIELD(STARTED, started_ns),
    FIELD(ENDED, ended_ns),
    FIELD(PROGRESS, progress),
    FIELD(SAMPLES, quality.samples),
    FIELD(LOST, quality.lost),
    FIELD(TRUNCATED, quality.truncated),
    FIELD(UNNAMED, quality.unnamed),
    FIELD(LATE, quality.late),
};

static void take_field(struct catalog *catalog, const struct map *job_of_instance,
                       const struct job_field *field, const pmValueSet *set)
{
    pmAtomValue value;
    for (int i = 0; value_of(set, i, field->metric, &value); i++) {
        bool is_text = metrics[field->metric].type == PM_TYPE_STRING;
        AUTO(free) char *text = is_text ? value.cp : NULL;
        char *job = map_pointer(job_of_instance, set->vlist[i].inst);
        if (job && is_text)
            *(const char **)(job + field->offset) = catalog_keep(catalog, text);
        else if (job)
            *(uint64_t *)(job + field->offset) = value.ull;
    }
}

static pmInDom job_domain(const struct agent *agent)
{
    return pmInDom_build(agent->domain, METRIC_JOB_INDOM_SERIAL);
}

static struct error *fetch_jobs(struct agent *agent, int count, int *instances, char *const *ids,
                                struct catalog *catalog)
{
    pmDelProfile(job_domain(agent), 0, NULL);
    pmAddProfile(job_domain(agent), count, instances);
    enum metric_id wanted[COUNT_OF(job_fields)];
    for (size_t i = 0; i < COUNT_OF(job_fields); i++)
        wanted[i] = job_fields[i].metric;
    AUTO(pmFreeResult) pmResult *result = NULL;
    TRY(fetch(agent, wanted, COUNT_OF(wanted), &result));

    /* Only those that have a state: one may have expired since it was named. */
    AUTO(map_release) struct map id_of_instance = { 0 }, job_of_instance = { 0 };
    for (int i = 0; i < count; i++)
        map_set_pointer(&id_of_instance, instances[i], ids[i]);
    for (int i = 0; i < result->vset[0]->numval; i++) {
        int instance = result->vset[0]->vlist[i].inst;
        const char *id = map_pointer(&id_of_instance, instance);
        if (!id)
            continue;
        struct listed_job *job = catalog_job(catalog, id);
        job->host = catalog_keep(catalog, pmGetContextHostName(agent->context));
        map_set_pointer(&job_of_instance, instance, job);
    }
    for (size_t i = 0; i < COUNT_OF(job_fields); i++)
        take_field(catalog, &job_of_instance, &job_fields[i], result->vset[i]);
    catalog_sort(catalog);
    return NULL;
}

struct error *agent_list(struct agent *agent, struct catalog *catalog)
{
    AUTO(free) int *instances = NULL;
    AUTO(free) char **ids = NULL;
    int count = pmGetInDom(job_domain(agent), &instances, &ids);
    if (count < 0)
        return failure(agent, count, "read", METRIC_JOB_STATE);
    /* In parts, which stay near METRIC_SAFE_CHUNK_BYTES. */
    for (int at = 0, part = 50; at < count; at += part)
        TRY(fetch_jobs(agent, MIN(part, count - at), instances + at, ids + at, catalog));
    return NULL;
}

struct error *agent_find(struct agent *agent, const char *word, struct catalog *catalog,
                         struct listed_job **job)
{
    /* The agent's lookup of an instance knows names and "latest" too. */
    int instance = *word ? pmLookupInDom(job_domain(agent), word) : PM_ERR_INST;
    AUTO(free) char *id = NULL;
    int status = instance < 0 ? instance : pmNameInDom(job_domain(agent), instance, &id);
    if (status < 0)
        return status == PM_ERR_INST ? job_not_found(word)
                                     : failure(agent, status, "read", METRIC_JOB_STATE);
    catalog_release(catalog);
    TRY(fetch_jobs(agent, 1, &instance, &id, catalog));
    *job = catalog_lookup(catalog, id);
    return *job ? NULL : job_not_found(id);
}

static bool base64_decode(const char *text, struct buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++) {
        bits = bits << 6 | (digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_add_char(bytes, bits >> count);
        }
    }
    return !text[strspn(text, "=")];
}

/* The agent does not wait for a slow store, but goes on reading it meanwhile. */
static struct error *read_chunk(struct agent *agent, const char *choice, struct buffer *text)
{
    enum {
        PATIENCE_SECONDS = 20,
        PAUSE_MS = 100,
    };
    uint64_t until_ns = clock_monotonic_ns() + PATIENCE_SECONDS * NS_PER_SECOND;
    for (;; usleep(PAUSE_MS * 1000)) {
        AUTO(error_free)
        struct error *err = agent_store(agent, METRIC_CONTROL_SELECT, choice)
                                ?: agent_fetch(agent, METRIC_GRAPH_PPROF, text);
        if (!err || err->kind != ERROR_BUSY)
            return take(&err);
        if (clock_monotonic_ns() > until_ns)
            return error_new(ERROR_BUSY,
                             "the store on %s has not answered for %d s: check its file "
                             "system, or take the job from the archives with 'pmflamegraph replay'",
                             agent->host, PATIENCE_SECONDS);
    }
}

struct error *agent_read_pprof(struct agent *agent, const char *id, struct buffer *bytes)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    size_t offset;
    do {
        offset = text.size;
        if (offset > PPROF_MAX_BYTES)
            return error_new(ERROR_LIMIT, "the profile of job %s is past the limit of %d MiB", id,
                             PPROF_MAX_BYTES >> 20);
        AUTO(free)
        char *choice =
            xasprintf("job=%s offset=%zu length=%d", id, offset, METRIC_SAFE_CHUNK_BYTES);
        TRY(read_chunk(agent, choice, &text));
    } while (text.size - offset >= METRIC_SAFE_CHUNK_BYTES);
    if (!base64_decode(buffer_text(&text), bytes))
        return error_new(ERROR_FAILED, "the agent sent a damaged profile for job %s", id);
    return NULL;
}

struct error *agent_read_events(struct agent *agent, struct event_visitor visitor)
{
    static const enum metric_id wanted[] = { METRIC_EVENT_JOBS, METRIC_EVENT_SAMPLES,
                                             METRIC_EVENT_BLOCKS, METRIC_GRAPH_PENDING };
    /* Open blocks come with every fetch, so only the last one asks for them. */
    for (bool caught_up = false, done = false; !done;) {
        AUTO(pmFreeResult) pmResult *result = NULL;
        TRY(fetch(agent, wanted, COUNT_OF(wanted) - !caught_up, &result));
        uint64_t records = 0;
        TRY(event_visit_result(result, visitor, &records));
        done = caught_up;
        caught_up = !records;
    }
    return NULL;
}

struct error *agent_time(struct agent *agent, uint64_t *now_ns)
{
    AUTO(pmFreeResult) pmResult *result = NULL;
    TRY(fetch(agent, &(enum metric_id){ METRIC_AGENT_VERSION }, 1, &result));
    *now_ns = clock_timeval_ns(result->timestamp);
    return NULL;
}
