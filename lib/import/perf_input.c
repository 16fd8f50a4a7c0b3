/* The text of `perf script`: a header line for each sample, then its frames, innermost first. */
#include "analysis/describe.h"
#include "import/perf_frames.h"

#include <inttypes.h>

enum {
    MAX_NAMED_EVENTS = 8,
};

struct perf {
    struct reader *reader;
    struct perf_frames frames;

    /* The sample being read. */
    bool open, wanted;
    uint64_t bare_line; /* of a header that is only a name and a number, as any text may be */
    name_id root;
    double weight;
    uint64_t time_ns;
    struct buffer rest; /* of its header */

    char *event; /* that is counted */
    bool mixed_modifiers, has_periods;
    bool has_call_chains;
    ARRAY(char *) other_events;
    uint64_t other_samples;
};

static void end_sample(struct perf *perf)
{
    struct reader *reader = perf->reader;
    perf->has_call_chains |= reader->stack.count > 0;
    if (perf->open && perf->bare_line && !reader->stack.count) {
        reader_reject_lines(reader, perf->bare_line, 1);
    } else if (perf->open && perf->wanted) {
        struct perf_frame frame;
        if (!reader->stack.count &&
            perf_parse_last_frame((struct field){ buffer_text(&perf->rest), perf->rest.size },
                                  &frame))
            perf_frames_push(&perf->frames, &frame);
        if (perf->root)
            reader_push(reader, perf->root);
        reader_add_sample(reader, perf->weight, perf->time_ns);
    }
    reader->stack.count = 0;
    perf->open = false;
}

/* cycles:ppp, cpu/cycles/u and cpu_atom/cycles:P/ are all cycles. */
static struct field bare_event(struct field event)
{
    size_t at = event.length;
    while (at && strchr("ukhIGHpPSDWeb", event.text[at - 1]))
        at--;
    if (at && event.text[at - 1] == ':')
        return (struct field){ event.text, at - 1 };
    if (!at || event.text[at - 1] != '/')
        return event;
    const char *slash = memchr(event.text, '/', at - 1);
    bool of_cores = field_starts_with(event, "cpu") || field_starts_with(event, "armv");
    if (!slash || !of_cores)
        return (struct field){ event.text, at };
    struct field name = field_between(slash + 1, event.text + at - 1);
    const char *colon = memchr(name.text, ':', name.length);
    return colon ? field_between(name.text, colon) : name;
}

/* Without the name of the kind of core that counted it. */
static struct field without_core(struct field event)
{
    const char *slash = memchr(event.text, '/', event.length);
    return slash ? field_between(slash, field_end(event)) : event;
}

static void remember_other_event(struct perf *perf, struct field event)
{
    perf->other_samples++;
    ARRAY_EACH (known, &perf->other_events)
        if (field_is(event, *known))
            return;
    if (perf->other_events.count < MAX_NAMED_EVENTS)
        *ARRAY_PUSH(&perf->other_events) = xstrndup(event.text, event.length);
}

/* Weights of different events cannot be added. cycles:u and cycles:k are one event, unless the
 * user names one of them. */
static bool is_wanted(struct perf *perf, struct field event)
{
    const char *asked = perf->reader->options->event;
    if (perf->event && field_is(event, perf->event))
        return true;
    struct field bare = bare_event(event);
    bool wanted = !perf->event || field_equal(bare_event(field_of(perf->event)), bare);
    if (asked)
        wanted = field_is(event, asked) || field_is(bare, asked) ||
                 (field_ends_with(field_of(asked), "/") && field_starts_with(event, asked));
    if (!wanted)
        remember_other_event(perf, event);
    else if (perf->event)
        perf->mixed_modifiers |=
            !field_equal(without_core(event), without_core(field_of(perf->event)));
    else
        perf->event = xstrndup(event.text, event.length);
    return wanted;
}

static void start_sample(struct perf *perf, const struct perf_header *header)
{
    end_sample(perf);
    /* What --show-task-events and its like print. */
    if (field_starts_with(header->event, "PERF_RECORD_") ||
        field_starts_with(header->rest, "PERF_RECORD_"))
        return;
    perf->open = true;
    bool bare = !header->event.length && header->time_ns == READER_NO_TIME;
    perf->bare_line = bare ? perf->reader->source.line_number : 0;
    perf->wanted = !header->event.length || is_wanted(perf, header->event);
    perf->frames.java = field_starts_with(header->comm, "java");
    perf->root = reader_process_frame(perf->reader, header->comm, header->pid, header->tid);
    perf->weight = header->period ? header->period : 1;
    perf->has_periods |= perf->wanted && header->period > 1;
    perf->time_ns = header->time_ns;
    perf->rest.size = 0;
    buffer_add(&perf->rest, header->rest.text, header->rest.length);
}

