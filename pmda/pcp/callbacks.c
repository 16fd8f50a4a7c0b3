#include "pcp/callbacks.h"

#include "base/cursor.h"
#include "pcp/control.h"
#include "pcp/values.h"

/* Most of the library's callbacks have no argument for them. */
static struct agent *agent;
static struct caller *asking;

static pmdaMetric metric_table[METRIC_COUNT];
static pmdaIndom job_indom = { .it_indom = METRIC_JOB_INDOM_SERIAL };

/* Makes the instance domain that of the caller, for the library to answer from. */
static void show_own_jobs(void)
{
    const struct job_table *job_table = &agent->job_table;
    job_indom.it_set =
        xreallocarray(job_indom.it_set, job_table->jobs.count + 1, sizeof(pmdaInstid));
    job_indom.it_numinst = 0;
    ARRAY_EACH (job, &job_table->jobs)
        if (rights_may_see(&asking->rights, (*job)->summary.owner))
            job_indom.it_set[job_indom.it_numinst++] =
                (pmdaInstid){ (*job)->instance, (*job)->summary.id };
}

static int fetch_value(pmdaMetric *metric, unsigned instance, pmAtomValue *atom)
{
    return values_fetch(agent, asking, metric - metric_table,
                        job_table_instance(&agent->job_table, instance), atom);
}

static bool is_job_metric(pmID pmid)
{
    return pmID_cluster(pmid) == CLUSTER_JOB;
}

/* As pmcd will send it. */
static size_t size_of_result(const pmResult *result)
{
    size_t bytes = 0;
    for (int i = 0; i < result->numpmid; i++) {
        const pmValueSet *set = result->vset[i];
        bytes += 3 * sizeof(int);
        for (int k = 0; k < set->numval; k++)
            bytes += 3 * sizeof(int) +
                     (set->valfmt == PM_VAL_INSITU ? 0 : set->vlist[k].value.pval->vlen);
    }
    return bytes;
}

/* For a reply that has a name, or labels, for each job. */
static void make_room_for_jobs(void)
{
    enum {
        BYTES_FOR_EACH = 96
    };
    caller_make_room(asking, (size_t)job_indom.it_numinst * BYTES_FOR_EACH);
}

static int on_fetch(int count, pmID *pmids, pmResult **result, pmdaExt *ext)
{
    asking = agent_caller(agent, ext->e_context);
    bool wants_jobs = false;
    size_t event_metrics = 0;
    for (int i = 0; i < count; i++) {
        wants_jobs |= is_job_metric(pmids[i]);
        event_metrics += pmID_cluster(pmids[i]) == CLUSTER_EVENT;
    }
    /* Where the reply is limited by a socket, they share that. */
    size_t reply_bytes = caller_reply_bytes(asking);
    asking->event_bytes = reply_bytes < METRIC_CHUNK_BYTES && event_metrics
                              ? reply_bytes / event_metrics
                              : reply_bytes;
    if (wants_jobs)
        show_own_jobs();
    int status = pmdaFetch(count, pmids, result, ext);
    /* With no instances the library has not asked, and an empty list would pass for an answer. */
    for (int i = 0; status >= 0 && i < count; i++)
        if (is_job_metric(pmids[i]) && !values_allowed(asking, METRIC_JOB_STATE))
            (*result)->vset[i]->numval = PM_ERR_PERMISSION;
    if (status >= 0)
        caller_make_room(asking, size_of_result(*result));
    return status;
}

static int on_instance(pmInDom indom, int instance, char *name, pmInResult **result, pmdaExt *ext)
{
    asking = agent_caller(agent, ext->e_context);
    if (!values_allowed(asking, METRIC_JOB_STATE))
        return PM_ERR_PERMISSION;
    struct job *job = job_table_instance(&agent->job_table, instance);
    AUTO(error_free)
    struct error *err =
        name ? job_table_find(&agent->job_table, name, &asking->rights, &job) : NULL;
    if (job && !rights_may_see(&asking->rights, job->summary.owner))
        return PM_ERR_PERMISSION;
    if (err)
        return PM_ERR_INST;
    show_own_jobs();
    if (!name && instance == (int)PM_IN_NULL)
        make_room_for_jobs();
    return pmdaInstance(indom, instance, name && job ? job->summary.id : name, result, ext);
}

