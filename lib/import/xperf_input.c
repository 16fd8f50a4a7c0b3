/* The text dump of `xperf -i trace.etl -symbols`. A sample's stack comes some lines later, perhaps
 * in a kernel and a user part, and is known by its time and thread:
 *
 *   SampledProfile, 36765, app.exe (1100), 1668, 0x81c3617b, 0, START, app.exe!leaf, 1, Unbatched
 *            Stack, 36765, 1668, 1, 0x81c3617b, app.exe!leaf
 *
 * Some versions put several frames on a Stack line, without numbers and addresses. */
#include "base/clock.h"
#include "import/reader.h"
#include "import/symbol.h"

enum {
    /* How many samples may pass before one's stack. */
    PENDING_SAMPLES = 1 << 16
};

struct sample {
    uint64_t key, time_us;
    double count;
    name_id process, leaf;
    struct buffer labels;
    ARRAY(name_id) frames;
    bool in_kernel; /* at its latest frame */
    bool whole;     /* further stacks with its key are those of other events */
};

struct xperf {
    struct reader *reader;
    struct sample *pending; /* a ring */
    uint64_t added;
    struct map by_key;
};

/* Takes the next column. Commas within a C++ name do not end one. */
static struct field take_column(struct field *row)
{
    int depth = 0;
    size_t at = 0;
    while (at < row->length && (depth || row->text[at] != ','))
        at = symbol_step(*row, at, &depth);
    struct field column = field_between(row->text, row->text + at);
    *row = field_after(*row, at + (at < row->length));
    return column;
}

static struct field take_last_column(struct field *row)
{
    const char *comma = memrchr(row->text, ',', row->length);
    struct field column = field_after(*row, comma ? comma + 1 - row->text : 0);
    *row = field_between(row->text, comma ? comma : row->text);
    return column;
}

static uint64_t key_of(uint64_t time_us, uint64_t thread)
{
    return time_us * 0x9e3779b97f4a7c15ULL + thread;
}

static void count_sample(struct xperf *xperf, struct sample *sample)
{
    struct reader *reader = xperf->reader;
    if (map_pointer(&xperf->by_key, sample->key) == sample)
        map_remove(&xperf->by_key, sample->key);
    ARRAY_EACH (frame, &sample->frames)
        reader_push(reader, *frame);
    if (!sample->frames.count)
        reader_push(reader, sample->leaf);
    if (sample->process)
        reader_push(reader, sample->process);
    buffer_release(&reader->labels);
    reader->labels = sample->labels;
    reader_add_sample(reader, sample->count, sample->time_us * NS_PER_US);
    free(sample->frames.items);
}

static bool read_sample(struct xperf *xperf, struct field row)
{
    struct sample sample = { 0 };
    struct field time = take_column(&row), process = take_column(&row), tid = take_column(&row);
    const char *parenthesis = memrchr(process.text, '(', process.length);
    uint64_t thread;
    take_last_column(&row);
    if (!field_to_number(time, &sample.time_us) || !field_to_number(tid, &thread) || !parenthesis ||
        !reader_parse_count(take_last_column(&row), &sample.count))
        return false;
    for (int skipped = 0; skipped < 3; skipped++) /* address, CPU, the thread's first function */
        take_column(&row);
    sample.key = key_of(sample.time_us, thread);
    sample.leaf = reader_frame(xperf->reader, row);
    sample.process = reader_process_frame(
        xperf->reader, field_between(process.text, parenthesis),
        field_after(field_between(parenthesis + 1, field_end(process) - 1), 0), tid);

    buffer_add(&sample.labels, xperf->reader->labels.data, xperf->reader->labels.size);
    struct sample *slot = &xperf->pending[xperf->added % PENDING_SAMPLES];
    if (xperf->added++ >= PENDING_SAMPLES)
        count_sample(xperf, slot);
    *slot = sample;
    map_set_pointer(&xperf->by_key, sample.key, slot);
    return true;
}

static void add_frame(struct xperf *xperf, struct sample *sample, struct field name)
{
    if (sample->frames.count < INPUT_MAX_DEPTH)
        *ARRAY_PUSH(&sample->frames) = reader_frame(xperf->reader, name);
    else
        reader_refuse_depth(xperf->reader);
}

static bool read_stack(struct xperf *xperf, struct field row)
{
    uint64_t time_us, thread, number;
    if (!field_to_number(take_column(&row), &time_us) ||
        !field_to_number(take_column(&row), &thread))
        return false;
    struct sample *sample = map_pointer(&xperf->by_key, key_of(time_us, thread));
    if (!sample)
        return true; /* of a context switch, or another event */
    struct field rest = row;
    if (!field_to_number(take_column(&rest), &number)) {
        while (row.length)
            add_frame(xperf, sample, take_column(&row));
        return true;
    }
    struct field address = take_column(&rest);
    if (reader_may_be_cut(xperf->reader))
        profile_notef(
            xperf->reader->profile,
            "%s has no line break at its end: if it was cut, its last stack is not whole.",
            xperf->reader->path);
    /* The top bit is set in the kernel, on 32 and on 64 bits. */
    bool in_kernel = address.length > 2 && address.text[2] >= '8';
    sample->whole |= number == 1 && sample->frames.count && (in_kernel || !sample->in_kernel);
    sample->in_kernel = in_kernel;
    if (!sample->whole)
        add_frame(xperf, sample, rest);
    return true;
}

static struct error *read_xperf(struct reader *reader)
{
    struct xperf xperf = { reader, .pending = xcalloc(PENDING_SAMPLES, sizeof(struct sample)) };
    for (struct field row; reader_line(reader, &row);) {
        row = field_after(row, 0);
        struct field event = take_column(&row);
        if (field_starts_with(row, "TimeStamp"))
            continue; /* a heading */
        if ((field_is(event, "SampledProfile") && !read_sample(&xperf, row)) ||
            (field_is(event, "Stack") && !read_stack(&xperf, row)))
            reader_reject(reader);
    }
    uint64_t oldest = xperf.added > PENDING_SAMPLES ? xperf.added - PENDING_SAMPLES : 0;
    for (uint64_t i = oldest; i < xperf.added; i++)
        count_sample(&xperf, &xperf.pending[i % PENDING_SAMPLES]);
    free(xperf.pending);
    map_release(&xperf.by_key);
    return NULL;
}

static bool recognize(const struct head *head)
{
    ARRAY_EACH (line, &head->lines)
        if (field_is(*line, "BeginHeader") ||
            field_starts_with(field_after(*line, 0), "SampledProfile,"))
            return true;
    return false;
}

const struct input_format xperf_input = {
    .name = "xperf",
    .description = "xperf output",
    .recognize = recognize,
    .measure = MEASURE_CPU_SAMPLES,
    .read = read_xperf,
};