/* perf ends a frame with its module, unless it was told to print none. */
static bool is_cut(const struct perf *perf, struct field line)
{
    struct perf_header header;
    struct perf_frame frame;
    if (perf_parse_header(line, &header) &&
        !(perf->open && line.text[0] == '\t' && perf->has_call_chains))
        return perf->has_call_chains ||
               (perf->frames.has_modules && !perf_parse_last_frame(header.rest, &frame));
    if (!perf_parse_frame(line, &frame))
        return !field_starts_with(line, "  ") || !field_find(line, ":");
    return perf->frames.has_modules && !frame.module.length;
}

/* In a file without call chains, each line is a sample, however it is indented. */
static bool is_indented_header(const struct perf *perf, struct field line,
                               struct perf_header *header)
{
    return !perf->reader->stack.count && (!perf->has_call_chains || perf->rest.size) &&
           perf_parse_header(line, header) && header->time_ns != READER_NO_TIME;
}

static void read_line(struct perf *perf, struct field line)
{
    struct perf_frames *frames = &perf->frames;
    struct perf_header header;
    if (line_is_comment(line))
        return;
    /* Without perf's tab a header is tried first, as "dd 12 3.4: cycles:" could be a frame. */
    if (reader_may_be_cut(perf->reader)) {
        /* A sample without a call chain is whole, whatever follows it. */
        if (!perf->has_call_chains && !perf->reader->stack.count && perf->rest.size)
            end_sample(perf);
        if (is_cut(perf, line)) {
            reader_drop_cut_stack(perf->reader);
            perf->open = false;
            return;
        }
    }
    if (perf->open && line.text[0] == '\t' && !is_indented_header(perf, line, &header))
        perf_frames_read_several(frames, line);
    else if (perf_parse_header(line, &header))
        start_sample(perf, &header);
    else if (!perf->open ||
             !(perf_frames_read(frames, line) || perf_frames_read_place(frames, line)))
        reader_reject(perf->reader);
}

static struct error *report_events(const struct perf *perf)
{
    AUTO(buffer_release) struct buffer others = { 0 };
    ARRAY_EACH (event, &perf->other_events)
        buffer_printf(&others, "%s%s", others.size ? ", " : "", *event);
    struct reader *reader = perf->reader;
    if (!perf->event && perf->other_samples)
        return error_new(ERROR_USAGE, "no samples of the event %s, only of: %s",
                         perf->reader->options->event, buffer_text(&others));
    if (perf->other_samples && !perf->reader->options->event)
        profile_notef(reader->profile,
                      "%s: counted the event %s, and left out %" PRIu64
                      " samples of %s; choose with --event-filter.",
                      reader->path, perf->event, perf->other_samples, buffer_text(&others));
    if (perf->mixed_modifiers)
        profile_notef(reader->profile,
                      "%s: added up %s and the same event with other modifiers; choose one with "
                      "--event-filter.",
                      reader->path, perf->event);
    if (!perf->event)
        return NULL;
    struct field bare = bare_event(field_of(perf->event));
    AUTO(free) char *measure = xstrndup(bare.text, bare.length);
    return reader_set_measure(reader, describe_is_cpu_time(measure) && !perf->has_periods
                                          ? MEASURE_CPU_SAMPLES
                                          : measure);
}

static struct error *read_perf(struct reader *reader)
{
    struct perf perf = { .reader = reader, .frames.reader = reader };
    for (struct field line; reader_line(reader, &line);) {
        if (line.length)
            read_line(&perf, line);
        else
            end_sample(&perf);
    }
    end_sample(&perf);
    struct error *err = report_events(&perf);
    ARRAY_EACH (event, &perf.other_events)
        free(*event);
    free(perf.other_events.items);
    free(perf.event);
    perf_frames_release(&perf.frames);
    buffer_release(&perf.rest);
    return err;
}

/* A header with an id and a time, or any header with a frame below it. */
static bool recognize(const struct head *head)
{
    for (size_t i = 0; i < head->lines.count; i++) {
        const struct field *line = &head->lines.items[i];
        struct perf_header header;
        struct perf_frame frame;
        if (!perf_parse_header(*line, &header))
            continue;
        if (header.tid.length && header.time_ns != READER_NO_TIME)
            return true;
        if (i + 1 < head->lines.count && perf_parse_frame(line[1], &frame) &&
            (frame.module.length || line[1].text[0] == '\t'))
            return true;
    }
    return false;
}

const struct input_format perf_input = {
    .name = "perf",
    .description = "perf script output",
    .recognize = recognize,
    .read = read_perf,
};
