#include "blocks/detail_reader.h"

#include "base/text.h"
#include "model/spelling.h"

/* Items of which each owner numbers its own from 0. */
struct lists {
    uint32_t *counts, *firsts; /* by owner */
    struct map others;         /* plus 1 */
};

static struct lists lists_new(size_t owners)
{
    return (struct lists){ xcalloc(owners + 1, sizeof(uint32_t)),
                           .firsts = xcalloc(owners + 1, sizeof(uint32_t)) };
}

static void lists_release(struct lists *lists)
{
    free(lists->counts);
    free(lists->firsts);
    map_release(&lists->others);
}

static void lists_add(struct lists *lists, uint32_t owner, uint32_t item)
{
    uint32_t index = lists->counts[owner]++;
    if (index)
        map_set_number(&lists->others, (uint64_t)owner << 32 | index, item + 1ULL);
    else
        lists->firsts[owner] = item;
}

static uint32_t lists_get(const struct lists *lists, uint32_t owner, uint32_t index)
{
    return index ? map_number(&lists->others, (uint64_t)owner << 32 | index) - 1
                 : lists->firsts[owner];
}

struct source {
    struct function function;
    enum file_form file_form;
    bool has_name;
};

struct reader {
    struct columns *in;
    struct block *block;
    struct lists variants; /* of each shown node: the nodes at which their runs end */
    struct lists runs;     /* of each name: where they start in `run_frames` */
    struct lists frames;   /* of each name */
    frame_list run_frames; /* for each run, its length and its frames */
    frame_list covered, path;
    ARRAY(struct source) sources;
    struct buffer text;
};

static const char *next_file(struct reader *reader)
{
    const char *text = next_text(reader->in, COLUMN_SOURCES);
    reader->in->invalid |= strlen(text) > BLOCK_MAX_FILE_BYTES;
    return *text ? text : NULL;
}

static struct source next_source(struct reader *reader)
{
    uint32_t index;
    if (next_reference(reader->in, COLUMN_SOURCE_REFS, reader->sources.count, &index))
        return reader->sources.items[index];
    uint64_t form = next_number(reader->in, COLUMN_SOURCES);
    struct source source = { .has_name = form & 1, .file_form = form >> 1 & 3 };
    struct function *function = &source.function;
    reader->in->invalid |= form >> 3 >= FUNCTION_KIND_COUNT;
    function->kind = (form >> 3) % FUNCTION_KIND_COUNT;
    function->path = next_file(reader);
    function->module.path = next_file(reader);
    function->module.build_id = next_file(reader);
    if (source.file_form == FILE_GIVEN)
        function->file = next_file(reader);
    else if (source.file_form == FILE_OF_PATH && function->path)
        function->file = text_basename(function->path);
    return *ARRAY_PUSH(&reader->sources) = source;
}

/* `spelled` is what its name tells, and `previous` the last frame of that name, if any. */
static frame_id next_frame(struct reader *reader, struct frame spelled,
                           const struct frame *previous)
{
    struct columns *in = reader->in;
    uint64_t form = next_number(in, COLUMN_FLAGS);
    in->invalid |= form >> 1 > FRAME_ALL_FLAGS || (form & 1 && !previous);
    struct frame frame = { .flags =
                               (form >> 1 & FRAME_ALL_FLAGS) ^ (spelled.flags & SPELLED_FLAGS) };
    bool shows_line = frame.flags & FRAME_SHOWS_LINE;
    if (form & 1 && previous) {
        frame.function = previous->function;
    } else {
        struct source source = next_source(reader);
        frame.function = source.function;
        frame.function.name = source.has_name ? next_file(reader) ?: "" : spelled.function.name;
        if (source.file_form == FILE_AS_SPELLED)
            frame.function.file = spelled.function.file;
        if (frame.function.file)
            frame.function.first_line =
                next_number(in, COLUMN_FIRST_LINES) ^ (shows_line ? 0 : spelled.line);
    }
    uint64_t line = frame.function.file ? next_number(in, COLUMN_LINES) : 0;
    if (line)
        frame.line =
            (shows_line ? spelled.line : frame.function.first_line) + zigzag_decode(line - 1);
    if (frame.flags & FRAME_IS_UNNAMED)
        frame.address = next_number(in, COLUMN_FIRST_LINES) ^ spelling_address(frame.function.name);
    *ARRAY_PUSH(&reader->block->frames) = frame;
    return reader->block->frames.count - 1;
}

