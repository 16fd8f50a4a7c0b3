#include "pcp/control.h"

#include "base/text.h"
#include "pcp/admission.h"
#include "upload/spool.h"

#include <errno.h>

struct store_call {
    struct agent *agent;
    struct caller *caller;
    const char *value;
    struct buffer effect; /* for the log, which must never see a token */
    bool changes;         /* more than the caller's connection */
};

static struct error *start_job(struct store_call *call, const char *request)
{
    struct caller *caller = call->caller;
    AUTO(job_spec_release) struct job_spec spec = { 0 };
    struct job *job = NULL;
    TRY(admission_check(call->agent, caller, request, &spec));
    if (!spec.request->dry_run)
        TRY(spool_check_room(call->agent->shared.spool, &caller->rights));
    TRY(audit_count_job(&call->agent->audit, caller));
    TRY(job_table_add(&call->agent->job_table, rights_owner(&caller->rights), &spec, &job));

    memcpy(caller->receipt.job, job->summary.id, JOB_ID_BYTES);
    struct receipt *users = agent_user_receipt(call->agent, caller);
    if (users)
        memcpy(users->job, job->summary.id, JOB_ID_BYTES);
    call->changes = true;
    buffer_printf(&call->effect, "job %s: %s", job->summary.id, job->summary.request);
    return NULL;
}

static struct error *store_start(struct store_call *call)
{
    return start_job(call, call->value);
}

static struct error *store_pid(struct store_call *call)
{
    AUTO(free) char *request = xasprintf("pid=%s", call->value);
    return start_job(call, request);
}

static struct error *find_job(const struct store_call *call, const char *wanted, struct job **job)
{
    TRY(admission_check_reader(call->caller));
    return job_table_find(&call->agent->job_table, wanted, &call->caller->rights, job);
}

static struct error *store_stop(struct store_call *call)
{
    struct job *job = NULL;
    TRY(find_job(call, call->value, &job));
    if (!rights_may_stop(&call->caller->rights, job->summary.owner))
        return error_new(ERROR_DENIED, "no permission: only root and its owner may stop job %s",
                         job->summary.id);
    call->changes = job->run;
    job_stop(job, &call->agent->shared, NULL);
    buffer_printf(&call->effect, "job %s", job->summary.id);
    return NULL;
}

static struct error *set_default(struct store_call *call, enum request_key key)
{
    if (!call->caller->rights.profile_any)
        return error_new(ERROR_DENIED,
                         "no permission: only root may change the defaults; put %s= in a request "
                         "to flamegraph.control.start",
                         request_key_name(key));
    call->changes = true;
    buffer_add_text(&call->effect, call->value);
    return config_set_default(call->agent->shared.config, key, call->value);
}

static struct error *store_seconds(struct store_call *call)
{
    return set_default(call, KEY_SECONDS);
}

static struct error *store_hz(struct store_call *call)
{
    return set_default(call, KEY_HZ);
}

static struct error *store_kind(struct store_call *call)
{
    return set_default(call, KEY_KIND);
}

static struct error *store_token(struct store_call *call)
{
    /* A token read from its file may come with that file's line break. */
    AUTO(free) char *token = xstrndup(call->value, strcspn(call->value, "\r\n"));
    buffer_add_text(&call->effect, "a token");
    return rights_present_token(&call->caller->rights, call->agent->shared.config, token);
}

static bool read_number(const char *pair, const char *key, uint64_t *number)
{
    return text_starts_with(pair, key) && text_to_u64(pair + strlen(key), number);
}

static struct error *parse_selection(const char *text, char **job, uint64_t *offset,
                                     uint64_t *length)
{
    static const char usage[] = "give job=ID, and if need be offset=N and length=N, up to 1048576";
    *length = METRIC_CHUNK_BYTES;
    for (;;) {
        AUTO(buffer_release) struct buffer word = { 0 };
        TRY(request_next_word(&text, &word));
        const char *pair = buffer_text(&word);
        if (!*pair)
            return *job ? NULL : error_new(ERROR_USAGE, "the selection names no job: %s", usage);
        if (text_starts_with(pair, "job="))
            string_replace(job, pair + strlen("job="));
        else if ((!read_number(pair, "offset=", offset) && !read_number(pair, "length=", length)) ||
                 !*length || *length > METRIC_CHUNK_BYTES)
            return error_new(ERROR_USAGE, "a word has no place in the selection: %s", usage);
    }
}

