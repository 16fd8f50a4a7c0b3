#include "blocks/writer.h"

#include "blocks/detail_writer.h"
#include "model/spelling.h"

#include <sys/param.h>
#include <zstd.h>

enum {
    /* Leaves room under BLOCK_MAX_BYTES for the largest stack, whose every frame may take a few
     * bytes more than its text, and for the extras. */
    FULL_BYTES = 512 << 10,
    FULL_ENTRIES = BLOCK_MAX_ENTRIES / 2,
    MAX_EXTRA_BYTES = 256 << 10,
    MAX_DETAIL_BYTES = 768 << 10, /* beyond which a block goes without */
    MAX_HEAD_TEXT_BYTES = 16384,
    USUAL_LEVEL = 7, /* higher ones save little, and hold up the agent */
    HURRIED_LEVEL = 1,
    SMALLEST_FLUSHED_BYTES = 64,
    TABLE_BITS = 15, /* the usual level would take megabytes to find matches, and finds few */
};

struct block_writer {
    struct frame_table frames;
    struct map frame_of_id;       /* ours, for the caller's */
    ARRAY(name_id) name_of_frame; /* 0 until it is needed, and then plus 1 */
    struct names *texts;
    struct nodes shown; /* numbered as a reader will number them */
    struct map name_references, stack_references;
    /* In the order of their first use. */
    ARRAY(struct written_name {
        frame_id frame;
        bool is_of_several_builds;
    }) names;
    ARRAY(struct placed_frame) stack;
    struct detail_writer *detail;
    struct names *threads;
    size_t threads_named; /* how many the column of containers covers */
    struct buffer columns[COLUMN_COUNT], key;
    uint64_t scale, start_ns, last_ns, entries, text_bytes;
    uint64_t first_tick, tick, pid, unit;
    uint64_t second_values; /* how many entries their column covers */
};

struct block_writer *block_writer_new(uint64_t start_ns, uint64_t scale)
{
    struct block_writer *writer = xcalloc(1, sizeof(*writer));
    writer->texts = names_new();
    writer->shown = nodes_new();
    writer->detail = detail_writer_new(writer->columns, &writer->frames);
    writer->threads = names_new();
    writer->start_ns = writer->last_ns = start_ns;
    writer->scale = writer->unit = scale;
    return writer;
}

void block_writer_free(struct block_writer *writer)
{
    if (!writer)
        return;
    frame_table_release(&writer->frames);
    map_release(&writer->frame_of_id);
    free(writer->name_of_frame.items);
    names_free(writer->texts);
    nodes_release(&writer->shown);
    free(writer->stack.items);
    detail_writer_free(writer->detail);
    map_release(&writer->name_references);
    map_release(&writer->stack_references);
    free(writer->names.items);
    names_free(writer->threads);
    for (enum block_column column = 0; column < COLUMN_COUNT; column++)
        buffer_release(&writer->columns[column]);
    buffer_release(&writer->key);
    free(writer);
}

void block_writer_forget_ids(struct block_writer *writer)
{
    map_release(&writer->frame_of_id);
}

static frame_id own_frame(struct block_writer *writer, const struct block_stack *stack,
                          size_t index)
{
    frame_id id = map_number(&writer->frame_of_id, stack->ids[index]);
    if (!id)
        map_set_number(&writer->frame_of_id, stack->ids[index],
                       id = frame_table_add(&writer->frames, &stack->frames[stack->ids[index]]));
    return id;
}

static name_id name_of(struct block_writer *writer, frame_id id)
{
    while (writer->name_of_frame.count <= id)
        *ARRAY_PUSH(&writer->name_of_frame) = 0;
    if (writer->name_of_frame.items[id])
        return writer->name_of_frame.items[id] - 1;
    const struct frame *frame = frame_table_get(&writer->frames, id);
    writer->key.size = 0;
    spelling_add(&writer->key, frame);
    name_id name = names_intern(writer->texts, buffer_text(&writer->key), writer->key.size);
    writer->name_of_frame.items[id] = name + 1;
    uint64_t reference = map_number(&writer->name_references, name);
    struct written_name *known = reference ? &writer->names.items[reference - 1] : NULL;
    if (known && frame_table_get(&writer->frames, known->frame)->function.module.build_id !=
                     frame->function.module.build_id)
        known->is_of_several_builds = true;
    return name;
}

