#include "query/series_labels.h"
#include "serve/querier.h"

#include "export/protobuf.h"

#include <math.h>
#include <sys/param.h>

enum {
    MAX_STEPS = 100000
};

/* A set of labels in a result, with its points. */
struct group {
    const char *set;
    size_t set_size;
    double total;
    ARRAY(struct node) steps;
};

struct groups {
    struct query_result result;
    ARRAY(struct group) all; /* those that have weight, in the order of their labels */
};

static void groups_release(struct groups *groups)
{
    ARRAY_EACH (group, &groups->all)
        free(group->steps.items);
    free(groups->all.items);
    query_result_release(&groups->result);
}
DEFINE_AUTO_VALUE(groups_release, struct groups)

static int by_labels(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return memcmp(a->set, b->set, MIN(a->set_size, b->set_size))
               ?: (a->set_size > b->set_size) - (a->set_size < b->set_size);
}

static int by_total(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->total != b->total ? (a->total > b->total ? -1 : 1) : by_labels(left, right);
}

static int by_step(const void *left, const void *right)
{
    uint32_t a = ((const struct node *)left)->name, b = ((const struct node *)right)->name;
    return (a > b) - (a < b);
}

static struct error *find_groups(const struct call *call, const struct query *query,
                                 struct groups *groups)
{
    struct query_result *result = &groups->result;
    *result = query_result_new();
    TRY(question_run(call, query, result));
    AUTO(map_release) struct map group_of_node = { 0 };
    ARRAY_EACH (node, &result->nodes) {
        node_id id = node->parent ?: node - result->nodes.items;
        if (!node->weight)
            continue;
        if (!map_number(&group_of_node, id)) {
            name_id set = result->nodes.items[id].name;
            *ARRAY_PUSH(&groups->all) =
                (struct group){ names_text(result->names, set),
                                .set_size = names_length(result->names, set) };
            map_set_number(&group_of_node, id, groups->all.count);
        }
        struct group *group = &groups->all.items[map_number(&group_of_node, id) - 1];
        group->total += node->weight;
        if (node->parent)
            *ARRAY_PUSH(&group->steps) = *node;
    }
    if (groups->all.count)
        qsort(groups->all.items, groups->all.count, sizeof(struct group), by_labels);
    return NULL;
}

static struct error *find_sets(const struct call *call, const Querier__SetsRequest *request,
                               struct groups *groups)
{
    AUTO(query_release)
    struct query query = { QUERY_LABELS, .kept_labels = (const char *const *)request->label_names,
                           .kept_count = request->n_label_names,
                           .keeps_all_labels = !request->n_label_names };
    for (size_t i = 0; i < request->n_matchers; i++)
        TRY(query_add_selector(&query, request->matchers[i]));
    TRY(question_window(request->start, request->end, &query));
    return find_groups(call, &query, groups);
}

static struct cursor set_of(const struct group *group)
{
    return cursor_over(group->set, group->set_size);
}

static void add_text(struct buffer *out, unsigned tag, const char *text)
{
    protobuf_add_bytes(out, tag, text, strlen(text));
}

static void add_labels(struct buffer *series, struct cursor set)
{
    AUTO(buffer_release) struct buffer pair = { 0 };
    for (struct label label; labels_next(&set, &label);) {
        add_text(&pair, 1, label.key);
        add_text(&pair, 2, label.value);
        protobuf_add_message(series, 1, &pair);
    }
}

struct error *querier_profile_types(const struct call *call, const void *message,
                                    struct buffer *reply)
{
    static const unsigned tags[TYPE_PARTS] = { 2, 4, 5, 6, 7 };
    const Querier__TypesRequest *request = message;
    AUTO(groups_release) struct groups groups = { 0 };
    TRY(find_sets(call,
                  &(Querier__SetsRequest){ .n_label_names = 1,
                                           .label_names = (char *[]){ LABEL_PROFILE_TYPE },
                                           .start = request->start,
                                           .end = request->end },
                  &groups));
    AUTO(buffer_release) struct buffer type = { 0 };
    ARRAY_EACH (group, &groups.all) {
        const char *id = labels_find(set_of(group), LABEL_PROFILE_TYPE);
        add_text(&type, 1, id);
        for (unsigned i = 0; i < TYPE_PARTS; i++) {
            struct cursor part = question_type_part(id, i);
            protobuf_add_bytes(&type, tags[i], (const char *)part.data, part.size);
        }
        protobuf_add_message(reply, 1, &type);
    }
    return NULL;
}

