#include "events/event_log.h"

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
    MAX_RUN_BYTES = BLOCK_BYTES + (1 << 24), /* a PCP value has a length of 24 bits */
};

/* What one owner has in the log. */
struct event_owner {
    struct event_block *oldest, *newest;
    uint64_t cost;
    char name[];
};

/* A run of one owner's records. Stacks repeat from second to second, so a finished block packs to a
 * small part of its size, and a long job costs the agent little memory. */
struct event_block {
    struct event_block *previous, *next, *next_of_owner;
    struct event_owner *owner;
    uint64_t serial, begun_ns, expires_ns;
    uint32_t count, size;
    struct buffer bytes; /* packed if fewer than `size` */
};

/* Counts what the reader had yet to get of a block that is about to go, and moves it off. */
static void pass_over(struct event_log *log, struct event_reader *reader,
                      const struct event_block *block)
{
    if (reader->block && reader->block->serial > block->serial)
        return;
    uint32_t missed = block->count - (reader->block == block ? reader->read_records : 0);
    if (rights_may_see(reader->rights, block->owner->name)) {
        reader->missed += missed;
        log->missed += missed;
    }
    if (reader->block != block)
        return;
    reader->block = block->previous;
    reader->read_bytes = block->previous ? block->previous->size : 0;
    reader->read_records = block->previous ? block->previous->count : 0;
}

static void forget_owner(struct event_log *log, struct event_owner *owner)
{
    ARRAY_EACH (known, &log->owners)
        if (*known == owner)
            *known = log->owners.items[--log->owners.count];
    free(owner);
}

static void drop_oldest_of(struct event_log *log, struct event_owner *owner)
{
    struct event_block *block = owner->oldest;
    ARRAY_EACH (reader, &log->readers)
        pass_over(log, *reader, block);
    *(block->previous ? &block->previous->next : &log->oldest) = block->next;
    *(block->next ? &block->next->previous : &log->newest) = block->previous;
    log->bytes -= sizeof(*block) + block->size;
    owner->cost -= sizeof(*block) + block->size;
    owner->oldest = block->next_of_owner;
    if (!owner->oldest)
        forget_owner(log, owner);
    buffer_release(&block->bytes);
    free(block);
}

static struct event_owner *largest_owner(const struct event_log *log)
{
    struct event_owner *largest = log->oldest->owner;
    ARRAY_EACH (owner, &log->owners)
        if ((*owner)->cost > largest->cost)
            largest = *owner;
    return largest;
}