static void add_name(struct block_writer *writer, const struct placed_frame *frame)
{
    uint64_t reference = map_number(&writer->name_references, frame->name);
    buffer_add_varint(&writer->columns[COLUMN_FRAMES], reference);
    if (reference != REFERENCE_NEW)
        return;
    *ARRAY_PUSH(&writer->names) = (struct written_name){ .frame = frame->frame };
    map_set_number(&writer->name_references, frame->name, writer->names.count);
    buffer_add_string(&writer->columns[COLUMN_NAMES], names_text(writer->texts, frame->name));
}

static void add_stack(struct block_writer *writer, const struct block_stack *stack)
{
    struct nodes *shown = &writer->shown;
    size_t first_new = shown->count;
    node_id leaf = PROFILE_ROOT;
    writer->stack.count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        struct placed_frame placed = { .frame = own_frame(writer, stack, i) };
        if (!(frame_table_get(&writer->frames, placed.frame)->flags & FRAME_IS_COVERED)) {
            placed.name = name_of(writer, placed.frame);
            placed.shown = leaf = nodes_child(shown, leaf, placed.name);
            writer->text_bytes += names_length(writer->texts, placed.name) + 1;
        }
        if (placed.shown >= first_new)
            add_name(writer, &placed);
        if (leaf != PROFILE_ROOT)
            *ARRAY_PUSH(&writer->stack) = placed;
    }
    detail_writer_add(writer->detail, writer->stack.items, writer->stack.count);

    uint64_t reference = map_number(&writer->stack_references, leaf);
    buffer_add_varint(&writer->columns[COLUMN_STACK_REFS], reference);
    if (reference != REFERENCE_NEW)
        return;
    map_set_number(&writer->stack_references, leaf, writer->stack_references.count + 1);
    size_t added = shown->count - first_new;
    buffer_add_varint(&writer->columns[COLUMN_BRANCHES],
                      added ? shown->items[first_new].parent : leaf);
    buffer_add_varint(&writer->columns[COLUMN_BRANCHES], added);
}

/* The column ends with the last thread that has one. */
static void add_container(struct block_writer *writer, size_t thread_number, const char *container)
{
    while (container && *container && writer->threads_named < thread_number)
        buffer_add_string(&writer->columns[COLUMN_CONTAINERS],
                          ++writer->threads_named == thread_number ? container : "");
}

static void add_thread(struct block_writer *writer, const struct block_thread *thread)
{
    struct buffer *key = &writer->key, *threads = &writer->columns[COLUMN_THREADS];
    key->size = 0;
    buffer_add_u32(key, thread->pid);
    buffer_add_u32(key, thread->tid);
    size_t texts_at = key->size;
    buffer_add_string(key, thread->name);
    buffer_add_string(key, thread->cgroup);
    size_t texts_end = key->size;
    buffer_add_string(key, thread->container);
    size_t known = names_count(writer->threads);
    name_id reference = names_intern(writer->threads, key->data, key->size);
    buffer_add_varint(&writer->columns[COLUMN_THREAD_REFS],
                      reference < known ? reference : REFERENCE_NEW);
    if (reference < known)
        return;
    buffer_add_varint(threads, zigzag_encode(thread->pid - writer->pid));
    buffer_add_varint(threads, zigzag_encode((uint64_t)thread->tid - thread->pid));
    buffer_add(threads, key->data + texts_at, texts_end - texts_at);
    add_container(writer, reference, thread->container);
    writer->pid = thread->pid;
}

