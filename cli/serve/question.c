#include "serve/question.h"

#include "common/command.h"

#include "base/text.h"

#include <sched.h>
#include <sys/param.h>

enum {
    DEFAULT_BARS = 8192,
    MAX_BARS = 1 << 20,
};

/* PCP's event records count seconds in 32 bits. */
static uint64_t whole_seconds_ns(int64_t ms)
{
    return MIN(MAX(ms, 0) / 1000, UINT32_MAX) * NS_PER_SECOND;
}

struct error *question_window(int64_t start_ms, int64_t end_ms, struct query *query)
{
    if (!start_ms && !end_ms && query->shape == QUERY_LABELS) {
        query->window = WINDOW_OPEN;
        return NULL;
    }
    if (end_ms <= 0 || end_ms < start_ms)
        return error_new(ERROR_USAGE, "start and end must be milliseconds since 1970, in order");
    query->window = (struct window){ whole_seconds_ns(start_ms), whole_seconds_ns(end_ms) };
    return NULL;
}

struct cursor question_type_part(const char *type, unsigned part)
{
    for (; part && *type; type++)
        part -= *type == ':';
    return cursor_over(type, strcspn(type, ":"));
}

struct error *question_to_query(struct question question, struct query *query)
{
    unsigned parts = 1;
    for (const char *c = question.type; *c; c++)
        parts += *c == ':';
    if (parts != TYPE_PARTS)
        return error_new(ERROR_USAGE, "choose a profile type, such as "
                                      "process_cpu:cpu:nanoseconds:cpu:nanoseconds");
    query->type = question.type;
    TRY(query_add_selector(query, question.selector));
    return question_window(question.start_ms, question.end_ms, query);
}

struct queried_fleet question_fleet(const struct call *call)
{
    cpu_set_t cpus;
    size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    struct queried_fleet fleet = { &call->sources->logs,
                                   .processes = MAX(count / (call->other_queries + 1), 1) };
    ARRAY_EACH (source, &call->sources->all)
        if (!source->is_archive)
            *ARRAY_PUSH(&fleet.agents) = &source->options;
    return fleet;
}

struct error *question_run(const struct call *call, const struct query *query,
                           struct query_result *result)
{
    struct queried_fleet fleet = question_fleet(call);
    struct error *err = fleet_query(query, &fleet, result);
    free(fleet.agents.items);
    size_t problems = names_count(result->problems) - 1;
    if (!err && problems)
        command_say("an answer to Grafana is incomplete: %s%s", names_text(result->problems, 1),
                    problems > 1 ? "; and more" : "");
    return err;
}

/* Leaves only the weight of stacks that begin with those frames. */
static void keep_call_site(struct query_result *result, const Querier__StackFilter *filter)
{
    node_id site = PROFILE_ROOT;
    bool exists = true;
    for (size_t i = 0; exists && i < filter->n_call_site; i++) {
        const char *name = filter->call_site[i]->name;
        exists = (site = nodes_find_child(&result->nodes, site,
                                          names_find(result->names, name, strlen(name))));
    }
    AUTO(free) bool *is_below = xcalloc(result->nodes.count, sizeof(*is_below));
    for (node_id id = 0; id < result->nodes.count; id++) {
        struct node *node = &result->nodes.items[id];
        is_below[id] = exists && (id == site || is_below[node->parent]);
        node->weight *= is_below[id];
    }
}

static struct error *find_stacks(const struct call *call, const Querier__GraphRequest *request,
                                 size_t most_bars, struct query_result *result)
{
    const Querier__StackFilter *filter = request->stack_trace_selector;
    if (filter && filter->base.n_unknown_fields)
        return error_new(ERROR_UNSUPPORTED, "stacks can be chosen only by their call_site");
    AUTO(query_release) struct query query = { .shape = QUERY_STACKS };
    TRY(question_to_query((struct question){ request->profile_typeid, request->label_selector,
                                             request->start, request->end },
                          &query));
    if (request->n_profile_id_selector || request->n_trace_id_selector || request->n_span_selector)
        return NULL;
    /* What is rare among all stacks may be large below a call site. */
    query.shown_frames = filter && filter->n_call_site ? 0 : MAX(most_bars, DEFAULT_BARS);
    TRY(question_run(call, &query, result));
    if (filter)
        keep_call_site(result, filter);
    return NULL;
}

struct error *question_bars(const struct call *call, const Querier__GraphRequest *left,
                            const Querier__GraphRequest *right, struct bars *bars)
{
    if (right && !text_equal(left->profile_typeid, right->profile_typeid))
        return error_new(ERROR_USAGE, "only profiles of one type can be compared");
    AUTO(query_result_release)
    struct query_result first = query_result_new(), second = query_result_new();
    int64_t asked = left->max_nodes ?: right && right->max_nodes ? right->max_nodes : DEFAULT_BARS;
    size_t most = asked < 0 ? MAX_BARS : MIN(asked, MAX_BARS);
    TRY(find_stacks(call, left, most, &first));
    if (right)
        TRY(find_stacks(call, right, most, &second));
    bars_make(&first, right ? &second : NULL, most, bars);
    return NULL;
}
