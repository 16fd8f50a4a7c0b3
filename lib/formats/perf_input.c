/* The text of `perf script`: a header line for each sample, then its frames, innermost first. */
#include "base/text.h"
#include "formats/perf_line.h"
#include "formats/reader.h"
#include "formats/symbol.h"
#include "profile/frame.h"
#include "profile/spelling.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_KNOWN_LINES = 1 << 20,
    MAX_NAMED_EVENTS = 8,
};

struct perf {
    struct reader *reader;
    const struct input_options *options;

    /* The sample being read. */
    bool open, wanted, java;
    name_id root;
    double weight;
    uint64_t time_ns;
    struct buffer rest; /* of its header */

    /* Most lines come again and again, so each is parsed once: this maps the 64-bit hash of a line
     * to its frame. Two of MAX_KNOWN_LINES lines share a hash once in 30 million inputs. */
    struct map known_lines;
    struct buffer name; /* scratch */

    char *event; /* that is counted */
    bool mixed_modifiers;
    ARRAY(char *) other_events;
    uint64_t other_samples;
};

static bool contains(struct field field, const char *text)
{
    return memmem(field.text, field.length, text, strlen(text)) != NULL;
}

static struct field base_name(struct field path)
{
    const char *slash = memrchr(path.text, '/', path.length);
    return slash ? (struct field){ slash + 1, path.text + path.length - slash - 1 } : path;
}

static bool is_kernel(struct field module)
{
    static const char *const user_areas[] = { "[unknown]", "[heap]", "[stack", "[anon", "[JIT" };
    for (size_t i = 0; i < COUNT_OF(user_areas); i++)
        if (field_starts_with(module, user_areas[i]))
            return false;
    struct field file = base_name(module);
    return field_starts_with(module, "[") || field_starts_with(file, "vmlinux") ||
           field_ends_with(file, ".ko") || contains(file, ".ko.");
}

static bool is_jit(struct field module)
{
    struct field file = base_name(module);
    return (field_starts_with(file, "perf-") && field_ends_with(file, ".map")) ||
           field_starts_with(file, "jitted-") || field_starts_with(module, "[JIT]");
}

static const char *mark_of(const struct perf *perf, struct field module)
{
    if (perf->options->mark_kernel && is_kernel(module))
        return FRAME_KERNEL_MARK;
    return perf->options->mark_jit && is_jit(module) ? FRAME_SCRIPT_MARK : "";
}

static void push_name(struct perf *perf, const char *mark)
{
    buffer_add_text(&perf->name, mark);
    reader_push_text(perf->reader, perf->name.data, perf->name.size);
    perf->name.size = 0;
}

static void push_unnamed(struct perf *perf, const struct perf_frame *frame)
{
    struct field file = base_name(frame->module);
    if (!file.length || field_is(file, FRAME_UNKNOWN))
        file = (struct field){ "unknown", strlen("unknown") };
    buffer_printf(&perf->name, "[%.*s", (int)file.length, file.text);
    if (perf->options->addresses)
        buffer_printf(&perf->name, " <%.*s>", (int)frame->address.length, frame->address.text);
    buffer_add_char(&perf->name, ']');
    push_name(perf, mark_of(perf, frame->module));
}

static void push_frame(struct perf *perf, const struct perf_frame *frame)
{
    struct field symbol = frame->symbol;
    if (!symbol.length || field_is(symbol, FRAME_UNKNOWN)) {
        push_unnamed(perf, frame);
        return;
    }
    size_t first = perf->reader->stack.count;
    for (const char *mark = mark_of(perf, frame->module);; mark = FRAME_INLINED_MARK) {
        size_t whole = symbol_before_inlined(symbol.text, symbol.length);
        size_t length = symbol_without_arguments(symbol.text, whole);
        /* A JVM spells a class Lpackage/Class; */
        bool is_class = perf->java && *symbol.text == 'L' && memchr(symbol.text, '/', length);
        buffer_add(&perf->name, symbol.text + is_class, length - is_class);
        push_name(perf, mark);
        if (whole == symbol.length)
            break;
        symbol = (struct field){ symbol.text + whole + 2, symbol.length - whole - 2 };
    }
    reader_reverse_from(perf->reader, first);
}

static void end_sample(struct perf *perf)
{
    struct reader *reader = perf->reader;
    if (perf->open && perf->wanted) {
        struct perf_frame frame;
        if (!reader->stack.count &&
            perf_parse_last_frame((struct field){ buffer_text(&perf->rest), perf->rest.size },
                                  &frame))
            push_frame(perf, &frame);
        if (perf->root)
            reader_push(reader, perf->root);
        reader_add_sample(reader, perf->weight, perf->time_ns);
    }
    reader->stack.count = 0;
    perf->open = false;
}

/* The length of cycles:ppp or cpu/cycles/u without the modifiers. */
static size_t without_modifiers(struct field event)
{
    size_t at = event.length;
    while (at && strchr("ukhIGHpPSDWeb", event.text[at - 1]))
        at--;
    if (at && event.text[at - 1] == ':')
        return at - 1;
    return at && event.text[at - 1] == '/' ? at : event.length;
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
    const char *asked = perf->options->event;
    if (perf->event && field_is(event, perf->event))
        return true;
    struct field bare = { event.text, without_modifiers(event) };
    bool wanted = !perf->event;
    if (asked) {
        wanted = field_is(event, asked) || field_is(bare, asked);
    } else if (perf->event) {
        struct field first = { perf->event, strlen(perf->event) };
        wanted =
            without_modifiers(first) == bare.length && !memcmp(first.text, bare.text, bare.length);
    }
    if (!wanted)
        remember_other_event(perf, event);
    else if (perf->event)
        perf->mixed_modifiers = true;
    else
        perf->event = xstrndup(event.text, event.length);
    return wanted;
}