static void add_times(struct block_writer *writer, const struct block_stack *stack)
{
    /* No clock gives a later time, and readers refuse one. */
    uint64_t own = MIN(stack->time_ns, INT64_MAX / 2) / BLOCK_TICK_NS;
    uint64_t second = own - own % BLOCK_TICKS;
    unsigned used[BLOCK_TICKS], count = 0;
    for (unsigned tick = 0; tick < BLOCK_TICKS; tick++)
        if (stack->ticks[tick])
            used[count++] = tick;
    uint64_t first = count ? second + used[0] : own, last = count ? second + used[count - 1] : own;
    /* The first entry's time counts from the block's start, which is known only at the end. */
    if (writer->entries)
        buffer_add_varint(&writer->columns[COLUMN_TIMES], zigzag_encode(first - writer->tick));
    else
        writer->first_tick = first;
    writer->tick = first;
    if (first < writer->start_ns / BLOCK_TICK_NS)
        writer->start_ns = first * BLOCK_TICK_NS;
    writer->last_ns = MAX(writer->last_ns, last * BLOCK_TICK_NS);

    struct buffer *counts = &writer->columns[COLUMN_COUNTS];
    bool single = count == 1 && stack->count == 1 && stack->ticks[used[0]] == 1;
    buffer_add_varint(counts, single ? 0 : count + 1);
    if (single)
        return;
    buffer_add_varint(counts, stack->count);
    for (unsigned i = 0; i < count; i++) {
        if (i)
            buffer_add_varint(counts, used[i] - used[i - 1]);
        buffer_add_varint(counts, stack->ticks[used[i]]);
    }
}

static void add_weight(struct block_writer *writer, const struct block_stack *stack)
{
    bool differs = stack->weight != stack->count * writer->unit;
    buffer_add_varint(&writer->columns[COLUMN_WEIGHTS], differs);
    if (!differs)
        return;
    buffer_add_varint(&writer->columns[COLUMN_WEIGHTS], stack->weight);
    writer->unit = stack->count ? stack->weight / stack->count : writer->unit;
}

void block_writer_add(struct block_writer *writer, const struct block_stack *stack)
{
    add_times(writer, stack);
    add_thread(writer, &stack->thread);
    add_stack(writer, stack);
    add_weight(writer, stack);
    writer->entries++;
    /* The column ends with the last entry that has one. */
    while (stack->second && writer->second_values < writer->entries)
        buffer_add_varint(&writer->columns[COLUMN_SECOND_VALUES],
                          ++writer->second_values == writer->entries ? stack->second : 0);
}

static size_t bytes_of(const struct block_writer *writer, enum block_column first,
                       enum block_column end)
{
    size_t bytes = 0;
    while (first < end)
        bytes += writer->columns[first++].size;
    return bytes;
}

bool block_writer_is_full(const struct block_writer *writer)
{
    return bytes_of(writer, 0, COLUMN_COUNT) >= FULL_BYTES || writer->entries >= FULL_ENTRIES ||
           writer->text_bytes > BLOCK_MAX_TEXT_BYTES - BLOCK_MAX_STACK_BYTES ||
           detail_writer_nodes(writer->detail) > BLOCK_MAX_NODES / 2;
}

static void write_origins(const struct block_writer *writer, struct buffer *out)
{
    AUTO(names_free) struct names *files = names_new();
    AUTO(buffer_release) struct buffer file = { 0 };
    for (size_t i = 0, next = 0; i < writer->names.count && out->size < MAX_EXTRA_BYTES; i++) {
        const struct written_name *name = &writer->names.items[i];
        const struct frame *frame = frame_table_get(&writer->frames, name->frame);
        if (!(frame->flags & FRAME_IS_UNNAMED) || !frame->address)
            continue;
        file.size = 0;
        buffer_add_string(&file, frame->function.module.path);
        /* Better left unnamed than named after the wrong build. */
        buffer_add_string(&file,
                          name->is_of_several_builds ? NULL : frame->function.module.build_id);
        if (file.size > BLOCK_MAX_FILE_BYTES)
            continue;
        buffer_add_varint(out, i - next);
        next = i + 1;
        size_t known = names_count(files);
        name_id reference = names_intern(files, file.data, file.size);
        buffer_add_varint(out, reference < known ? reference : REFERENCE_NEW);
        if (reference == known)
            buffer_add(out, file.data, file.size);
        buffer_add_varint(out, frame->address ^ spelling_address(names_text(
                                                    writer->texts,
                                                    writer->name_of_frame.items[name->frame] - 1)));
    }
}

static void write_column(const struct block_writer *writer, enum block_column column,
                         struct block_extras extras, struct buffer *body)
{
    AUTO(buffer_release) struct buffer made = { 0 };
    if (column == COLUMN_TIMES && writer->entries)
        buffer_add_varint(&made,
                          zigzag_encode(writer->first_tick - writer->start_ns / BLOCK_TICK_NS));
    if (column == COLUMN_ORIGINS)
        write_origins(writer, &made);
    for (size_t i = 0; column == COLUMN_NOTES && i < MIN(extras.note_count, BLOCK_MAX_NOTES); i++)
        if (made.size + strlen(extras.notes[i]) < MAX_EXTRA_BYTES)
            buffer_add_string(&made, extras.notes[i]);
    const struct buffer *kept = &writer->columns[column];
    buffer_add_varint(body, made.size + kept->size);
    buffer_add(body, made.data, made.size);
    buffer_add(body, kept->data, kept->size);
}

