/* The text of java -agentlib:hprof=cpu=samples: numbered traces, then a table that counts them.
 *
 *   THREAD START (obj=50000170, id = 200001, name="main", group="main")
 *   TRACE 300187: (thread=200001)
 *           java.util.zip.ZipFile.getNextEntry(ZipFile.java:Unknown line)
 *   CPU SAMPLES BEGIN (total = 462) Wed Oct  4 13:33:07 2006
 *   rank   self  accum   count trace method
 *      1 49.57% 49.57%     229 300187 java.util.zip.ZipFile.getNextEntry
 *   CPU SAMPLES END
 */
#include "import/java.h"

#include <inttypes.h>

struct hprof {
    struct reader *reader;
    struct map threads;    /* id to name */
    struct map traces;     /* id to the index in `frames` + 1 */
    ARRAY(name_id) frames; /* of each trace: its thread or 0, its frames, and 0 */
    bool in_trace, in_table, has_times;
    uint64_t claimed, listed; /* samples */
};

static uint64_t number_after(struct field line, const char *label)
{
    uint64_t number = 0;
    const char *found = field_find(line, label);
    if (found)
        skip_number(skip_blanks(found + strlen(label)), &number);
    return number;
}

static void read_thread(struct hprof *hprof, struct field line)
{
    const char *name = field_find(line, "name=\""), *end = field_find(line, "\", group=");
    if (name && end)
        map_set_number(&hprof->threads, number_after(line, "id ="),
                       reader_frame(hprof->reader, field_between(name + strlen("name=\""), end)));
}

static void start_trace(struct hprof *hprof, struct field line)
{
    map_set_number(&hprof->traces, number_after(line, "TRACE"), hprof->frames.count + 1);
    *ARRAY_PUSH(&hprof->frames) = map_number(&hprof->threads, number_after(line, "thread="));
    *ARRAY_PUSH(&hprof->frames) = 0;
    hprof->in_trace = true;
}

static void read_row(struct hprof *hprof, struct field line)
{
    struct reader *reader = hprof->reader;
    struct field words[5] = { field_word_at(line.text) };
    for (size_t i = 1; i < COUNT_OF(words); i++)
        words[i] = field_word_at(field_end(words[i - 1]));
    uint64_t count, id, start = 0;
    if (field_to_number(words[3], &count) && field_to_number(words[4], &id))
        start = map_number(&hprof->traces, id);
    if (!start || !hprof->frames.items) {
        if (line.length && !field_is(words[0], "rank"))
            reader_reject(reader);
        return;
    }
    const name_id *trace = &hprof->frames.items[start - 1];
    for (const name_id *frame = trace + 1; *frame; frame++)
        reader_push(reader, *frame);
    if (*trace && !reader->options->omit_thread_names)
        reader_push(reader, *trace);
    reader_add(reader, count);
    hprof->listed += count;
}

/* What else it holds is a licence, an explanation and reports on the heap. */
static void read_line(struct hprof *hprof, struct field line)
{
    if (field_starts_with(line, "TRACE ") && field_find(line, ":") && number_after(line, "TRACE")) {
        start_trace(hprof, line);
    } else if (field_starts_with(line, "THREAD START (")) {
        read_thread(hprof, line);
    } else if (field_starts_with(line, "CPU SAMPLES BEGIN")) {
        hprof->claimed += number_after(line, "total =");
        hprof->in_table = true;
    } else if (field_starts_with(line, "CPU SAMPLES END")) {
        hprof->in_table = hprof->in_trace = false;
    } else if (hprof->in_table) {
        read_row(hprof, line);
    } else if (hprof->in_trace && field_ends_with(line, ")") &&
               !field_starts_with(line, "THREAD ")) {
        hprof->frames.items[hprof->frames.count - 1] = java_frame(hprof->reader, line);
        *ARRAY_PUSH(&hprof->frames) = 0;
    } else if (line.length) {
        hprof->has_times |= field_starts_with(line, "CPU TIME (ms) BEGIN");
        hprof->in_trace = false;
    }
}

static struct error *read_hprof(struct reader *reader)
{
    struct hprof hprof = { .reader = reader };
    for (struct field line; reader_line(reader, &line);)
        read_line(&hprof, field_after(line, 0));
    map_release(&hprof.threads);
    map_release(&hprof.traces);
    free(hprof.frames.items);
    if (!reader->stack_count && !reader->source.failure)
        return error_new(ERROR_MALFORMED,
                         "no stacks: this hprof output has %s; record with "
                         "-agentlib:hprof=cpu=samples,depth=100",
                         hprof.has_times ? "counts of calls, and no samples" : "no CPU samples");
    if (hprof.claimed > hprof.listed)
        profile_notef(reader->profile,
                      "%s: hprof lists only %" PRIu64 " of its %" PRIu64
                      " samples; record with cutoff=0 for all.",
                      reader->path, hprof.listed, hprof.claimed);
    return NULL;
}

const struct input_format hprof_input = {
    .name = "hprof",
    .description = "hprof output",
    .signature = "^JAVA PROFILE 1\\.0\\.1, |^TRACE [0-9]+:|^CPU SAMPLES BEGIN",
    .measure = MEASURE_CPU_SAMPLES,
    .read = read_hprof,
};