struct error *querier_profile_stats(const struct call *call, const void *message,
                                    struct buffer *reply)
{
    (void)message;
    struct queried_fleet fleet = question_fleet(call);
    struct window span = fleet_query_span(&fleet);
    free(fleet.agents.items);
    protobuf_add_number(reply, 1, span.end_ns > 0);
    protobuf_add_number(reply, 2, span.start_ns / NS_PER_MS);
    protobuf_add_number(reply, 3, span.end_ns / NS_PER_MS);
    return NULL;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct error *querier_label_names(const struct call *call, const void *message,
                                  struct buffer *reply)
{
    const Querier__NamesRequest *request = message;
    AUTO(groups_release) struct groups groups = { 0 };
    TRY(find_sets(call,
                  &(Querier__SetsRequest){ .n_matchers = request->n_matchers,
                                           .matchers = request->matchers,
                                           .start = request->start,
                                           .end = request->end },
                  &groups));
    AUTO(names_free) struct names *keys = names_new();
    ARRAY_EACH (group, &groups.all) {
        struct cursor set = set_of(group);
        for (struct label label; labels_next(&set, &label);)
            names_intern_text(keys, label.key);
    }
    size_t count = names_count(keys);
    AUTO(free) const char **sorted = xcalloc(count, sizeof(*sorted));
    for (name_id id = 0; id < count; id++)
        sorted[id] = names_text(keys, id);
    qsort(sorted, count, sizeof(*sorted), by_text);
    for (size_t i = 1; i < count; i++)
        add_text(reply, 1, sorted[i]);
    return NULL;
}

struct error *querier_label_values(const struct call *call, const void *message,
                                   struct buffer *reply)
{
    const Querier__ValuesRequest *request = message;
    if (!*request->name)
        return error_new(ERROR_USAGE, "name the label whose values are wanted");
    AUTO(groups_release) struct groups groups = { 0 };
    TRY(find_sets(call,
                  &(Querier__SetsRequest){ .n_matchers = request->n_matchers,
                                           .matchers = request->matchers,
                                           .n_label_names = 1,
                                           .label_names = (char *[]){ request->name },
                                           .start = request->start,
                                           .end = request->end },
                  &groups));
    ARRAY_EACH (group, &groups.all)
        if (group->set_size)
            add_text(reply, 1, labels_find(set_of(group), request->name));
    return NULL;
}

struct error *querier_label_sets(const struct call *call, const void *message, struct buffer *reply)
{
    AUTO(groups_release) struct groups groups = { 0 };
    AUTO(buffer_release) struct buffer series = { 0 };
    TRY(find_sets(call, message, &groups));
    ARRAY_EACH (group, &groups.all) {
        add_labels(&series, set_of(group));
        if (series.size)
            protobuf_add_message(reply, 2, &series);
    }
    return NULL;
}

/* As in Pyroscope, a point is at the end of its step, and a step without samples has none. */
static void add_points(struct buffer *series, const struct query *query, struct group *group)
{
    AUTO(buffer_release) struct buffer point = { 0 };
    qsort(group->steps.items, group->steps.count, sizeof(struct node), by_step);
    ARRAY_EACH (step, &group->steps) {
        uint64_t end_ns = query->window.start_ns + (step->name + 1ULL) * query->step_ns;
        message_add_double(&point, 1, step->weight);
        protobuf_add_number(&point, 2, MIN(end_ns, query->window.end_ns) / NS_PER_MS);
        protobuf_add_message(series, 2, &point);
    }
}

static struct error *set_step(struct query *query, double seconds)
{
    if (!(seconds > 0))
        return error_new(ERROR_USAGE, "step must be a number of seconds above 0");
    query->step_ns = llround(MIN(MAX(seconds, 1), UINT32_MAX) * 1000) * NS_PER_MS;
    if ((query->window.end_ns - query->window.start_ns) / query->step_ns > MAX_STEPS)
        return error_new(ERROR_USAGE, "a series may have %d steps: take a longer step", MAX_STEPS);
    return NULL;
}

struct error *querier_series(const struct call *call, const void *message, struct buffer *reply)
{
    const Querier__PointsRequest *request = message;
    const Querier__StackFilter *filter = request->stack_trace_selector;
    if (request->aggregation || (filter && (filter->n_call_site || filter->base.n_unknown_fields)))
        return error_new(ERROR_UNSUPPORTED, "a series is a sum of whole samples: it cannot be "
                                            "averaged, or chosen by stack");
    AUTO(query_release)
    struct query query = { QUERY_SERIES, .kept_labels = (const char *const *)request->group_by,
                           .kept_count = request->n_group_by };
    TRY(question_to_query((struct question){ request->profile_typeid, request->label_selector,
                                             request->start, request->end },
                          &query));
    TRY(set_step(&query, request->step));
    AUTO(groups_release) struct groups groups = { 0 };
    TRY(find_groups(call, &query, &groups));
    size_t count = groups.all.count;
    if (request->limit > 0 && count) {
        qsort(groups.all.items, count, sizeof(struct group), by_total);
        count = MIN(count, (uint64_t)request->limit);
    }
    AUTO(buffer_release) struct buffer series = { 0 };
    for (size_t i = 0; i < count; i++) {
        add_labels(&series, set_of(&groups.all.items[i]));
        add_points(&series, &query, &groups.all.items[i]);
        protobuf_add_message(reply, 1, &series);
    }
    return NULL;
}
