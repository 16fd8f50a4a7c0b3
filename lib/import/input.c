#include "import/input.h"

#include "base/text.h"
#include "import/json_file.h"
#include "import/reader.h"
#include "import/terminal.h"
#include "lines/unpack.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

/* The first that recognises a file reads it, so those that are easily mistaken come last. */
static const struct input_format *const formats[] = {
    &pprof_input,    &perf_data_input, &speedscope_input, &cpuprofile_input, &jcmd_input,
    &perf_input,     &xperf_input,     &bpftrace_input,   &hprof_input,      &jstack_input,
    &eu_stack_input, &folded_input,    &gdb_input,        &bcc_input,        &ktap_input,
    &stap_input,     &dtrace_input,
};

enum {
    HEAD_LINES = 1000,
    QUOTED_BYTES = 60,
    EXAMINED_BYTES = 4096,
};

void input_release(struct input *input)
{
    profile_free(take(&input->profile));
    profile_free(take(&input->before));
}

static struct error *find_format(const char *name, const struct input_format **found)
{
    AUTO(buffer_release) struct buffer known = { 0 };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *found = formats[i];
        if (strcasecmp(name, formats[i]->name) == 0)
            return NULL;
        buffer_printf(&known, "%s%s", i ? ", " : "", formats[i]->name);
    }
    return error_new(ERROR_USAGE, "unknown input format '%s': use one of %s", name,
                     buffer_text(&known));
}

/* A process may have a name like a prompt, so a line of several frames stays. */
static bool is_short_prompt(struct field line)
{
    return !memchr(line.text, ';', line.length) && terminal_is_prompt(line);
}

/* A run of one control character counts once, as a log that was rotated may start with a hole. */
static bool is_binary(const struct head *head)
{
    size_t size = MIN(head->size, EXAMINED_BYTES), controls = 0;
    const uint8_t *bytes = (const uint8_t *)head->bytes;
    for (size_t i = 0; i < size; i++)
        controls += bytes[i] < ' ' && !(bytes[i] && strchr("\t\n\r\033", bytes[i])) &&
                    (!i || bytes[i] != bytes[i - 1]);
    return controls > 8 + size / 50 || (controls > size / 50 && memchr(bytes, '\0', size));
}

/* The lines are made in `copy`, which must outlive the head. */
static void find_head(const struct source *source, struct buffer *copy, struct head *head)
{
    *head = (struct head){ .bytes = source->window.data, .size = source->window.size };
    const char *end = head->bytes;
    for (size_t lines = 0; lines < HEAD_LINES && end < head->bytes + head->size;) {
        const char *next = memchr(end, source->line_break, head->bytes + head->size - end);
        lines += *end != '#' && next != end;
        end = next ? next + 1 : head->bytes + head->size;
    }
    buffer_add(copy, head->bytes, end - head->bytes);
    buffer_add_char(copy, source->line_break);
    for (char *text = copy->data, *stop = text + copy->size; text < stop;) {
        char *line_end = memchr(text, source->line_break, stop - text);
        struct field line = line_between(text, line_end);
        if (line.length && !line_is_comment(line) && !(is_short_prompt(line)))
            *ARRAY_PUSH(&head->lines) = line;
        text = line_end + 1;
    }
}