static frame_id next_shown_frame(struct reader *reader, uint32_t name, uint64_t reference)
{
    struct block *block = reader->block;
    uint32_t index, known = reader->frames.counts[name];
    if (follow_reference(reader->in, reference, known, &index))
        return lists_get(&reader->frames, name, index);
    frame_id id = next_frame(
        reader, block->frames.items[name],
        known ? &block->frames.items[lists_get(&reader->frames, name, known - 1)] : NULL);
    lists_add(&reader->frames, name, id);
    /* Every reader must see the same stacks, and the limits on their text must hold. */
    reader->text.size = 0;
    spelling_add(&reader->text, &block->frames.items[id]);
    reader->in->invalid |= !text_equal(buffer_text(&reader->text), block->names.items[name]) ||
                           block->frames.items[id].flags & FRAME_IS_COVERED;
    return id;
}

static frame_id next_covered_frame(struct reader *reader)
{
    uint32_t index;
    if (!next_reference(reader->in, COLUMN_RUNS, reader->covered.count, &index)) {
        frame_id id = next_frame(reader, frame_of_kind(FUNCTION_KIND_NATIVE, ""), NULL);
        reader->in->invalid |= !(reader->block->frames.items[id].flags & FRAME_IS_COVERED);
        *ARRAY_PUSH(&reader->covered) = id;
    }
    return reader->covered.items[index];
}

/* Returns where it starts in `run_frames`. */
static uint32_t next_run(struct reader *reader, uint32_t name)
{
    uint32_t index, known = reader->runs.counts[name], start = reader->run_frames.count;
    if (known && next_reference(reader->in, COLUMN_VARIANTS, known, &index))
        return lists_get(&reader->runs, name, index);
    uint64_t form = next_number(reader->in, COLUMN_RUNS);
    frame_id shown = next_shown_frame(reader, name, form >> 1);
    *ARRAY_PUSH(&reader->run_frames) = 0;
    *ARRAY_PUSH(&reader->run_frames) = shown;
    for (uint64_t left = form & 1 ? next_number(reader->in, COLUMN_RUNS) : 0;
         left && !reader->in->invalid; left--) {
        frame_id covered = next_covered_frame(reader);
        *ARRAY_PUSH(&reader->run_frames) = covered;
    }
    reader->run_frames.items[start] = reader->run_frames.count - start - 1;
    lists_add(&reader->runs, name, start);
    return start;
}

static node_id add_variant(struct reader *reader, node_id parent, uint32_t shown)
{
    struct block *block = reader->block;
    uint32_t start = next_run(reader, block->shown.items[shown].name);
    const frame_id *run = &reader->run_frames.items[start];
    reader->in->invalid |= block->nodes.count + run[0] > BLOCK_MAX_NODES;
    for (uint32_t i = 1; i <= run[0] && !reader->in->invalid; i++) {
        *ARRAY_PUSH(&block->nodes) = (struct node){ .parent = parent, .name = run[i] };
        parent = block->nodes.count - 1;
    }
    lists_add(&reader->variants, shown, parent);
    return parent;
}

static node_id next_leaf(struct reader *reader, uint32_t shown)
{
    const struct shown_node *nodes = reader->block->shown.items;
    const uint32_t *counts = reader->variants.counts;
    for (; !counts[shown]; shown = nodes[shown].parent)
        *ARRAY_PUSH(&reader->path) = shown;
    uint64_t more = next_number(reader->in, COLUMN_VARIANTS);
    for (; more && shown; more--, shown = nodes[shown].parent)
        *ARRAY_PUSH(&reader->path) = shown;
    uint64_t variant = counts[shown] > 1 ? next_number(reader->in, COLUMN_VARIANTS) : 0;
    if ((reader->in->invalid |= more || variant >= counts[shown]))
        return PROFILE_ROOT;
    node_id node = lists_get(&reader->variants, shown, variant);
    while (reader->path.count && !reader->in->invalid)
        node = add_variant(reader, node, reader->path.items[--reader->path.count]);
    return node;
}

void detail_read(struct columns *in, struct block *block)
{
    struct reader reader = { in, block, lists_new(block->shown.count),
                             lists_new(block->names.count),
                             .frames = lists_new(block->names.count) };
    *ARRAY_PUSH(&block->nodes) = (struct node){ 0 };
    lists_add(&reader.variants, 0, PROFILE_ROOT);
    for (size_t i = 0; i < block->entries.count && !in->invalid; i++)
        block->entries.items[i].leaf = next_leaf(&reader, block->entries.items[i].shown_leaf);
    lists_release(&reader.variants);
    lists_release(&reader.runs);
    lists_release(&reader.frames);
    free(reader.run_frames.items);
    free(reader.covered.items);
    free(reader.path.items);
    free(reader.sources.items);
    buffer_release(&reader.text);
}
