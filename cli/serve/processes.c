/* The route that lists a host's processes and containers, busiest first, from PCP's proc agent. */
#include "live/agent.h"
#include "serve/routes.h"

#include "base/clock.h"
#include "os/container.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    INTERVAL_MS = 500,
    MAX_LISTED = 5000,
    MAX_COMMAND_BYTES = 300,
};

/* The first two are read twice. */
enum field {
    FIELD_USER_MS,
    FIELD_SYSTEM_MS,
    FIELD_NAME,
    FIELD_COMMAND,
    FIELD_USER,
    FIELD_MEMORY_KB,
    FIELD_CGROUPS,
    FIELD_COUNT
};

static const char *field_metrics[FIELD_COUNT] = {
    "proc.psinfo.utime", "proc.psinfo.stime", "proc.psinfo.cmd",     "proc.psinfo.psargs",
    "proc.id.uid_nm",    "proc.psinfo.rss",   "proc.psinfo.cgroups",
};

struct process {
    int pid;
    uint64_t earlier_ms, later_ms, memory_kb;
    char *text[FIELD_COUNT];
};

struct listing {
    ARRAY(struct process) processes;
    struct map index_of_pid; /* plus 1 */
    double interval_ms;
};

static void listing_release(struct listing *listing)
{
    ARRAY_EACH (process, &listing->processes)
        for (enum field field = 0; field < FIELD_COUNT; field++)
            free(process->text[field]);
    free(listing->processes.items);
    map_release(&listing->index_of_pid);
}
DEFINE_AUTO_VALUE(listing_release, struct listing)

static struct process *process_of(struct listing *listing, int pid)
{
    uint64_t index = map_number(&listing->index_of_pid, pid);
    if (index)
        return &listing->processes.items[index - 1];
    struct process *process = ARRAY_PUSH(&listing->processes);
    *process = (struct process){ .pid = pid };
    map_set_number(&listing->index_of_pid, pid, listing->processes.count);
    return process;
}

static void take_values(struct listing *listing, enum field field, const pmValueSet *set,
                        bool is_later)
{
    pmDesc about;
    if (set->numval <= 0 || pmLookupDesc(set->pmid, &about) < 0)
        return;
    int as = about.type == PM_TYPE_STRING ? about.type : PM_TYPE_U64;
    for (int i = 0; i < set->numval; i++) {
        pmAtomValue value;
        if (pmExtractValue(set->valfmt, &set->vlist[i], about.type, &value, as) < 0)
            continue;
        struct process *process = process_of(listing, set->vlist[i].inst);
        if (as == PM_TYPE_STRING)
            process->text[field] = value.cp;
        else if (field == FIELD_MEMORY_KB)
            process->memory_kb = value.ull;
        else
            *(is_later ? &process->later_ms : &process->earlier_ms) += value.ull;
    }
}

static struct error *failure(const struct source *source, int status)
{
    if (status == PM_ERR_NAME || status == PM_ERR_NOAGENT)
        return error_new(ERROR_UNSUPPORTED,
                         "PCP's proc agent is not running on %s: run ./Install in "
                         "$PCP_PMDAS_DIR/proc there",
                         source->name);
    if (status == PM_ERR_PERMISSION || status == 0)
        return error_new(
            ERROR_DENIED,
            "the proc agent on %s lists no processes to a caller that has not logged "
            "in: give -h a user, as in PCPIntro(1), or add -A to its line in pmcd.conf",
            source->name);
    return pcp_error(status, "cannot list the processes of %s", source->name);
}

static struct error *fetch(const struct source *source, pmID *pmids, bool is_later,
                           struct listing *listing)
{
    pmResult *result;
    int status = pmFetch(is_later ? FIELD_COUNT : FIELD_NAME, pmids, &result);
    if (status < 0)
        return failure(source, status);
    for (int field = 0; field < result->numpmid; field++)
        take_values(listing, field, result->vset[field], is_later);
    listing->interval_ms =
        (double)clock_timeval_ns(result->timestamp) / NS_PER_MS - listing->interval_ms;
    status = result->vset[FIELD_USER_MS]->numval;
    pmFreeResult(result);
    return status > 0 ? NULL : failure(source, status);
}

static uint64_t used_ms(const struct process *process)
{
    return process->later_ms - MIN(process->earlier_ms, process->later_ms);
}

/* Among the idle, those that have worked most come first. */
static int by_use(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    if (used_ms(a) != used_ms(b))
        return used_ms(a) > used_ms(b) ? -1 : 1;
    return a->later_ms != b->later_ms ? (a->later_ms > b->later_ms ? -1 : 1) : a->pid - b->pid;
}