static void write_body(const struct block_writer *writer, struct block_extras extras,
                       struct buffer *out)
{
    AUTO(buffer_release) struct buffer body = { 0 };
    size_t ends[COLUMN_COUNT];
    bool has_detail =
        writer->entries &&
        bytes_of(writer, COLUMN_DETAIL_VERSION, COLUMN_CONTAINERS) <= MAX_DETAIL_BYTES &&
        detail_writer_nodes(writer->detail) < BLOCK_MAX_NODES;
    size_t count = COLUMN_COUNT;
    while (count > COLUMN_CONTAINERS && !writer->columns[count - 1].size)
        count--;
    if (count == COLUMN_CONTAINERS && !has_detail)
        count = COLUMN_DETAIL_VERSION;
    for (enum block_column column = 0; column < count; column++) {
        if (has_detail || column < COLUMN_DETAIL_VERSION || column >= COLUMN_CONTAINERS)
            write_column(writer, column, extras, &body);
        else
            buffer_add_varint(&body, 0);
        ends[column] = body.size;
    }
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        out_of_memory();
    int level = extras.hurried ? HURRIED_LEVEL : USUAL_LEVEL;
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_chainLog, TABLE_BITS);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(packer, body.size);
    size_t room = ZSTD_compressBound(body.size) + COLUMN_COUNT * 16;
    ZSTD_outBuffer packed = { buffer_reserve(out, room), room, 0 };
    /* A flush gives the next column code tables of its own, which a few bytes are not worth. */
    for (size_t column = 0, at = 0; column < count; at = ends[column++]) {
        ZSTD_inBuffer input = { body.data + at, ends[column] - at, 0 };
        bool flushes = !extras.hurried && input.size >= SMALLEST_FLUSHED_BYTES;
        size_t left = ZSTD_compressStream2(packer, &packed, &input,
                                           column + 1 == count ? ZSTD_e_end
                                           : flushes           ? ZSTD_e_flush
                                                               : ZSTD_e_continue);
        if (ZSTD_isError(left) || input.pos < input.size || (left && column + 1 == count))
            out_of_memory();
    }
    out->size += packed.pos;
    ZSTD_freeCCtx(packer);
}

static void write_quality(const struct quality *from, const struct quality *to, struct buffer *out)
{
    buffer_add_varint(out, to->samples - from->samples);
    buffer_add_varint(out, to->lost - from->lost);
    buffer_add_varint(out, to->truncated - from->truncated);
    buffer_add_varint(out, to->unnamed - from->unnamed);
    buffer_add_varint(out, to->late - from->late);
}

void block_writer_encode(const struct block_writer *writer, struct block_head *head,
                         struct block_extras extras, struct buffer *out)
{
    head->entries = writer->entries;
    head->job.scale = writer->scale;
    head->start_ns = MIN(writer->start_ns, INT64_MAX);
    head->end_ns = MIN(MAX(head->end_ns, writer->last_ns), INT64_MAX);

    const struct block_job *job = &head->job;
    const char *texts[] = { job->id,     job->name, job->kind,  job->request,
                            job->target, job->host, job->title, job->owner };
    buffer_add_text(out, BLOCK_MAGIC);
    buffer_add_char(out, BLOCK_VERSION);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_add(out, texts[i], texts[i] ? strnlen(texts[i], MAX_HEAD_TEXT_BYTES) : 0);
        buffer_add_char(out, '\0');
    }
    const uint64_t numbers[] = { job->scale,
                                 job->started_ns,
                                 head->number,
                                 head->first_sequence,
                                 head->entries,
                                 head->start_ns,
                                 head->end_ns - head->start_ns };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_varint(out, numbers[i]);
    write_quality(&(struct quality){ 0 }, &head->before, out);
    write_quality(&head->before, &head->after, out);
    buffer_add_varint(out, MAX(head->slowdown, 1));
    write_body(writer, extras, out);
}
