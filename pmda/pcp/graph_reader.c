#include "pcp/graph_reader.h"

#include "base/text.h"

enum {
    MOST_MS = 2000
};

struct reading {
    const struct store *store;
    struct graph_part part;
    struct buffer text;
    struct error *failure;
};

static void reading_free(struct reading *reading)
{
    buffer_release(&reading->text);
    error_free(reading->failure);
    free(reading);
}
DEFINE_AUTO(reading_free, struct reading *)

static void read_part(void *data)
{
    struct reading *reading = data;
    const struct graph_part *part = &reading->part;
    AUTO(close) int fd = -1;
    reading->failure =
        store_open(reading->store, part->job, part->file, &fd)
            ?: file_part_read(fd, part->encoding, part->offset, part->length, &reading->text);
}

static bool is_same_part(const struct graph_part *a, const struct graph_part *b)
{
    return text_equal(a->job, b->job) && a->file == b->file && a->offset == b->offset &&
           a->length == b->length;
}

static struct error *too_slow(const struct store *store)
{
    return error_new(ERROR_BUSY,
                     "the store %s does not answer: try again, or check its file system",
                     store->directory);
}

struct error *graph_reader_read(struct graph_reader *reader, const struct store *store,
                                const struct graph_part *part, struct buffer *text)
{
    if (reader->late && !task_is_done(reader->late, NULL))
        return too_slow(store);
    AUTO(reading_free) struct reading *reading = task_end(take(&reader->late));
    if (!reading || !is_same_part(&reading->part, part)) {
        struct reading *next = xmalloc(sizeof(*next));
        *next = (struct reading){ store, .part = *part };
        reader->late = task_start(read_part, next);
        if (!task_await(reader->late, MOST_MS))
            return too_slow(store);
        reading_free_at_scope_end(&reading);
        reading = task_end(take(&reader->late));
    }
    *text = reading->text;
    reading->text = (struct buffer){ 0 };
    return take(&reading->failure);
}

void graph_reader_release(struct graph_reader *reader)
{
    AUTO(reading_free) struct reading *reading = task_end(take(&reader->late));
}