static void pack(struct event_block *block)
{
    if (!block->size || block->bytes.size < block->size)
        return;
    AUTO(free) char *packed = block->size < WORTH_PACKING_BYTES ? NULL : xmalloc(block->size);
    size_t size =
        packed ? ZSTD_compress(packed, block->size - 1, block->bytes.data, block->size, 1) : 0;
    bool smaller = packed && !ZSTD_isError(size);
    size = smaller ? size : block->size;
    char *kept = memcpy(xmalloc(size), smaller ? packed : block->bytes.data, size);
    buffer_release(&block->bytes);
    block->bytes = (struct buffer){ kept, size, size };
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
        drop_oldest_of(log, log->oldest->owner);
    free(log->owners.items);
    free(log->readers.items);
    buffer_release(&log->draft);
    buffer_release(&log->reply);
    *log = (struct event_log){ 0 };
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

void event_log_add_bytes(struct event_log *log, enum metric_id parameter, const void *value,
                         size_t size)
{
    pmEventParameter header = {
        .ep_pmid = metric_pmid(parameter, log->domain),
        .ep_type = metrics[parameter].type,
        .ep_len = PM_VAL_HDR_SIZE + size,
    };
    buffer_add(&log->draft, &header, sizeof(header));
    buffer_add(&log->draft, value, size);
    buffer_add(&log->draft, "\0\0\0", -size % sizeof(int32_t));
    ((pmEventRecord *)log->draft.data)->er_nparams++;
}

void event_log_add_text(struct event_log *log, enum metric_id parameter, const char *text)
{
    if (text && *text)
        event_log_add_bytes(log, parameter, text, strlen(text));
}

void event_log_add_number(struct event_log *log, enum metric_id parameter, uint64_t number)
{
    uint32_t narrow = number;
    if (metrics[parameter].type == PM_TYPE_U32)
        event_log_add_bytes(log, parameter, &narrow, sizeof(narrow));
    else
        event_log_add_bytes(log, parameter, &number, sizeof(number));
}

static struct event_owner *owner_named(struct event_log *log, const char *name)
{
    ARRAY_EACH (owner, &log->owners)
        if (text_equal((*owner)->name, name))
            return *owner;
    struct event_owner *owner = xcalloc(1, sizeof(*owner) + strlen(name) + 1);
    memcpy(owner->name, name, strlen(name) + 1);
    return *ARRAY_PUSH(&log->owners) = owner;
}

/* Blocks are dropped whole, so each is a small part of the log, in size and in time. */
static struct event_block *open_block(struct event_log *log, const char *name, uint64_t now_ns)
{
    struct event_block *last = log->newest;
    /* A packed block becomes the last when those after it are dropped. */
    if (last && last->serial == log->last_serial && text_equal(last->owner->name, name) &&
        last->size < MIN(BLOCK_BYTES, log->max_bytes / 16) &&
        now_ns - last->begun_ns < log->max_age_ns / 8)
        return last;
    if (last)
        pack(last);
    struct event_owner *owner = owner_named(log, name);
    struct event_block *block = xmalloc(sizeof(*block));
    *block = (struct event_block){
        .previous = last, .owner = owner, .serial = ++log->last_serial, .begun_ns = now_ns
    };
    *(last ? &last->next : &log->oldest) = block;
    *(owner->oldest ? &owner->newest->next_of_owner : &owner->oldest) = block;
    owner->cost += sizeof(*block);
    log->bytes += sizeof(*block);
    return log->newest = owner->newest = block;
}

static size_t commit(struct event_log *log, const char *owner, uint64_t life_ns)
{
    size_t size = log->draft.size;
    while (log->oldest && log->bytes + sizeof(struct event_block) + size > log->max_bytes)
        drop_oldest_of(log, largest_owner(log));
    uint64_t now_ns = clock_monotonic_ns();
    struct event_block *block = open_block(log, owner ? owner : "", now_ns);
    buffer_add(&block->bytes, log->draft.data, size);
    block->expires_ns = now_ns + life_ns;
    block->size += size;
    block->count++;
    block->owner->cost += size;
    log->bytes += size;
    return size;
}

size_t event_log_commit(struct event_log *log, const char *owner)
{
    log->added++;
    return commit(log, owner, log->max_age_ns);
}

void event_log_export(struct event_log *log,
                      void (*visit)(void *context, const struct event_run *run), void *context)
{
    if (log->newest)
        pack(log->newest);
    log->last_serial++; /* so that nothing is added to the packed block */
    uint64_t now_ns = clock_monotonic_ns();
    for (const struct event_block *block = log->oldest; block; block = block->next)
        visit(context, &(struct event_run){
                           block->owner->name, block->expires_ns - MIN(now_ns, block->expires_ns),
                           block->size, cursor_over(block->bytes.data, block->bytes.size) });
}

/* Makes the next record the draft, with this agent's domain. Returns false if it is malformed. */
static bool draft_record(struct event_log *log, struct cursor *records)
{
    pmEventRecord header;
    cursor_copy(records, &header, RECORD_HEADER_BYTES);
    log->draft.size = 0;
    buffer_add(&log->draft, &header, RECORD_HEADER_BYTES);
    for (unsigned left = header.er_nparams; left && !records->overrun; left--) {
        pmEventParameter parameter;
        cursor_copy(records, &parameter, sizeof(parameter));
        if (parameter.ep_len < PM_VAL_HDR_SIZE)
            return false;
        struct cursor value =
            cursor_slice(records, roundup(parameter.ep_len - PM_VAL_HDR_SIZE, sizeof(int32_t)), 1);
        parameter.ep_pmid =
            pmID_build(log->domain, pmID_cluster(parameter.ep_pmid), pmID_item(parameter.ep_pmid));
        buffer_add(&log->draft, &parameter, sizeof(parameter));
        buffer_add(&log->draft, value.data, value.size);
    }
    return !records->overrun;
}

bool event_log_import(struct event_log *log, const struct event_run *run)
{
    struct cursor records = run->bytes;
    AUTO(free) char *unpacked = NULL;
    if (run->size > MAX_RUN_BYTES)
        return false;
    if (records.size < run->size) {
        unpacked = xmalloc(run->size);
        if (ZSTD_decompress(unpacked, run->size, records.data, records.size) != run->size)
            return false;
        records = cursor_over(unpacked, run->size);
    }
    while (cursor_left(&records)) {
        if (!draft_record(log, &records))
            return false;
        commit(log, run->owner, MIN(run->life_ns, log->max_age_ns));
    }
    return true;
}

static size_t record_size(const char *record)
{
    const char *end = record + RECORD_HEADER_BYTES;
    for (int left = ((const pmEventRecord *)record)->er_nparams; left; left--)
        end += sizeof(pmID) + roundup(((const pmEventParameter *)end)->ep_len, sizeof(int32_t));
    return end - record;
}

/* Adds the next records of the reader's block while they fit, and the reply's first in any case. */
static void read_block(struct event_reader *reader, size_t max_bytes, struct buffer *reply,
                       int *count)
{
    size_t end = reply->size;
    unpack(reader->block, reader->read_bytes, reply);
    while (end < reply->size) {
        size_t size = record_size(reply->data + end);
        if (*count && end + size > max_bytes)
            break;
        end += size;
        reader->read_bytes += size;
        reader->read_records++;
        ++*count;
    }
    reply->size = end;
}

/* Returns how many records it added. */
static int read_blocks(const struct event_log *log, struct event_reader *reader, size_t max_bytes,
                       struct buffer *reply)
{
    int count = 0;
    for (const struct event_block *block = reader->block ? reader->block : log->oldest; block;
         block = block->next) {
        if (block != reader->block)
            reader->read_bytes = reader->read_records = 0;
        reader->block = block;
        if (!rights_may_see(reader->rights, block->owner->name)) {
            reader->read_bytes = block->size;
            reader->read_records = block->count;
        }
        if (reader->read_bytes < block->size)
            read_block(reader, max_bytes, reply, &count);
        if (reader->read_bytes < block->size)
            break;
    }
    return count;
}

pmEventArray *event_log_read(struct event_log *log, struct event_reader *reader,
                             const struct rights *rights, size_t max_bytes)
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
    count += read_blocks(log, reader, max_bytes, reply);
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
    buffer_release(&log->reply);
    bool had_any = log->oldest;
    while (log->oldest && now_ns >= log->oldest->expires_ns)
        drop_oldest_of(log, log->oldest->owner);
    if (log->oldest) {
        /* A little late, so that one wakeup drops many. */
        wakeup_at(wakeup, log->oldest->expires_ns + log->max_age_ns / 8);
    } else if (had_any) {
        buffer_release(&log->draft);
        malloc_trim(0);
    }
}