/* The value as text, or NULL if it does not have the metric's type. */
static char *text_of_value(const pmValueSet *set, int type)
{
    const pmValue *value = &set->vlist[0];
    if (set->valfmt == PM_VAL_INSITU)
        return type == PM_TYPE_U32 ? xasprintf("%u", (unsigned)value->value.lval) : NULL;
    const pmValueBlock *block = value->value.pval;
    const char *contents = (const char *)block + PM_VAL_HDR_SIZE;
    size_t size = block->vlen > PM_VAL_HDR_SIZE ? block->vlen - PM_VAL_HDR_SIZE : 0;
    if (type == PM_TYPE_DOUBLE && block->vtype == type) {
        struct cursor bytes = cursor_over(contents, size);
        double number;
        cursor_copy(&bytes, &number, sizeof(number));
        return bytes.overrun ? NULL : xasprintf("%.12g", number);
    }
    bool wants_text = type == PM_TYPE_STRING || type == PM_TYPE_EVENT;
    return wants_text && block->vtype == PM_TYPE_STRING ? xstrndup(contents, size) : NULL;
}

static int on_store(pmResult *result, pmdaExt *ext)
{
    struct caller *caller = agent_caller(agent, ext->e_context);
    pmValueSet *const *sets = result->vset;
    for (int i = 0; i < result->numpmid; i++) {
        enum metric_id id;
        if (!metric_find(sets[i]->pmid, &id))
            return PM_ERR_PMID;
        AUTO(free)
        char *value = sets[i]->numval > 0 ? text_of_value(sets[i], metrics[id].type) : NULL;
        int status = control_store(agent, caller, id, value);
        if (status < 0)
            return status;
    }
    return 0;
}

static int on_text(int ident, int type, char **text, pmdaExt *ext)
{
    (void)ext;
    enum metric_id id;
    if (type & PM_TEXT_INDOM) {
        *text = METRIC_JOB_INDOM_SUMMARY;
        return (pmInDom)ident == job_indom.it_indom ? 0 : PM_ERR_INDOM;
    }
    if (!metric_find(ident, &id))
        return PM_ERR_PMID;
    const struct metric *metric = &metrics[id];
    *text = (char *)(type & PM_TEXT_ONELINE || !metric->help ? metric->summary : metric->help);
    return 0;
}

static int label_job(pmInDom indom, unsigned instance, pmLabelSet **labels)
{
    const struct job *job =
        indom == job_indom.it_indom ? job_table_instance(&agent->job_table, instance) : NULL;
    const struct profile_kind *kind =
        job && job->summary.kind ? profile_kind_find(job->summary.kind) : NULL;
    return kind ? pmdaAddLabels(labels, "{\"kind\":\"%s\"}", kind->name) : 0;
}

static int on_label(int ident, int type, pmLabelSet **labels, pmdaExt *ext)
{
    asking = agent_caller(agent, ext->e_context);
    if (type == PM_LABEL_INDOM)
        pmdaAddLabels(labels, "{\"indom_name\":\"per job\"}");
    if (type & PM_LABEL_INSTANCES) {
        show_own_jobs();
        make_room_for_jobs();
    }
    return pmdaLabel(ident, type, labels, ext);
}

static int on_attribute(int context, int attribute, const char *value, int length, pmdaExt *ext)
{
    (void)ext;
    AUTO(free) char *text = value && length > 0 ? xstrndup(value, length) : xstrdup("");
    caller_set_attribute(agent_connection(agent, context), attribute, text);
    return 0;
}

static void on_disconnect(int context)
{
    agent_disconnect(agent, context);
}

void callbacks_install(pmdaInterface *dispatch, struct agent *served)
{
    agent = served;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        const struct metric *metric = &metrics[id];
        pmInDom indom = metric->cluster == CLUSTER_JOB ? METRIC_JOB_INDOM_SERIAL : PM_INDOM_NULL;
        metric_table[id].m_desc =
            (pmDesc){ metric_pmid(id, 0), metric->type, indom, metric->semantics, metric->units };
    }
    dispatch->version.seven.fetch = on_fetch;
    dispatch->version.seven.instance = on_instance;
    dispatch->version.seven.store = on_store;
    dispatch->version.seven.text = on_text;
    dispatch->version.seven.label = on_label;
    dispatch->version.seven.attribute = on_attribute;
    pmdaSetFetchCallBack(dispatch, fetch_value);
    pmdaSetLabelCallBack(dispatch, label_job);
    pmdaSetEndContextCallBack(dispatch, on_disconnect);
    pmdaSetCommFlags(dispatch, PMDA_FLAG_AUTHORIZE | PMDA_FLAG_CONTAINER);
    pmdaSetFlags(dispatch, PMDA_EXT_FLAG_HASHED);
    pmdaInit(dispatch, &job_indom, 1, metric_table, METRIC_COUNT);
}
