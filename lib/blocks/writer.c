#include "blocks/writer.h"

#include "blocks/layout.h"

#include <sys/param.h>
#include <zstd.h>

enum {
    /* Leaves room under BLOCK_MAX_BYTES for the largest stack, whose every frame may take a few
     * bytes more than its text, and for the extras. */
    FULL_BYTES = 512 << 10,
    FULL_ENTRIES = BLOCK_MAX_ENTRIES / 2,
    MAX_EXTRA_BYTES = 256 << 10,
    MAX_HEAD_TEXT_BYTES = 16384,
    USUAL_LEVEL = 7, /* higher ones save little, and hold up the agent */
    HURRIED_LEVEL = 1,
    TABLE_BITS = 15, /* the usual level would take megabytes to find matches, and finds few */
};

struct block_writer {
    struct profile *tree; /* its nodes are numbered as a reader will number them */
    struct map name_references, stack_references;
    ARRAY(name_id) names; /* in the order of their first use */
    struct names *threads;
    struct buffer columns[COLUMN_COUNT], key;
    uint64_t scale, start_ns, last_ns, entries, text_bytes;
    uint64_t first_tick, tick, pid, unit;
};

struct block_writer *block_writer_new(uint64_t start_ns, uint64_t scale)
{
    struct block_writer *writer = xcalloc(1, sizeof(*writer));
    writer->tree = profile_new();
    writer->threads = names_new();
    writer->start_ns = writer->last_ns = start_ns;
    writer->scale = writer->unit = scale;
    return writer;
}

void block_writer_free(struct block_writer *writer)
{
    if (!writer)
        return;
    profile_free(writer->tree);
    map_release(&writer->name_references);
    map_release(&writer->stack_references);
    free(writer->names.items);
    names_free(writer->threads);
    for (enum block_column column = 0; column < COLUMN_COUNT; column++)
        buffer_release(&writer->columns[column]);
    buffer_release(&writer->key);
    free(writer);
}

static void add_frame(struct block_writer *writer, name_id name)
{
    uint64_t reference = map_number(&writer->name_references, name);
    buffer_add_varint(&writer->columns[COLUMN_FRAMES], reference);
    if (reference != REFERENCE_NEW)
        return;
    *ARRAY_PUSH(&writer->names) = name;
    map_set_number(&writer->name_references, name, writer->names.count);
    buffer_add_string(&writer->columns[COLUMN_NAMES], names_text(writer->tree->names, name));
}

static void add_stack(struct block_writer *writer, const char *stack)
{
    struct profile *tree = writer->tree;
    size_t length = strlen(stack), first_new = tree->nodes.count;
    node_id leaf = profile_add_stack(tree, PROFILE_ROOT, stack, length, 0);
    writer->text_bytes += length;
    uint64_t reference = map_number(&writer->stack_references, leaf);
    buffer_add_varint(&writer->columns[COLUMN_STACK_REFS], reference);
    if (reference != REFERENCE_NEW)
        return;
    map_set_number(&writer->stack_references, leaf, writer->stack_references.count + 1);
    size_t added = tree->nodes.count - first_new;
    buffer_add_varint(&writer->columns[COLUMN_BRANCHES],
                      added ? tree->nodes.items[first_new].parent : leaf);
    buffer_add_varint(&writer->columns[COLUMN_BRANCHES], added);
    for (size_t node = first_new; node < tree->nodes.count; node++)
        add_frame(writer, tree->nodes.items[node].name);
}

static void add_thread(struct block_writer *writer, const struct stack_message *stack)
{
    struct buffer *key = &writer->key, *threads = &writer->columns[COLUMN_THREADS];
    key->size = 0;
    buffer_add_u32(key, stack->pid);
    buffer_add_u32(key, stack->tid);
    size_t texts_at = key->size;
    buffer_add_string(key, stack->thread);
    buffer_add_string(key, stack->cgroup);
    size_t known = names_count(writer->threads);
    name_id reference = names_intern(writer->threads, key->data, key->size);
    buffer_add_varint(&writer->columns[COLUMN_THREAD_REFS],
                      reference < known ? reference : REFERENCE_NEW);
    if (reference < known)
        return;
    buffer_add_varint(threads, zigzag_encode(stack->pid - writer->pid));
    buffer_add_varint(threads, zigzag_encode((uint64_t)stack->tid - stack->pid));
    buffer_add(threads, key->data + texts_at, key->size - texts_at);
    writer->pid = stack->pid;
}

