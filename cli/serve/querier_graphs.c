#include "serve/querier.h"

#include "export/protobuf.h"

/* Without data there is no graph, unless its root has to say why. */
static void add_graph(struct buffer *reply, const struct bars *bars)
{
    if (bars->all.count == 1 && bars->sides == 1 && !strchr(*bars->names.items, '('))
        return;
    AUTO(buffer_release) struct buffer graph = { 0 }, level = { 0 }, numbers = { 0 };
    ARRAY_EACH (name, &bars->names)
        protobuf_add_bytes(&graph, 1, *name, strlen(*name));
    for (size_t next = 0; next < bars->all.count;) {
        next = bars_level(bars, next, buffer_add_varint, &numbers);
        protobuf_add_message(&level, 1, &numbers);
        protobuf_add_message(&graph, 2, &level);
    }
    const int64_t *totals = bars->all.items->total;
    protobuf_add_number(&graph, 3, totals[0] + totals[1]);
    protobuf_add_number(&graph, 4, bars_max_self(bars));
    for (unsigned side = 0; bars->sides == 2 && side < 2; side++)
        protobuf_add_number(&graph, 5 + side, totals[side]);
    protobuf_add_message(reply, 1, &graph);
}

/* A name's index is also the id of its function and its location, and 1 less than its string's. */
static void add_functions(struct buffer *profile, const struct bars *bars)
{
    AUTO(buffer_release) struct buffer item = { 0 }, line = { 0 };
    protobuf_add_number(&item, 1, 1);
    protobuf_add_number(&item, 7, true);
    protobuf_add_message(profile, 3, &item);
    for (uint32_t name = 1; name < bars->names.count; name++) {
        protobuf_add_number(&item, 1, name);
        protobuf_add_number(&item, 2, 1);
        protobuf_add_number(&line, 1, name);
        protobuf_add_message(&item, 4, &line);
        protobuf_add_message(profile, 4, &item);
        protobuf_add_number(&item, 1, name);
        protobuf_add_number(&item, 2, name + 1);
        protobuf_add_message(profile, 5, &item);
    }
    protobuf_add_bytes(profile, 6, "", 0);
    ARRAY_EACH (name, &bars->names)
        protobuf_add_bytes(profile, 6, *name, strlen(*name));
}

static void add_samples(struct buffer *profile, const struct bars *bars)
{
    AUTO(buffer_release) struct buffer sample = { 0 }, stack = { 0 };
    ARRAY_EACH (leaf, &bars->all) {
        if (!*leaf->self)
            continue;
        for (const struct bar *bar = leaf; bar->level; bar = &bars->all.items[bar->parent])
            buffer_add_varint(&stack, bar->name);
        protobuf_add_message(&sample, 1, &stack);
        protobuf_add_number(&sample, 2, *leaf->self);
        protobuf_add_message(profile, 2, &sample);
    }
}

static struct error *add_pprof(const struct call *call, Querier__GraphRequest request,
                               struct buffer *profile)
{
    AUTO(bars_release) struct bars bars = { 0 };
    request.max_nodes = request.max_nodes ?: -1;
    TRY(question_bars(call, &request, NULL, &bars));
    add_samples(profile, &bars);
    add_functions(profile, &bars);
    AUTO(buffer_release) struct buffer type = { 0 };
    for (unsigned i = 0; i < 2; i++) {
        struct cursor part = question_type_part(request.profile_typeid, TYPE_SAMPLE + i);
        protobuf_add_bytes(profile, 6, (const char *)part.data, part.size);
        protobuf_add_number(&type, 1 + i, bars.names.count + 1 + i);
    }
    protobuf_add_message(profile, 1, &type);
    struct query times = { .shape = QUERY_STACKS };
    TRY(question_window(request.start, request.end, &times));
    protobuf_add_number(profile, 9, times.window.start_ns);
    protobuf_add_number(profile, 10, times.window.end_ns - times.window.start_ns);
    protobuf_add_number(profile, 13, 1); /* the root's name, with what the total lacks */
    return NULL;
}

struct error *querier_graph(const struct call *call, const void *message, struct buffer *reply)
{
    const Querier__GraphRequest *request = message;
    if (request->format == QUERIER__GRAPH_REQUEST__FORMAT__PROFILE_FORMAT_PPROF) {
        AUTO(buffer_release) struct buffer profile = { 0 }, export = { 0 };
        TRY(add_pprof(call, *request, &profile));
        protobuf_add_message(&export, 1, &profile);
        protobuf_add_message(reply, 5, &export);
        return NULL;
    }
    if (request->format > QUERIER__GRAPH_REQUEST__FORMAT__PROFILE_FORMAT_FLAMEGRAPH)
        return error_new(ERROR_UNSUPPORTED, "the format must be a flame graph or pprof");
    AUTO(bars_release) struct bars bars = { 0 };
    TRY(question_bars(call, request, NULL, &bars));
    add_graph(reply, &bars);
    return NULL;
}

/* No sample belongs to a span. */
struct error *querier_span_graph(const struct call *call, const void *message, struct buffer *reply)
{
    (void)call, (void)message, (void)reply;
    return NULL;
}

struct error *querier_diff(const struct call *call, const void *message, struct buffer *reply)
{
    const Querier__DiffRequest *request = message;
    if (!request->left || !request->right)
        return error_new(ERROR_USAGE, "a comparison needs both left and right");
    AUTO(bars_release) struct bars bars = { 0 };
    TRY(question_bars(call, request->left, request->right, &bars));
    add_graph(reply, &bars);
    return NULL;
}

struct error *querier_pprof(const struct call *call, const void *message, struct buffer *reply)
{
    const Querier__PprofRequest *request = message;
    return add_pprof(call,
                     (Querier__GraphRequest){
                         .profile_typeid = request->profile_typeid,
                         .label_selector = request->label_selector,
                         .start = request->start,
                         .end = request->end,
                         .max_nodes = request->max_nodes,
                         .stack_trace_selector = request->stack_trace_selector,
                         .n_profile_id_selector = request->n_profile_id_selector,
                         .n_trace_id_selector = request->n_trace_id_selector,
                     },
                     reply);
}
