/* bpftrace's maps that are keyed by stacks, and perhaps by more:
 *
 *   @name[comm,
 *       leaf+18
 *       caller+77
 *   ,
 *       a second stack
 *   , 1234]: 5
 */
#include "import/perf_line.h"
#include "import/reader.h"

#include <inttypes.h>

/* An entry on one line: one with empty stacks, or of a map that has none. */
struct flat_entry {
    char *keys;
    double count;
};

struct bpftrace {
    struct reader *reader;
    char *map;     /* of the latest entry */
    char *counted; /* the first that has stacks, or the one that the user named */
    uint64_t left_out;
    ARRAY(struct flat_entry) undecided; /* of `map`, before any map is known to have stacks */

    bool open;
    uint64_t first_line;
    ARRAY(name_id) keys;
    size_t latest_stack; /* where it starts among the frames */
};

static void add_keys(struct bpftrace *trace, struct field keys)
{
    for (const char *at = keys.text; at < field_end(keys);) {
        const char *comma = memchr(at, ',', field_end(keys) - at);
        struct field key = field_after(field_between(at, comma ? comma : field_end(keys)), 0);
        if (key.length && trace->keys.count <= INPUT_MAX_DEPTH)
            *ARRAY_PUSH(&trace->keys) = reader_frame(trace->reader, key);
        at = comma ? comma + 1 : field_end(keys);
    }
}

/* @[kstack, ustack] is in the order of a single stack, and @[ustack, kstack] is not. */
static void put_kernel_innermost(struct bpftrace *trace)
{
    static const char *const entry_points[] = {
        "entry_SYS", "asm_", "el0", "ret_from_", "system_call", "page_fault+", NULL,
    };
    struct reader *reader = trace->reader;
    size_t first = trace->latest_stack, count = reader->stack.count;
    if (!first || first == count)
        return;
    const char *outermost = names_text(reader->profile->names, reader->stack.items[count - 1]);
    if (!field_starts_with_any(field_of(outermost), entry_points))
        return;
    reader_reverse_from(reader, 0);
    reader_reverse_from(reader, count - first);
    reader->stack.count = count - first;
    reader_reverse_from(reader, 0);
    reader->stack.count = count;
}

static void add_entry(struct bpftrace *trace, double count)
{
    struct reader *reader = trace->reader;
    if (trace->counted && trace->map && strcmp(trace->map, trace->counted) == 0) {
        put_kernel_innermost(trace);
        while (trace->keys.count)
            reader_push(reader, trace->keys.items[--trace->keys.count]);
        reader_add(reader, count);
    } else {
        trace->left_out++;
    }
    reader->stack.count = trace->keys.count = trace->latest_stack = 0;
    trace->open = false;
}

static void settle_undecided(struct bpftrace *trace)
{
    ARRAY_EACH (entry, &trace->undecided) {
        add_keys(trace, field_of(entry->keys));
        add_entry(trace, entry->count);
        free(entry->keys);
    }
    trace->undecided.count = 0;
}

/* Removes a final "]: COUNT". */
static bool take_count(struct field *line, double *count)
{
    struct field word = field_last_word(*line), rest = field_between(line->text, word.text);
    if (!field_ends_with(rest, "]:") || !reader_parse_count(word, count))
        return false;
    *line = field_between(rest.text, field_end(rest) - 2);
    return true;
}

static void abandon(struct bpftrace *trace, uint64_t last_line)
{
    if (trace->open)
        reader_reject_lines(trace->reader, trace->first_line, last_line + 1 - trace->first_line);
    trace->reader->stack.count = trace->keys.count = trace->latest_stack = 0;
    trace->open = false;
}

static void start_entry(struct bpftrace *trace, struct field line, const char *bracket)
{
    abandon(trace, trace->reader->source.line_number - 1);
    struct field map = field_between(line.text, bracket);
    if (!trace->map || !field_is(map, trace->map)) {
        settle_undecided(trace);
        free(trace->map);
        trace->map = xstrndup(map.text, map.length);
    }
    struct field keys = field_between(bracket + 1, field_end(line));
    double count;
    if (take_count(&keys, &count)) {
        *ARRAY_PUSH(&trace->undecided) =
            (struct flat_entry){ xstrndup(keys.text, keys.length), count };
        if (trace->counted)
            settle_undecided(trace);
    } else if (keys.length && !field_ends_with(keys, ",")) {
        reader_reject(trace->reader);
    } else {
        if (!trace->counted)
            trace->counted = xstrdup(trace->map);
        settle_undecided(trace);
        add_keys(trace, keys);
        trace->open = true;
        trace->first_line = trace->reader->source.line_number;
    }
}

/* ustack(perf) prints "55000000164a spin+12 (/opt/app)", whose address differs between processes.
 */
static struct field function_of(struct field line)
{
    struct perf_frame frame;
    struct field word = field_word_at(line.text);
    if (word.length == line.length || strcspn(word.text, "0123456789") >= word.length ||
        !perf_parse_frame(line, &frame))
        return line;
    return field_between(frame.symbol.text,
                         field_end(frame.offset.length ? frame.offset : frame.symbol));
}

static void read_line(struct bpftrace *trace, struct field line)
{
    struct reader *reader = trace->reader;
    if (field_starts_with(line, "^C"))
        line = field_after(line, 2);
    const char *bracket = line.text[0] == '@' ? strchr(line.text, '[') : NULL;
    double count;
    if (bracket) {
        start_entry(trace, line, bracket);
    } else if (!trace->open) {
        if (line.length && !field_starts_with(line, "Attach") && !line_is_comment(line))
            reader_reject(reader);
    } else if (take_count(&line, &count)) {
        add_keys(trace, line);
        add_entry(trace, count);
    } else if (line.text[0] == ',') {
        add_keys(trace, line);
        trace->latest_stack = reader->stack.count;
    } else if (line.text[0] == ']') {
        abandon(trace, reader->source.line_number); /* its value is a histogram, or text */
    } else if (line.length) {
        reader_push_text(reader, function_of(line));
    }
}

static struct error *read_bpftrace(struct reader *reader)
{
    struct bpftrace trace = { .reader = reader };
    string_replace(&trace.counted, reader->options->event);
    for (struct field line; reader_line(reader, &line);)
        read_line(&trace, field_after(line, 0));
    abandon(&trace, reader->source.line_number);
    settle_undecided(&trace);
    if (trace.counted && trace.left_out && !reader->options->event)
        profile_notef(reader->profile,
                      "%s: counted the map %s, and left out %" PRIu64
                      " entries of others; choose with --event-filter.",
                      reader->path, trace.counted, trace.left_out);
    free(trace.map);
    free(trace.counted);
    free(trace.undecided.items);
    free(trace.keys.items);
    return NULL;
}

static bool recognize(const struct head *head)
{
    ARRAY_EACH (line, &head->lines) {
        const char *text = skip_blanks(line->text);
        if (*text == '@' && text[strcspn(text, "[;/. ")] == '[')
            return true;
    }
    return false;
}

const struct input_format bpftrace_input = {
    .name = "bpftrace",
    .description = "bpftrace output",
    .recognize = recognize,
    .read = read_bpftrace,
};