static void add_times(struct block_writer *writer, const struct message *message)
{
    const struct stack_message *stack = &message->stack;
    /* No clock gives a later time, and readers refuse one. */
    uint64_t own = MIN(message->time_ns, INT64_MAX / 2) / BLOCK_TICK_NS;
    uint64_t second = own - own % MESSAGE_TICKS;
    unsigned used[MESSAGE_TICKS], count = 0;
    for (unsigned tick = 0; tick < MESSAGE_TICKS; tick++)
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

static void add_weight(struct block_writer *writer, const struct stack_message *stack)
{
    bool differs = stack->weight != stack->count * writer->unit;
    buffer_add_varint(&writer->columns[COLUMN_WEIGHTS], differs);
    if (!differs)
        return;
    buffer_add_varint(&writer->columns[COLUMN_WEIGHTS], stack->weight);
    writer->unit = stack->count ? stack->weight / stack->count : writer->unit;
}

void block_writer_add(struct block_writer *writer, const struct message *message)
{
    add_times(writer, message);
    add_thread(writer, &message->stack);
    add_stack(writer, message->stack.stack);
    add_weight(writer, &message->stack);
    writer->entries++;
}

bool block_writer_is_full(const struct block_writer *writer)
{
    size_t bytes = 0;
    for (enum block_column column = 0; column < COLUMN_COUNT; column++)
        bytes += writer->columns[column].size;
    return bytes >= FULL_BYTES || writer->entries >= FULL_ENTRIES ||
           writer->text_bytes > BLOCK_MAX_TEXT_BYTES - BLOCK_MAX_STACK_BYTES;
}

static void write_origins(const struct block_writer *writer, const struct profile *known,
                          struct buffer *out)
{
    AUTO(map_release) struct map files = { 0 };
    for (size_t i = 0, next = 0; i < writer->names.count && out->size < MAX_EXTRA_BYTES; i++) {
        const char *frame = names_text(writer->tree->names, writer->names.items[i]);
        name_id name = names_find(known->names, frame, strlen(frame));
        const struct origin *origin = name ? profile_origin(known, name) : NULL;
        if (!origin || names_length(known->names, origin->path) +
                               names_length(known->names, origin->build_id) >
                           BLOCK_MAX_FILE_BYTES)
            continue;
        buffer_add_varint(out, i - next);
        next = i + 1;
        uint64_t file = (uint64_t)origin->path << 32 | origin->build_id;
        uint64_t reference = map_number(&files, file);
        buffer_add_varint(out, reference);
        if (reference == REFERENCE_NEW) {
            map_set_number(&files, file, files.count + 1);
            buffer_add_string(out, names_text(known->names, origin->path));
            buffer_add_string(out, names_text(known->names, origin->build_id));
        }
        buffer_add_varint(out, origin->address ^ spelled_address(frame));
    }
}

static void write_column(const struct block_writer *writer, enum block_column column,
                         const struct profile *known, struct buffer *body)
{
    AUTO(buffer_release) struct buffer made = { 0 };
    if (column == COLUMN_TIMES && writer->entries)
        buffer_add_varint(&made,
                          zigzag_encode(writer->first_tick - writer->start_ns / BLOCK_TICK_NS));
    if (column == COLUMN_ORIGINS && known)
        write_origins(writer, known, &made);
    for (size_t i = 0; column == COLUMN_NOTES && known && i < known->notes.count; i++)
        if (i < BLOCK_MAX_NOTES && made.size + strlen(known->notes.items[i]) < MAX_EXTRA_BYTES)
            buffer_add_string(&made, known->notes.items[i]);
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
    for (enum block_column column = 0; column < COLUMN_COUNT; column++) {
        write_column(writer, column, extras.known, &body);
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
    /* A flush gives the next column code tables of its own. */
    for (size_t column = 0, at = 0; column < COLUMN_COUNT; at = ends[column++]) {
        ZSTD_inBuffer input = { body.data + at, ends[column] - at, 0 };
        if (ZSTD_compressStream2(packer, &packed, &input,
                                 column + 1 < COLUMN_COUNT ? ZSTD_e_flush : ZSTD_e_end))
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
