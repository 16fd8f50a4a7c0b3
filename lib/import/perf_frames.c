#include "import/perf_frames.h"

#include "import/addr2line.h"
#include "import/symbol.h"
#include "model/spelling.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_KNOWN_LINES = 1 << 20,
    BATCH_LINES = 32,
};

/* Marks an index into `runs` among the values of `known_lines`. */
#define RUN (1ULL << 32)

void perf_frames_release(struct perf_frames *frames)
{
    map_release(&frames->known_lines);
    free(frames->runs.items);
    addr2line_free(frames->addr2line);
}

static bool is_kernel(struct field module)
{
    static const char *const user_areas[] = {
        "[unknown]", "[heap]", "[stack", "[anon", "[JIT", NULL
    };
    struct field file = field_base_name(module);
    return (field_starts_with(module, "[") && !field_starts_with_any(module, user_areas)) ||
           field_starts_with(file, "vmlinux") || field_ends_with(file, ".ko") ||
           field_find(file, ".ko.");
}

static bool is_jit(struct field module)
{
    struct field file = field_base_name(module);
    return (field_starts_with(file, "perf-") && field_ends_with(file, ".map")) ||
           field_starts_with(file, "jitted-") || field_starts_with(module, "[JIT]");
}

static const char *mark_of(const struct input_options *options, struct field module)
{
    if (options->mark_kernel && is_kernel(module))
        return FRAME_KERNEL_MARK;
    bool marks_jit = options->mark_jit || options->filter.view.frames == VIEW_SCRIPT;
    return marks_jit && is_jit(module) ? FRAME_SCRIPT_MARK : "";
}

static void push_unnamed(struct reader *reader, const struct perf_frame *frame, const char *mark)
{
    struct field file = field_base_name(frame->module), address = frame->address;
    if (!file.length || field_is(file, FRAME_UNKNOWN))
        file = field_of("unknown");
    AUTO(buffer_release) struct buffer name = { 0 };
    buffer_add_char(&name, '[');
    buffer_add(&name, file.text, file.length);
    if (reader->options->addresses)
        buffer_printf(&name, " <%.*s>", (int)address.length, address.text);
    buffer_add_char(&name, ']');
    reader_push(reader, reader_marked_frame(reader, field_of(buffer_text(&name)), mark));
}

static name_id frame_with_place(struct reader *reader, struct field function, struct field place,
                                const char *mark)
{
    AUTO(free)
    char *name =
        xasprintf("%.*s:%.*s", (int)function.length, function.text, (int)place.length, place.text);
    return reader_marked_frame(reader, field_of(name), mark);
}

static bool push_from_debug_info(struct perf_frames *frames, const struct perf_frame *frame,
                                 const char *mark)
{
    struct reader *reader = frames->reader;
    if (!frames->addr2line)
        frames->addr2line = addr2line_new();
    const struct addr2line_function *functions;
    size_t count;
    AUTO(error_free)
    struct error *err =
        addr2line_ask(frames->addr2line, frame, reader->stack.count > 0, &functions, &count);
    if (err)
        profile_notef(reader->profile, "Inlined functions are missing: %s.", err->message);
    for (size_t i = 0; i < count; i++) {
        struct field name = symbol_without_arguments(field_of(functions[i].name));
        reader_push(reader, reader->options->inlined_context
                                ? frame_with_place(reader, name, field_of(functions[i].place), mark)
                                : reader_marked_frame(reader, name, mark));
    }
    return count > 0;
}

/* A JVM spells a class Lpackage/Class; */
static struct field tidy_java(struct field name)
{
    name = symbol_without_arguments(name);
    return field_starts_with(name, "L") && field_find(name, "/") ? field_after(name, 1) : name;
}

/* As stackcollapse-perf.pl does, so that old folded files compare with new ones. */
static struct field without_quotes(struct field name, struct buffer *copy)
{
    if (!memchr(name.text, '"', name.length) && !memchr(name.text, '\'', name.length))
        return name;
    for (size_t i = 0; i < name.length; i++)
        if (name.text[i] != '"' && name.text[i] != '\'')
            buffer_add_char(copy, name.text[i]);
    return field_of(buffer_text(copy));
}

