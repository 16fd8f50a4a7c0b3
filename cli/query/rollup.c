#include "query/rollup.h"

#include "common/shared_cache.h"
#include "query/packed_names.h"

#include <sys/param.h>
#include <zstd.h>

void rollup_release(struct rollup *rollup)
{
    names_free(rollup->texts);
    free(rollup->spans.items);
    free(rollup->points.items);
}

static name_id intern(struct rollup *rollup, const char *bytes, size_t size)
{
    if (!rollup->texts)
        rollup->texts = names_new();
    return names_intern(rollup->texts, bytes, size);
}

void rollup_add_span(struct rollup *rollup, const char *job, struct rollup_span span)
{
    span.job = intern(rollup, job, strlen(job));
    ARRAY_EACH (known, &rollup->spans)
        if (known->job == span.job) {
            known->from_ns = MIN(known->from_ns, span.from_ns);
            known->until_ns = MAX(known->until_ns, span.until_ns);
            return;
        }
    *ARRAY_PUSH(&rollup->spans) = span;
}

static void add_value(struct rollup *rollup, const struct buffer *job_set, unsigned value,
                      const struct block *block)
{
    AUTO(buffer_release) struct buffer set = { 0 };
    AUTO(map_release) struct map latest_of_set = { 0 }; /* a point's index + 1 */
    AUTO(free) struct {
        const struct block_entry *entry;
        name_id set;
    } *of_thread = xcalloc(block->threads.count + 1, sizeof(*of_thread));
    ARRAY_EACH (entry, &block->entries) {
        __auto_type thread = &of_thread[entry->thread];
        if (!block_same_labels(block, entry, thread->entry)) {
            series_labels_of(job_set, block, entry, &set);
            thread->set = intern(rollup, set.data, set.size);
            thread->entry = entry;
        }
        struct rollup_point point = { thread->set, entry->time_ns / NS_PER_SECOND,
                                      series_value(entry, value) };
        uint64_t latest = map_number(&latest_of_set, point.set);
        if (latest && rollup->points.items[latest - 1].second == point.second) {
            rollup->points.items[latest - 1].weight += point.weight;
        } else if (point.weight) {
            *ARRAY_PUSH(&rollup->points) = point;
            map_set_number(&latest_of_set, point.set, rollup->points.count);
        }
    }
}

void rollup_add_block(struct rollup *rollup, const struct series_job *job,
                      const struct block *block)
{
    for (unsigned value = 0; value < job->value_count; value++)
        add_value(rollup, &job->sets[value], value, block);
}

void rollup_add_part(struct rollup *rollup, const struct rollup *part, struct window window)
{
    if (!part->texts)
        return;
    ARRAY_EACH (span, &part->spans)
        rollup_add_span(rollup, names_text(part->texts, span->job), *span);
    AUTO(free) name_id *sets = xcalloc(names_count(part->texts), sizeof(*sets));
    ARRAY_EACH (point, &part->points) {
        if (!rollup_point_is_in(point, window))
            continue;
        if (!sets[point->set])
            sets[point->set] = intern(rollup, names_text(part->texts, point->set),
                                      names_length(part->texts, point->set));
        *ARRAY_PUSH(&rollup->points) =
            (struct rollup_point){ sets[point->set], point->second, point->weight };
    }
}

/* The bytes never leave the server's memory, so they have no version and are trusted. */
void rollup_remember(const struct buffer *key, const struct rollup *rollup)
{
    AUTO(buffer_release) struct buffer plain = { 0 }, packed = { 0 };
    packed_names_add(&plain, rollup->texts);
    buffer_add_varint(&plain, rollup->spans.count);
    buffer_add(&plain, rollup->spans.items, rollup->spans.count * sizeof(struct rollup_span));
    uint32_t second = 0;
    ARRAY_EACH (point, &rollup->points) {
        buffer_add_varint(&plain, point->set);
        buffer_add_varint(&plain, (uint32_t)(point->second - second));
        buffer_add_varint(&plain, point->weight);
        second = point->second;
    }
    size_t room = ZSTD_compressBound(plain.size);
    packed.size = ZSTD_compress(buffer_reserve(&packed, room), room, plain.data, plain.size, 1);
    if (!ZSTD_isError(packed.size))
        shared_cache_put(key, &packed);
}

bool rollup_recall(const struct buffer *key, struct rollup *rollup)
{
    AUTO(buffer_release) struct buffer packed = { 0 };
    if (!shared_cache_get(key, &packed))
        return false;
    size_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
    AUTO(free) char *plain = xmalloc(size);
    if (ZSTD_decompress(plain, size, packed.data, packed.size) != size)
        return false;
    struct cursor bytes = cursor_over(plain, size);
    rollup->texts = names_new();
    free(packed_names_take(&bytes, rollup->texts));
    for (uint64_t left = cursor_varint(&bytes); left; left--)
        cursor_copy(&bytes, ARRAY_PUSH(&rollup->spans), sizeof(struct rollup_span));
    for (uint32_t second = 0; cursor_left(&bytes);) {
        struct rollup_point *point = ARRAY_PUSH(&rollup->points);
        point->set = cursor_varint(&bytes);
        point->second = second += cursor_varint(&bytes);
        point->weight = cursor_varint(&bytes);
    }
    return true;
}