static struct error *measure(const struct source *source, struct listing *listing)
{
    pmID pmids[FIELD_COUNT];
    int status = pmLookupName(FIELD_COUNT, field_metrics, pmids);
    if (status <= 0 || pmids[FIELD_USER_MS] == PM_ID_NULL)
        return failure(source, status < 0 ? status : PM_ERR_NAME);
    TRY(fetch(source, pmids, false, listing));
    struct timespec interval = clock_timespec(INTERVAL_MS * NS_PER_MS);
    nanosleep(&interval, NULL);
    TRY(fetch(source, pmids, true, listing));
    if (listing->processes.count)
        qsort(listing->processes.items, listing->processes.count, sizeof(struct process), by_use);
    return NULL;
}

static const char *text_of(const struct process *process, enum field field)
{
    return process->text[field] ? process->text[field] : "";
}

/* Its id, or the name that stands for one. PCP puts ";" between the hierarchies' paths. */
static char *container_of(const struct process *process)
{
    AUTO(free) char *paths = xstrdup(text_of(process, FIELD_CGROUPS));
    for (char *rest = paths, *path; (path = strsep(&rest, ";"));) {
        struct cgroup_owners owners = cgroup_owners_of(path);
        if (owners.container_length)
            return owners.has_id ? xstrndup(cgroup_container_id(path), CONTAINER_ID_LENGTH)
                                 : xstrdup(owners.container);
    }
    return xstrdup("");
}

static void add_process(struct buffer *out, const struct process *process, double interval_ms)
{
    AUTO(free) char *container = container_of(process);
    AUTO(free) char *command = xstrndup(text_of(process, FIELD_COMMAND), MAX_COMMAND_BYTES);
    json_separate(out);
    buffer_printf(out, "{\"pid\":%d,\"cpu\":%.1f,\"memory\":%" PRIu64, process->pid,
                  100.0 * used_ms(process) / MAX(interval_ms, 1), process->memory_kb * 1024);
    json_add_text(out, "name", text_of(process, FIELD_NAME));
    json_add_text(out, "command", command);
    json_add_text(out, "user", text_of(process, FIELD_USER));
    json_add_text(out, "container", container);
    buffer_add_char(out, '}');
}

/* From PCP's root agent, whose instances are named by the containers' ids. It may be absent. */
static void add_container_names(struct buffer *out)
{
    const char *metric = "containers.name";
    pmID pmid;
    pmDesc about;
    pmResult *result;
    if (pmLookupName(1, &metric, &pmid) < 0 || pmLookupDesc(pmid, &about) < 0 ||
        about.type != PM_TYPE_STRING || pmFetch(1, &pmid, &result) < 0)
        return;
    const pmValueSet *set = result->vset[0];
    for (int i = 0; i < set->numval; i++) {
        AUTO(free) char *instance = NULL;
        pmAtomValue value;
        const char *id = pmNameInDom(about.indom, set->vlist[i].inst, &instance) < 0
                             ? NULL
                             : cgroup_container_id(instance);
        if (!id || pmExtractValue(set->valfmt, &set->vlist[i], about.type, &value, about.type) < 0)
            continue;
        AUTO(free) char *key = xstrndup(id, CONTAINER_ID_LENGTH);
        json_add_text(out, key, value.cp);
        free(value.cp);
    }
    pmFreeResult(result);
}

/* By short id. An agent of the first release has none. */
static void add_pod_containers(struct agent *agent, struct buffer *out)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    error_free(agent_fetch(agent, METRIC_AGENT_CONTAINERS, &words));
    for (char *rest = buffer_text(&words), *name; (name = strsep(&rest, " "));) {
        const char *id = strsep(&name, "=");
        if (name && strspn(id, "0123456789abcdef") == strlen(id))
            json_add_text(out, id, name);
    }
}

struct error *answer_processes(struct call *call)
{
    const struct source *source;
    TRY(call_host(call, &source));
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&source->options, &agent));
    AUTO(listing_release) struct listing listing = { 0 };
    TRY(measure(source, &listing));
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"processes\":[");
    size_t total = 0;
    /* One that ended between the readings has no name. */
    ARRAY_EACH (process, &listing.processes)
        if (process->text[FIELD_NAME] && total++ < MAX_LISTED)
            add_process(&out, process, listing.interval_ms);
    buffer_printf(&out, "],\"total\":%zu,\"containerNames\":{", total);
    add_container_names(&out);
    buffer_add_text(&out, "},\"podContainers\":{");
    add_pod_containers(agent, &out);
    buffer_add_text(&out, "}}");
    call_answer_json(call, 200, &out);
    return NULL;
}
