#include "event_log.h"

#include "base/clock.h"

#include <limits.h>
#include <malloc.h>
#include <sys/param.h>

/* Records are kept as PCP lays them out (pmapi.h), so that a reply is a series of copies. Unlike
 * pmdaEventAddParam(), this leaves no bytes of an earlier reply in the padding. */
enum {
    ARRAY_HEADER_BYTES = offsetof(pmEventArray, ea_record),
    RECORD_HEADER_BYTES = offsetof(pmEventRecord, er_param),
};

struct event {
    struct event *next;
    uint64_t added_ns;
    uint32_t size, footprint;
    char record[]; /* and after it, the owner */
};

static const char *owner_of(const struct event *event)
{
    return event->record + event->size;
}

static void drop_oldest(struct event_log *log)
{
    struct event *event = log->oldest;
    ARRAY_EACH (reader, &log->readers) {
        if ((*reader)->next != event)
            continue;
        bool missed = rights_may_see((*reader)->rights, owner_of(event));
        (*reader)->next = event->next;
        (*reader)->missed += missed;
        log->missed += missed;
    }
    log->oldest = event->next;
    if (!log->oldest)
        log->newest = NULL;
    log->bytes -= event->footprint;
    free(event);
}

void event_log_release(struct event_log *log)
{
    while (log->oldest)
        drop_oldest(log);
    free(log->readers.items);
    buffer_release(&log->draft);
    buffer_release(&log->reply);
}

static void add_record_header(struct buffer *out, uint64_t wall_ns, unsigned flags, int count)
{
    pmEventRecord header = {
        .er_timestamp = { wall_ns / NS_PER_SECOND, wall_ns % NS_PER_SECOND / NS_PER_US },
        .er_flags = flags,
        .er_nparams = count,
    };
    buffer_add(out, &header, RECORD_HEADER_BYTES);
}

void event_log_begin(struct event_log *log, uint64_t wall_ns)
{
    log->draft.size = 0;
    add_record_header(&log->draft, wall_ns, PM_EVENT_FLAG_POINT, 0);
}

static void add_parameter(struct event_log *log, enum metric_id id, const void *value, size_t size)
{
    pmEventParameter parameter = {
        .ep_pmid = metric_pmid(id, log->domain),
        .ep_type = metrics[id].type,
        .ep_len = PM_VAL_HDR_SIZE + size,
    };
    buffer_add(&log->draft, &parameter, sizeof(parameter));
    buffer_add(&log->draft, value, size);
    buffer_add(&log->draft, "\0\0\0", -size % sizeof(int32_t));
    ((pmEventRecord *)log->draft.data)->er_nparams++;
}

void event_log_add_text(struct event_log *log, enum metric_id parameter, const char *text)
{
    if (text && *text)
        add_parameter(log, parameter, text, strlen(text));
}

void event_log_add_number(struct event_log *log, enum metric_id parameter, uint64_t number)
{
    uint32_t narrow = number;
    if (metrics[parameter].type == PM_TYPE_U32)
        add_parameter(log, parameter, &narrow, sizeof(narrow));
    else
        add_parameter(log, parameter, &number, sizeof(number));
}

size_t event_log_commit(struct event_log *log, const char *owner)
{
    size_t size = log->draft.size;
    buffer_add_string(&log->draft, owner);
    size_t footprint = sizeof(struct event) + log->draft.size;
    while (log->oldest && log->bytes + footprint > log->max_bytes)
        drop_oldest(log);

    struct event *event = xmalloc(footprint);
    *event =
        (struct event){ .added_ns = clock_monotonic_ns(), .size = size, .footprint = footprint };
    memcpy(event->record, log->draft.data, log->draft.size);
    *(log->newest ? &log->newest->next : &log->oldest) = event;
    log->newest = event;
    log->bytes += footprint;
    log->added++;
    ARRAY_EACH (reader, &log->readers)
        if (!(*reader)->next)
            (*reader)->next = event;
    return size;
}

pmEventArray *event_log_read(struct event_log *log, struct event_reader *reader,
                             const struct rights *rights)
{
    if (!reader->rights) {
        *reader = (struct event_reader){ .rights = rights, .next = log->oldest };
        *ARRAY_PUSH(&log->readers) = reader;
    }
    struct buffer *reply = &log->reply;
    reply->size = 0;
    buffer_reserve(reply, sizeof(pmEventArray));
    reply->size = ARRAY_HEADER_BYTES;
    int count = 0;
    if (reader->missed) {
        int missed = MIN(reader->missed, INT_MAX);
        add_record_header(reply, clock_wall_ns(), PM_EVENT_FLAG_MISSED, missed);
        reader->missed -= missed;
        count++;
    }
    for (; reader->next && reply->size < METRIC_CHUNK_BYTES; reader->next = reader->next->next) {
        if (rights_may_see(rights, owner_of(reader->next))) {
            buffer_add(reply, reader->next->record, reader->next->size);
            count++;
        }
    }
    pmEventArray *array = (pmEventArray *)reply->data;
    array->ea_type = PM_TYPE_EVENT;
    array->ea_len = reply->size;
    array->ea_nrecords = count;
    return array;
}

void event_log_leave(struct event_log *log, struct event_reader *reader)
{
    ARRAY_EACH (known, &log->readers)
        if (*known == reader)
            *known = log->readers.items[--log->readers.count];
    *reader = (struct event_reader){ 0 };
}

void event_log_tend(struct event_log *log, uint64_t now_ns, struct wakeup *wakeup)
{
    bool had_any = log->oldest;
    while (log->oldest && now_ns >= log->oldest->added_ns + log->max_age_ns)
        drop_oldest(log);
    if (log->oldest) {
        /* A little late, so that one wakeup drops many. */
        wakeup_at(wakeup, log->oldest->added_ns + log->max_age_ns + log->max_age_ns / 8);
    } else if (had_any) {
        buffer_release(&log->draft);
        buffer_release(&log->reply);
        malloc_trim(0);
    }
}
