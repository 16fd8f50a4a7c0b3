#include "event_log.h"

#include "base/clock.h"
#include "base/text.h"

#include <limits.h>
#include <malloc.h>
#include <sys/param.h>
#include <zstd.h>

/* Records are kept as PCP lays them out (pmapi.h), so that a reply is a series of copies. Unlike
 * pmdaEventAddParam(), this leaves no bytes of an earlier reply in the padding. */
enum {
    ARRAY_HEADER_BYTES = offsetof(pmEventArray, ea_record),
    RECORD_HEADER_BYTES = offsetof(pmEventRecord, er_param),
};

enum {
    BLOCK_BYTES = 128 * 1024,
    WORTH_PACKING_BYTES = 4096,
};

/* A run of one owner's records. Stacks repeat from second to second, so a finished block packs to a
 * small part of its size, and a long job costs the agent little memory. */
struct event_block {
    struct event_block *next;
    uint64_t begun_ns, added_ns;
    uint32_t count, size;
    struct buffer bytes; /* packed if fewer than `size` */
    char owner[];
};

static void drop_oldest(struct event_log *log)
{
    struct event_block *block = log->oldest;
    ARRAY_EACH (each, &log->readers) {
        struct event_reader *reader = *each;
        if (reader->block && reader->block != block)
            continue;
        uint32_t missed =
            rights_may_see(reader->rights, block->owner) ? block->count - reader->read_records : 0;
        *reader =
            (struct event_reader){ .rights = reader->rights, .missed = reader->missed + missed };
        log->missed += missed;
    }
    log->oldest = block->next;
    if (!log->oldest)
        log->newest = NULL;
    log->bytes -= block->size;
    buffer_release(&block->bytes);
    free(block);
}

static void pack(struct event_block *block)
{
    AUTO(free) char *packed = block->size < WORTH_PACKING_BYTES ? NULL : xmalloc(block->size);
    size_t size =
        packed ? ZSTD_compress(packed, block->size - 1, block->bytes.data, block->size, 1) : 0;
    if (!packed || ZSTD_isError(size))
        return;
    buffer_release(&block->bytes);
    block->bytes = (struct buffer){ memcpy(xmalloc(size), packed, size), size, size };
}

/* Appends the block's records from `offset` on. */
static void unpack(const struct event_block *block, size_t offset, struct buffer *out)
{
    if (block->bytes.size == block->size) {
        buffer_add(out, block->bytes.data + offset, block->size - offset);
        return;
    }
    char *room = buffer_reserve(out, block->size);
    /* These are our own bytes, so only memory can be lacking. */
    if (ZSTD_decompress(room, block->size, block->bytes.data, block->bytes.size) != block->size)
        out_of_memory();
    memmove(room, room + offset, block->size - offset);
    out->size += block->size - offset;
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

/* Blocks are dropped whole, so each is a small part of the log, in size and in time. */
static struct event_block *open_block(struct event_log *log, const char *owner, uint64_t now_ns)
{
    struct event_block *last = log->newest;
    if (last && text_equal(last->owner, owner) &&
        last->size < MIN(BLOCK_BYTES, log->max_bytes / 16) &&
        now_ns - last->begun_ns < log->max_age_ns / 8)
        return last;
    if (last)
        pack(last);
    struct event_block *block = xcalloc(1, sizeof(*block) + strlen(owner) + 1);
    block->begun_ns = now_ns;
    memcpy(block->owner, owner, strlen(owner) + 1);
    *(last ? &last->next : &log->oldest) = block;
    return log->newest = block;
}

size_t event_log_commit(struct event_log *log, const char *owner)
{
    size_t size = log->draft.size;
    while (log->oldest && log->bytes + size > log->max_bytes)
        drop_oldest(log);
    uint64_t now_ns = clock_monotonic_ns();
    struct event_block *block = open_block(log, owner ? owner : "", now_ns);
    buffer_add(&block->bytes, log->draft.data, size);
    block->added_ns = now_ns;
    block->size += size;
    block->count++;
    log->bytes += size;
    log->added++;
    return size;
}

/* Returns how many records it added. */
static uint32_t read_blocks(const struct event_log *log, struct event_reader *reader,
                            struct buffer *reply)
{
    uint32_t count = 0;
    for (const struct event_block *block = reader->block ? reader->block : log->oldest;
         block && reply->size < METRIC_CHUNK_BYTES; block = block->next) {
        if (block != reader->block)
            reader->read_bytes = reader->read_records = 0;
        if (reader->read_bytes < block->size && rights_may_see(reader->rights, block->owner)) {
            unpack(block, reader->read_bytes, reply);
            count += block->count - reader->read_records;
        }
        reader->block = block;
        reader->read_bytes = block->size;
        reader->read_records = block->count;
    }
    return count;
}

pmEventArray *event_log_read(struct event_log *log, struct event_reader *reader,
                             const struct rights *rights)
{
    if (!reader->rights) {
        *reader = (struct event_reader){ .rights = rights };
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
    count += (int)read_blocks(log, reader, reply);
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