static name_id root_frame(struct perf *perf, const struct perf_header *header)
{
    struct buffer *name = &perf->name;
    for (size_t i = 0; i < header->comm.length; i++)
        buffer_add_char(name, header->comm.text[i] == ' ' ? '_' : header->comm.text[i]);
    /* A lone id is the thread's. */
    struct field pid = header->pid.length ? header->pid : (struct field){ "?", 1 };
    if (perf->options->pid || perf->options->tid) {
        buffer_add_char(name, '-');
        buffer_add(name, pid.text, pid.length);
    }
    if (perf->options->tid) {
        buffer_add_char(name, '/');
        buffer_add(name, header->tid.text, header->tid.length);
    }
    name_id root = name->size ? reader_frame(perf->reader, name->data, name->size) : 0;
    name->size = 0;
    return root;
}

static void start_sample(struct perf *perf, const struct perf_header *header)
{
    end_sample(perf);
    /* What --show-task-events and its like print. */
    if (field_starts_with(header->event, "PERF_RECORD_") ||
        field_starts_with(header->rest, "PERF_RECORD_"))
        return;
    perf->open = true;
    perf->wanted = is_wanted(perf, header->event);
    perf->java = field_starts_with(header->comm, "java");
    perf->root = root_frame(perf, header);
    perf->weight = header->period ? header->period : 1;
    perf->time_ns = header->time_ns;
    perf->rest.size = 0;
    buffer_add(&perf->rest, header->rest.text, header->rest.length);
}

/* -F +srcline prints "  file.c:12" below a frame, or "  module[address]" if it knows no line. */
static bool read_source_line(struct perf *perf, struct line line)
{
    struct reader *reader = perf->reader;
    struct field place = { skip_blanks(line.text), line_unindented(line).length };
    if (!text_starts_with(line.text, "  ") || place.text != line.text + 2)
        return false;
    if (!perf->options->source_lines || !reader->stack.count || field_ends_with(place, "]"))
        return true;
    name_id frame = reader->stack.items[--reader->stack.count];
    const char *name = names_text(reader->profile->names, frame);
    size_t length = strlen(name);
    length -= spelling_of(name, length).mark ? strlen(FRAME_KERNEL_MARK) : 0;
    buffer_printf(&perf->name, "%.*s:%s", (int)length, name, place.text);
    push_name(perf, name + length);
    return true;
}

static bool read_frame(struct perf *perf, struct line line, uint64_t hash)
{
    struct perf_frame frame;
    if (!perf_parse_frame((struct field){ line.text, line.length }, &frame) ||
        (!frame.module.length && line.text[0] != '\t' && line.text[0] != ' '))
        return false;
    struct reader *reader = perf->reader;
    size_t depth = reader->stack.count;
    push_frame(perf, &frame);
    if (perf->known_lines.count == MAX_KNOWN_LINES)
        map_release(&perf->known_lines);
    if (reader->stack.count == depth + 1)
        map_set_number(&perf->known_lines, hash, reader->stack.items[depth]);
    return true;
}

static void read_line(struct perf *perf, struct line line)
{
    uint64_t hash = 0;
    if (perf->open) {
        hash = XXH3_64bits(line.text, line.length) + perf->java;
        name_id known = map_number(&perf->known_lines, hash);
        if (known) {
            reader_push(perf->reader, known);
            return;
        }
        if (line.text[0] == '\t' && read_frame(perf, line, hash))
            return;
    }
    struct perf_header header;
    if (line_is_comment(line))
        return;
    if (perf_parse_header(line, &header))
        start_sample(perf, &header);
    else if (!perf->open || !(read_frame(perf, line, hash) || read_source_line(perf, line)))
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
                         perf->options->event, buffer_text(&others));
    if (perf->other_samples && !perf->options->event)
        profile_notef(reader->profile,
                      "%s: counted the event %s, and left out %" PRIu64
                      " samples of %s; choose with --event-filter.",
                      reader->path, perf->event, perf->other_samples, buffer_text(&others));
    if (perf->mixed_modifiers)
        profile_notef(reader->profile,
                      "%s: added up %s and the same event with other modifiers; choose one with "
                      "--event-filter.",
                      reader->path, perf->event);
    return NULL;
}

static struct error *read_perf(struct reader *reader)
{
    struct perf perf = { .reader = reader, .options = reader->options };
    for (struct line line; reader_line(reader, &line);) {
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
    map_release(&perf.known_lines);
    buffer_release(&perf.name);
    buffer_release(&perf.rest);
    return err;
}

/* A header with an id and a time, or any header with a frame below it. */
static bool recognize(const struct head *head)
{
    for (size_t i = 0; i < head->lines.count; i++) {
        const struct line *line = &head->lines.items[i];
        struct perf_header header;
        struct perf_frame frame;
        if (!perf_parse_header(*line, &header))
            continue;
        if (header.tid.length && header.time_ns != READER_NO_TIME)
            return true;
        if (i + 1 < head->lines.count &&
            perf_parse_frame((struct field){ line[1].text, line[1].length }, &frame) &&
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
