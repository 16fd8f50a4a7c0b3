/* Walks PCP's packed event arrays in place: pmUnpackEventRecords() allocates twice for each
 * parameter, and looks up metric names that an archive need not have. */
#include "pcp/event.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "blocks/reader.h"

static void read_parameter(struct cursor *array, struct event *event, struct buffer *strings,
                           struct cursor *block)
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
    } else if (id == METRIC_PARAM_BLOCK || id == METRIC_PARAM_DETAIL) {
        *block = value;
    }
    array->overrun |= value.overrun;
}

static void read_record(struct cursor *array, struct event *event, struct buffer *strings,
                        struct cursor *block)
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
            read_parameter(array, event, strings, block);
}

static struct error *visit_block(struct event *event, struct cursor bytes,
                                 struct event_visitor visitor)
{
    struct block_head head;
    AUTO(error_free) struct error *err = block_read_head(bytes, &head);
    if (err)
        return err->kind == ERROR_MALFORMED ? NULL : take(&err);
    event->block = &head;
    event->text[METRIC_PARAM_JOB] = head.job.id;
    event->text[METRIC_PARAM_NAME] = head.job.name;
    event->text[METRIC_PARAM_KIND] = head.job.kind;
    event->text[METRIC_PARAM_REQUEST] = head.job.request;
    event->text[METRIC_PARAM_TARGET] = head.job.target;
    event->text[METRIC_PARAM_HOST] = head.job.host;
    event->text[METRIC_PARAM_TITLE] = head.job.title;
    event->text[METRIC_PARAM_OWNER] = head.job.owner;
    event->number[METRIC_PARAM_SCALE] = head.job.scale;
    err = visitor.visit(visitor.context, event);
    event->block = NULL;
    return take(&err);
}

/* A record's text is enough if its detail cannot be read. */
static struct error *visit_record(struct event *event, struct cursor detail,
                                  struct event_visitor visitor)
{
    struct block_head head;
    AUTO(error_free) struct error *err = detail.size ? block_read_head(detail, &head) : NULL;
    event->detail = detail.size && !err && event->metric == METRIC_EVENT_SAMPLES ? &head : NULL;
    struct error *result = visitor.visit(visitor.context, event);
    event->detail = NULL;
    return result;
}

static struct error *visit_array(const pmValueBlock *block, enum metric_id metric,
                                 struct event_visitor visitor, uint64_t *count)
{
    AUTO(buffer_release) struct buffer strings = { 0 };
    struct cursor array = cursor_over(block, block->vlen);
    cursor_seek(&array, offsetof(pmEventArray, ea_nrecords));
    for (uint32_t left = cursor_u32(&array); left; left--) {
        struct event event = { .metric =
                                   metric == METRIC_GRAPH_PENDING ? METRIC_EVENT_BLOCKS : metric };
        struct cursor packed = { 0 };
        read_record(&array, &event, &strings, &packed);
        if (array.overrun)
            return error_new(ERROR_MALFORMED, "a record of %s is damaged", metrics[metric].name);
        TRY(event.metric == METRIC_EVENT_BLOCKS && !event.missed
                ? visit_block(&event, packed, visitor)
                : visit_record(&event, packed, visitor));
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
