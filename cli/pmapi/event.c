/* Walks PCP's packed event arrays in place: pmUnpackEventRecords() allocates twice for each
 * parameter, and looks up metric names that an archive need not have. */
#include "pmapi/event.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"

static void read_parameter(struct cursor *array, struct event *event, struct buffer *strings)
{
    pmEventParameter header;
    cursor_copy(array, &header, sizeof(header));
    uint64_t size = (uint64_t)header.ep_len - PM_VAL_HDR_SIZE;
    struct cursor value = cursor_slice(array, size, 1);
    cursor_bytes(array, -size % sizeof(uint32_t));
    enum metric_id id;
    if (array->overrun || !metric_find(header.ep_pmid, &id) || header.ep_type != metrics[id].type)
        return;
    if (header.ep_type == PM_TYPE_U32) {
        event->number[id] = cursor_u32(&value);
    } else if (header.ep_type == PM_TYPE_U64) {
        event->number[id] = cursor_u64(&value);
    } else if (header.ep_type == PM_TYPE_STRING) {
        event->text[id] = strings->data + strings->size;
        buffer_add(strings, value.data, value.size);
        buffer_add_char(strings, '\0');
    }
    array->overrun |= value.overrun;
}

static void read_record(struct cursor *array, struct event *event, struct buffer *strings)
{
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        event->text[id] = "";
    /* No record's strings outgrow this, so those already copied stay where they are. */
    strings->size = 0;
    buffer_reserve(strings, array->size);

    event->time_ns = cursor_u32(array) * NS_PER_SECOND;
    event->time_ns += cursor_u32(array) * NS_PER_US;
    uint32_t flags = cursor_u32(array), count = cursor_u32(array);
    if (flags & PM_EVENT_FLAG_MISSED)
        event->missed = count;
    else
        while (count-- && !array->overrun)
            read_parameter(array, event, strings);
}

static struct error *visit_array(const pmValueBlock *block, enum metric_id metric,
                                 struct event_visitor visitor, uint64_t *count)
{
    AUTO(buffer_release) struct buffer strings = { 0 };
    struct cursor array = cursor_over(block, block->vlen);
    cursor_seek(&array, offsetof(pmEventArray, ea_nrecords));
    for (uint32_t left = cursor_u32(&array); left; left--) {
        struct event event = { .metric = metric };
        read_record(&array, &event, &strings);
        if (array.overrun)
            return error_new(ERROR_MALFORMED, "a record of %s is damaged", metrics[metric].name);
        TRY(visitor.visit(visitor.context, &event));
        (*count)++;
    }
    return NULL;
}

struct error *event_visit_result(const pmResult *result, struct event_visitor visitor,
                                 uint64_t *count)
{
    for (int i = 0; i < result->numpmid; i++) {
        const pmValueSet *set = result->vset[i];
        enum metric_id metric;
        if (set->numval > 0 && set->valfmt != PM_VAL_INSITU && metric_find(set->pmid, &metric) &&
            set->vlist[0].value.pval->vtype == PM_TYPE_EVENT)
            TRY(visit_array(set->vlist[0].value.pval, metric, visitor, count));
    }
    return NULL;
}
