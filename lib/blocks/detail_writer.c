#include "blocks/detail_writer.h"

#include "base/text.h"
#include "model/spelling.h"

typedef ARRAY(uint32_t) number_list;

/* It is 0 until it is set. */
static uint32_t *number_at(number_list *list, size_t index)
{
    while (list->count <= index)
        *ARRAY_PUSH(list) = 0;
    return &list->items[index];
}

struct detail_writer {
    struct buffer *columns;
    const struct frame_table *frames;
    struct nodes variants; /* whose names are runs */
    struct names *runs, *sources;
    /* A reference counts among the variants of a shown node, or the runs or frames of a name. */
    number_list variant_references, run_references, frame_references;
    number_list variant_counts, run_counts, frame_counts, latest_frames;
    uint32_t covered_count;
    size_t nodes;
    frame_list run;
    struct buffer key;
};

struct detail_writer *detail_writer_new(struct buffer columns[COLUMN_COUNT],
                                        const struct frame_table *frames)
{
    struct detail_writer *writer = xmalloc(sizeof(*writer));
    *writer =
        (struct detail_writer){ columns, frames, nodes_new(), names_new(), .sources = names_new() };
    *number_at(&writer->variant_references, 0) = *number_at(&writer->variant_counts, 0) = 1;
    buffer_add_varint(&columns[COLUMN_DETAIL_VERSION], DETAIL_VERSION);
    return writer;
}

void detail_writer_free(struct detail_writer *writer)
{
    number_list *lists[] = { &writer->variant_references, &writer->run_references,
                             &writer->frame_references,   &writer->variant_counts,
                             &writer->run_counts,         &writer->frame_counts,
                             &writer->latest_frames };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
    nodes_release(&writer->variants);
    names_free(writer->runs);
    names_free(writer->sources);
    free(writer->run.items);
    buffer_release(&writer->key);
    free(writer);
}

size_t detail_writer_nodes(const struct detail_writer *writer)
{
    return writer->nodes;
}

static void add_number(struct detail_writer *writer, enum block_column column, uint64_t number)
{
    buffer_add_varint(&writer->columns[column], number);
}

static enum file_form file_form_of(const struct function *function, const struct function *spelled)
{
    if (!function->file)
        return FILE_NONE;
    if (spelled->file && text_equal(function->file, spelled->file))
        return FILE_AS_SPELLED;
    return function->path && text_equal(function->file, text_basename(function->path))
               ? FILE_OF_PATH
               : FILE_GIVEN;
}

static void add_function(struct detail_writer *writer, const struct function *function,
                         const struct function *spelled)
{
    bool has_name = !text_equal(function->name, spelled->name);
    enum file_form file_form = file_form_of(function, spelled);
    struct buffer *key = &writer->key, *sources = &writer->columns[COLUMN_SOURCES];
    key->size = 0;
    buffer_add_varint(key, function->kind << 3 | file_form << 1 | has_name);
    buffer_add_string(key, function->path);
    buffer_add_string(key, function->module.path);
    buffer_add_string(key, function->module.build_id);
    if (file_form == FILE_GIVEN)
        buffer_add_string(key, function->file);
    size_t known = names_count(writer->sources);
    name_id reference = names_intern(writer->sources, key->data, key->size);
    add_number(writer, COLUMN_SOURCE_REFS, reference < known ? reference : REFERENCE_NEW);
    if (reference == known)
        buffer_add(sources, key->data, key->size);
    if (has_name)
        buffer_add_string(sources, function->name);
}