static struct error *store_select(struct store_call *call)
{
    struct caller *caller = call->caller;
    AUTO(free) char *wanted = NULL;
    struct job *job = NULL;
    memset(&caller->selection, 0, sizeof(caller->selection));
    TRY(parse_selection(call->value, &wanted, &caller->selection.offset,
                        &caller->selection.length));
    TRY(find_job(call, wanted, &job));
    const struct summary *summary = &job->summary;
    if (job->run)
        return error_new(ERROR_BUSY, "job %s is still %s: wait for it, or stop it", summary->id,
                         job_state_name(summary->state));
    if (!summary->svg_bytes)
        return error_new(ERROR_FAILED, "job %s has no graph: %s", summary->id,
                         summary->error ? summary->error : "it was a dry run");
    memcpy(caller->selection.job, summary->id, JOB_ID_BYTES);
    buffer_printf(&call->effect, "job %s", summary->id);
    return NULL;
}

static struct error *store_enabled(struct store_call *call)
{
    if (!call->caller->rights.administrator)
        return error_new(ERROR_DENIED, "no permission: only root may switch profiling on or off");
    if (!text_equal(call->value, "0") && !text_equal(call->value, "1"))
        return error_new(ERROR_USAGE, "%s is out of range: give 0 or 1", call->value);
    call->changes = true;
    buffer_add_text(&call->effect, call->value);
    return agent_set_enabled(call->agent, *call->value == '1');
}

static const struct {
    struct error *(*store)(struct store_call *call);
    int not_found; /* the PCP error for ERROR_NOT_FOUND */
} controls[METRIC_COUNT] = {
    [METRIC_CONTROL_PID] = { store_pid, -ESRCH },
    [METRIC_CONTROL_START] = { store_start, -ESRCH },
    [METRIC_CONTROL_STOP] = { store_stop, PM_ERR_INST },
    [METRIC_CONTROL_SECONDS] = { store_seconds },
    [METRIC_CONTROL_HZ] = { store_hz },
    [METRIC_CONTROL_KIND] = { store_kind },
    [METRIC_CONTROL_TOKEN] = { store_token },
    [METRIC_CONTROL_SELECT] = { store_select, PM_ERR_INST },
    [METRIC_CONTROL_ENABLED] = { store_enabled },
    /* `pmevent -x TOKEN` stores here, on the connection that it then reads from. */
    [METRIC_EVENT_SAMPLES] = { store_token },
    [METRIC_EVENT_JOBS] = { store_token },
    [METRIC_EVENT_BLOCKS] = { store_token },
};

static int pcp_error_of(enum metric_id id, enum error_kind kind)
{
    switch (kind) {
    case ERROR_USAGE:
    case ERROR_MALFORMED:
    case ERROR_LIMIT:
        return PM_ERR_BADSTORE;
    case ERROR_NOT_FOUND:
        return controls[id].not_found ? controls[id].not_found : -ENOENT;
    case ERROR_DENIED:
        return PM_ERR_PERMISSION;
    case ERROR_BUSY:
        return PM_ERR_AGAIN;
    case ERROR_UNSUPPORTED:
        return PM_ERR_NYI;
    default:
        return PM_ERR_GENERIC;
    }
}

static struct error *carry_out(enum metric_id id, struct store_call *call)
{
    if (!controls[id].store)
        return error_new(ERROR_DENIED, "%s can only be read", metrics[id].name);
    if (!call->value)
        return error_new(ERROR_USAGE, "the value does not have the type of %s", metrics[id].name);
    return controls[id].store(call);
}

int control_store(struct agent *agent, struct caller *caller, enum metric_id id, const char *value)
{
    struct store_call call = { agent, caller, .value = value };
    AUTO(error_free) struct error *err = carry_out(id, &call);
    audit_store(&agent->audit, caller, metrics[id].name, buffer_text(&call.effect), err,
                call.changes);
    buffer_release(&call.effect);

    string_replace(&caller->receipt.error, err ? err->message : "");
    struct receipt *users = agent_user_receipt(agent, caller);
    if (users)
        string_replace(&users->error, caller->receipt.error);
    agent->refused += err != NULL;
    return err ? pcp_error_of(id, err->kind) : 0;
}