static bool has_signature(const struct head *head, const char *signature)
{
    regex_t regex;
    if (regcomp(&regex, signature, REG_EXTENDED | REG_NOSUB) != 0)
        out_of_memory();
    bool found = false;
    for (size_t i = 0; i < head->lines.count && !found; i++)
        found = regexec(&regex, head->lines.items[i].text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

static const struct input_format *recognize(const struct head *head)
{
    bool is_text = !is_binary(head) && !json_recognize(head);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct input_format *format = formats[i];
        if ((is_text || format->is_not_only_lines) &&
            (format->recognize ? format->recognize(head) : has_signature(head, format->signature)))
            return format;
    }
    return NULL;
}

/* What a file that has no stacks looked like, and what to do about it. */
static char *describe(const struct head *head)
{
    static const struct {
        const char *start, *description;
    } strangers[] = {
        { "PK\3\4", "it is a zip archive: unpack it first" },
        { "\177ELF", "it is a program or a core dump, not a profiler's output" },
        { "PERFILE2", "it holds no samples: record for longer, or while the program is busy" },
        { "FLR", "it is a Java flight recording: convert it to folded text first" },
        { "JAVA PROFILE 1.0.2", "it is a Java heap dump, not hprof's CPU samples" },
        { "<", "it is SVG, HTML or XML: give the profiler's own output" },
    };
    if (!head->lines.count)
        return xstrdup(head->size ? "it has only blank lines, comments and prompts"
                                  : "it is empty");
    if (json_recognize(head))
        return xstrdup(
            "it is JSON, but not speedscope's, V8's or jcmd's: give the profiler's text, or pprof");
    const char *first = head->lines.items[0].text;
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (text_starts_with(first, strangers[i].start))
            return xstrdup(strangers[i].description);
    if (head->lines.items[0].length > SOURCE_MAX_LINE_BYTES)
        return xasprintf("its first line is longer than the limit of %d MiB",
                         SOURCE_MAX_LINE_BYTES >> 20);
    if (is_binary(head))
        return xstrdup("it is binary data of an unknown kind, or UTF-16 without a byte order mark");
    return xasprintf(
        "it is text that starts with \"%.*s\"; if it is a profile, name its format with --from",
        QUOTED_BYTES, first);
}

static struct error *check_result(struct reader *reader, const struct input_format *format,
                                  const char *looks)
{
    TRY(take(&reader->source.failure));
    if (!format)
        return error_new(ERROR_MALFORMED, "no stacks in any known format: %s", looks);
    if (!reader->stack_count)
        return error_new(ERROR_MALFORMED, "no stacks when read as %s: %s", format->description,
                         looks);
    uint64_t read_lines =
        reader->source.line_number - MIN(reader->bad_lines, reader->source.line_number);
    if (!reader->options->format && reader->bad_lines > 100 + 10 * read_lines)
        return error_new(ERROR_MALFORMED, "hardly any of its lines are %s: %s", format->description,
                         looks);
    TRY(reader_set_measure(reader, format->measure));
    if (reader->was_cut)
        profile_notef(reader->profile,
                      "%s ends in the middle of a line, so its last stack is left out.",
                      reader->path);
    if (filter_has_range(&reader->options->filter) && !reader->timed)
        return error_new(ERROR_USAGE, "this %s has no times, so no time range can be cut from it",
                         format->description);
    if (reader->bad_lines)
        profile_notef(reader->profile,
                      "%s: skipped %" PRIu64 " %s that could not be read as %s; the first is line "
                      "%" PRIu64 ".",
                      reader->path, reader->bad_lines, reader->bad_lines == 1 ? "line" : "lines",
                      format->description, reader->first_bad_line);
    return NULL;
}

static struct error *read_source(struct reader *reader, const struct input_format *format)
{
    source_open_stream(&reader->source, unpack_stream(reader->fd));
    AUTO(buffer_release) struct buffer copy = { 0 };
    struct head head;
    find_head(&reader->source, &copy, &head);
    if (!format)
        format = recognize(&head);
    AUTO(free) char *looks = describe(&head);
    reader->head = &head;
    struct error *err = format && !reader->source.failure ? format->read(reader) : NULL;
    reader->head = NULL;
    free(head.lines.items);
    if (!err)
        err = check_result(reader, format, looks);
    source_release(&reader->source);
    buffer_release(&reader->scratch);
    buffer_release(&reader->labels);
    free(reader->recorded_nodes.items);
    free(reader->stack.items);
    return err;
}

static struct error *read_path(const char *path, const struct input_format *format,
                               struct reader *reader)
{
    bool standard = text_equal(path, "-");
    AUTO(close) int fd = standard ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!standard && fd < 0) {
        struct error *err = error_errno("cannot open %s", path);
        err->kind = ERROR_USAGE;
        return err;
    }
    reader->path = standard ? "standard input" : path;
    reader->fd = standard ? STDIN_FILENO : fd;
    struct error *err = read_source(reader, format);
    return err ? error_prefix(err, "%s", reader->path) : NULL;
}

struct error *input_read(char *const *paths, size_t path_count, const struct input_options *options,
                         struct input *out)
{
    *out = (struct input){ .profile = profile_new() };
    const struct input_format *format = NULL;
    if (options->format)
        TRY(find_format(options->format, &format));
    double weight = 0, weight_squares = 0, out_of_range = 0;
    for (size_t i = 0; i < MAX(path_count, 1); i++) {
        struct reader reader = { .options = options, .input = out, .profile = out->profile };
        if (view_detail(&options->filter.view).labels)
            reader_record(&reader);
        TRY(read_path(path_count ? paths[i] : "-", format, &reader));
        weight += reader.weight;
        weight_squares += reader.weight_squares;
        out_of_range += reader.out_of_range;
    }
    if (out->profile->recording)
        profile_show_recording(out->profile, NULL);
    TRY(view_check_labels(&options->filter.view, out->profile->recording));
    if (weight > 0)
        out->profile->info.sample_weight = weight_squares / weight;
    else if (out->profile->info.quality.samples)
        out->profile->info.sample_weight =
            profile_total_weight(out->profile) / out->profile->info.quality.samples;
    filter_note_range(out->profile, out_of_range);
    filter_apply(&options->filter, out->profile);
    if (out->before)
        filter_apply(&options->filter, out->before);
    return NULL;
}