/* Only what its name does not tell, nor the previous frame of that name. */
static void add_frame(struct detail_writer *writer, frame_id id, frame_id previous)
{
    const struct frame *frame = frame_table_get(writer->frames, id);
    const struct function *function = &frame->function;
    AUTO(buffer_release) struct buffer text = { 0 };
    if (!(frame->flags & FRAME_IS_COVERED))
        spelling_add(&text, frame);
    struct frame spelled = spelling_parse(buffer_text(&text));
    bool shows_line = frame->flags & FRAME_SHOWS_LINE;
    bool same_function =
        previous && function_hash(function) ==
                        function_hash(&frame_table_get(writer->frames, previous)->function);
    add_number(writer, COLUMN_FLAGS,
               (frame->flags ^ (spelled.flags & SPELLED_FLAGS)) << 1 | same_function);
    if (!same_function)
        add_function(writer, function, &spelled.function);
    if (!same_function && function->file)
        add_number(writer, COLUMN_FIRST_LINES,
                   function->first_line ^ (shows_line ? 0 : spelled.line));
    uint64_t distance = (uint64_t)frame->line - (shows_line ? spelled.line : function->first_line);
    if (function->file)
        add_number(writer, COLUMN_LINES, frame->line ? 1 + zigzag_encode(distance) : 0);
    if (frame->flags & FRAME_IS_UNNAMED)
        add_number(writer, COLUMN_FIRST_LINES, frame->address ^ spelling_address(function->name));
}

static void add_run(struct detail_writer *writer, name_id run, const struct placed_frame *frames,
                    size_t count)
{
    uint32_t name = frames->name, reference = *number_at(&writer->run_references, run);
    if (*number_at(&writer->run_counts, name))
        add_number(writer, COLUMN_VARIANTS, reference);
    if (reference != REFERENCE_NEW)
        return;
    writer->run_references.items[run] = ++writer->run_counts.items[name];
    for (const struct placed_frame *at = frames; at < frames + count; at++) {
        uint32_t known = *number_at(&writer->frame_references, at->frame);
        add_number(writer, COLUMN_RUNS, at == frames ? (uint64_t)known << 1 | (count > 1) : known);
        if (at == frames && count > 1)
            add_number(writer, COLUMN_RUNS, count - 1);
        if (known != REFERENCE_NEW)
            continue;
        add_frame(writer, at->frame, at == frames ? *number_at(&writer->latest_frames, name) : 0);
        writer->frame_references.items[at->frame] =
            at == frames ? ++*number_at(&writer->frame_counts, name) : ++writer->covered_count;
        if (at == frames)
            writer->latest_frames.items[name] = at->frame;
    }
}

/* The run at the start of the stack: a frame, and the covered ones that follow it. */
static name_id find_run(struct detail_writer *writer, const struct placed_frame *stack,
                        size_t depth, size_t *length)
{
    frame_list *run = &writer->run;
    run->count = 0;
    do
        *ARRAY_PUSH(run) = stack[run->count].frame;
    while (run->count < depth && !stack[run->count].shown);
    *length = run->count;
    return names_intern(writer->runs, (const char *)run->items, run->count * sizeof(frame_id));
}

void detail_writer_add(struct detail_writer *writer, const struct placed_frame *stack, size_t depth)
{
    node_id variant = PROFILE_ROOT;
    uint32_t shown = 0;
    size_t at = 0, length, known_shown = 0;
    for (node_id next; at < depth; at += length, variant = next) {
        if (!(next = nodes_find_child(&writer->variants, variant,
                                      find_run(writer, stack + at, depth - at, &length))))
            break;
        shown = stack[at].shown;
    }
    for (size_t i = at; i < depth; i++)
        known_shown += stack[i].shown && *number_at(&writer->variant_counts, stack[i].shown);
    add_number(writer, COLUMN_VARIANTS, known_shown);
    if (writer->variant_counts.items[shown] > 1)
        add_number(writer, COLUMN_VARIANTS, writer->variant_references.items[variant] - 1);
    for (; at < depth; at += length) {
        name_id run = find_run(writer, stack + at, depth - at, &length);
        add_run(writer, run, stack + at, length);
        variant = nodes_child(&writer->variants, variant, run);
        *number_at(&writer->variant_references, variant) =
            ++*number_at(&writer->variant_counts, stack[at].shown);
        writer->nodes += length;
    }
}
