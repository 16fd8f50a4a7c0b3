#include "query/query.h"

#include "query/packed_names.h"
#include "query/series_labels.h"

#include "base/text.h"

void query_release(struct query *query)
{
    ARRAY_EACH (selector, &query->selectors)
        selector_release(selector);
    free(query->selectors.items);
}

struct error *query_add_selector(struct query *query, const char *text)
{
    struct selector *selector = ARRAY_PUSH(&query->selectors);
    *selector = (struct selector){ 0 };
    return selector_parse(text, selector);
}

struct error *query_admits(const struct query *query, struct cursor set, bool is_partial,
                           bool *admits)
{
    const char *type = labels_find(set, LABEL_PROFILE_TYPE);
    *admits = !query->type || !type || text_equal(type, query->type);
    if (!*admits)
        return NULL;
    ARRAY_EACH (selector, &query->selectors) {
        TRY(selector_admits(selector, set, is_partial, admits));
        if (*admits)
            break;
    }
    return NULL;
}

struct query_result query_result_new(void)
{
    return (struct query_result){ names_new(), nodes_new(), .problems = names_new() };
}

void query_result_release(struct query_result *result)
{
    names_free(result->names);
    nodes_release(&result->nodes);
    map_release(&result->node_of_hash);
    names_free(result->problems);
}

void query_result_check_size(struct query_result *result)
{
    result->nodes.is_full = result->nodes.count >= QUERY_MAX_NODES;
    if (result->nodes.is_full)
        result->nodes.overflow = names_intern_text(result->names, FRAME_OVERFLOW);
}

void query_result_pack(const struct query_result *result, struct buffer *out)
{
    packed_names_add(out, result->problems);
    packed_names_add(out, result->names);
    buffer_add_varint(out, result->lost_samples);
    buffer_add_varint(out, result->nodes.count);
    buffer_add(out, result->nodes.items, result->nodes.count * sizeof(struct node));
}

void query_result_add_packed(struct query_result *result, enum query_shape shape,
                             struct cursor *bytes)
{
    free(packed_names_take(bytes, result->problems));
    AUTO(free) name_id *names = packed_names_take(bytes, result->names);
    result->lost_samples += cursor_varint(bytes);
    size_t count = cursor_varint(bytes);
    AUTO(free) node_id *places = xcalloc(count + 1, sizeof(*places));
    for (node_id id = 0; id < count; id++) {
        struct node node;
        cursor_copy(bytes, &node, sizeof(node));
        bool is_step = shape == QUERY_SERIES && node.parent != PROFILE_ROOT;
        if (shape == QUERY_STACKS)
            query_result_check_size(result);
        if (id)
            places[id] = nodes_child(&result->nodes, places[node.parent],
                                     is_step ? node.name : names[node.name]);
        result->nodes.items[places[id]].weight += node.weight;
    }
}