void perf_frames_push(struct perf_frames *frames, const struct perf_frame *frame)
{
    struct reader *reader = frames->reader;
    const char *mark = mark_of(reader->options, frame->module);
    frames->has_modules |= frame->module.length > 0;
    if (reader->options->find_inlined && !is_jit(frame->module) &&
        push_from_debug_info(frames, frame, mark))
        return;
    AUTO(buffer_release) struct buffer copy = { 0 };
    AUTO(buffer_release) struct buffer decoded = { 0 };
    struct field symbol = without_quotes(symbol_demangled(frame->symbol, &decoded), &copy);
    if (!symbol.length || field_is(symbol, FRAME_UNKNOWN))
        push_unnamed(reader, frame, mark);
    else
        reader_push_inlined(reader, symbol, mark,
                            frames->java ? tidy_java : symbol_without_arguments);
}

/* From a line's hash, and all else that bears on its frames. */
static inline uint64_t key_of(const struct perf_frames *frames, uint64_t hash)
{
    const struct reader *reader = frames->reader;
    bool returns_here = reader->options->find_inlined && reader->stack.count;
    return hash + frames->java + 2 * returns_here;
}

static inline bool recall(struct perf_frames *frames, uint64_t key)
{
    uint64_t known = map_number(&frames->known_lines, key);
    if (known >= RUN)
        for (const name_id *frame = &frames->runs.items[known - RUN]; *frame; frame++)
            reader_push(frames->reader, *frame);
    else if (known)
        reader_push(frames->reader, known);
    return known;
}

static void remember(struct perf_frames *frames, uint64_t key, const name_id *pushed, size_t count)
{
    if (frames->known_lines.count == MAX_KNOWN_LINES) {
        map_release(&frames->known_lines);
        frames->runs.count = 0;
    }
    map_set_number(&frames->known_lines, key, count == 1 ? *pushed : RUN + frames->runs.count);
    for (size_t i = 0; count != 1 && i <= count; i++)
        *ARRAY_PUSH(&frames->runs) = i < count ? pushed[i] : 0;
}

static bool learn(struct perf_frames *frames, struct field line, uint64_t key)
{
    /* A word such as "add" is an address too, so a frame must be indented or name its module. */
    struct perf_frame frame;
    if (!perf_parse_frame(line, &frame) || (!frame.module.length && !is_blank(line.text[0])))
        return false;
    struct reader *reader = frames->reader;
    size_t depth = reader->stack.count;
    perf_frames_push(frames, &frame);
    remember(frames, key, reader->stack.items + depth, reader->stack.count - depth);
    return true;
}

bool perf_frames_read(struct perf_frames *frames, struct field line)
{
    uint64_t key = key_of(frames, XXH3_64bits(line.text, line.length));
    return recall(frames, key) || learn(frames, line, key);
}

/* The table outgrows the processor's cache, so all the lines' entries are fetched at once. */
void perf_frames_read_several(struct perf_frames *frames, struct field first)
{
    struct reader *reader = frames->reader;
    const struct map *known = &frames->known_lines;
    uint64_t first_number = reader->source.line_number, hashes[BATCH_LINES];
    struct field lines[BATCH_LINES];
    lines[0] = first;
    size_t count = 0;
    do {
        hashes[count] = XXH3_64bits(lines[count].text, lines[count].length);
        if (known->count)
            __builtin_prefetch(&known->entries[map_home(known, key_of(frames, hashes[count]))]);
    } while (++count < BATCH_LINES && source_line_at_hand(&reader->source, '\t', &lines[count]));
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_of(frames, hashes[i]);
        if (lines[i].length && !recall(frames, key) && !learn(frames, lines[i], key))
            reader_reject_lines(reader, first_number + i, 1);
    }
}

/* "  file.c:12", or "  module[address]" if perf knows no line. */
bool perf_frames_read_place(struct perf_frames *frames, struct field line)
{
    struct reader *reader = frames->reader;
    struct field place = field_after(line, 0);
    if (!field_starts_with(line, "  ") || place.text != line.text + 2)
        return false;
    if (field_ends_with(place, " (inlined)"))
        place.length -= strlen(" (inlined)");
    if (!reader->options->source_lines || !reader->stack.count || field_ends_with(place, "]"))
        return true;
    name_id *frame = &reader->stack.items[reader->stack.count - 1];
    struct field name = field_of(names_text(reader->profile->names, *frame));
    name.length = spelling_of(name.text, name.length).unmarked_length;
    *frame = frame_with_place(reader, name, place, field_end(name));
    return true;
}
