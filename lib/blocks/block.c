#include "blocks/layout.h"

#include <zstd.h>

static struct error *damaged(const char *part)
{
    return error_new(ERROR_MALFORMED, "a block of stacks is damaged in its %s", part);
}

static void read_quality(struct cursor *bytes, struct quality *quality)
{
    quality->samples += cursor_varint(bytes);
    quality->lost += cursor_varint(bytes);
    quality->truncated += cursor_varint(bytes);
    quality->unnamed += cursor_varint(bytes);
    quality->late += cursor_varint(bytes);
}

struct error *block_read_head(struct cursor bytes, struct block_head *head)
{
    *head = (struct block_head){ 0 };
    const void *magic = cursor_bytes(&bytes, strlen(BLOCK_MAGIC));
    unsigned version = cursor_u8(&bytes);
    if (!magic || memcmp(magic, BLOCK_MAGIC, strlen(BLOCK_MAGIC)) != 0 || !version)
        return damaged("head");
    if (version > BLOCK_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "a block of stacks is of version %u, and this release reads up to %d: "
                         "use a later one",
                         version, BLOCK_VERSION);
    struct block_job *job = &head->job;
    const char **texts[] = { &job->id,     &job->name, &job->kind,  &job->request,
                             &job->target, &job->host, &job->title, &job->owner };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = cursor_string(&bytes);
    job->scale = cursor_varint(&bytes);
    job->started_ns = cursor_varint(&bytes);
    head->number = cursor_varint(&bytes);
    head->first_sequence = cursor_varint(&bytes);
    head->entries = cursor_varint(&bytes);
    head->start_ns = cursor_varint(&bytes);
    head->end_ns = head->start_ns + cursor_varint(&bytes);
    read_quality(&bytes, &head->before);
    head->after = head->before;
    read_quality(&bytes, &head->after);
    head->slowdown = cursor_varint(&bytes);
    head->body = cursor_slice(&bytes, cursor_left(&bytes), 1);
    if (bytes.overrun || bytes.size > BLOCK_MAX_BYTES || !*job->id || !job->scale ||
        !head->slowdown || !head->first_sequence || head->first_sequence > INT64_MAX ||
        head->entries > BLOCK_MAX_ENTRIES || head->end_ns < head->start_ns ||
        head->end_ns > INT64_MAX)
        return damaged("head");
    return NULL;
}

struct decoder {
    const struct block_head *head;
    struct block *block;
    struct cursor columns[COLUMN_COUNT];
    ARRAY(uint32_t) leaves, name_bytes;
    uint64_t tick, pid, unit, text_bytes;
    bool invalid;
};

static void decoder_release(struct decoder *decoder)
{
    free(decoder->leaves.items);
    free(decoder->name_bytes.items);
}
DEFINE_AUTO_VALUE(decoder_release, struct decoder)

static uint64_t next_number(struct decoder *decoder, enum block_column column)
{
    uint64_t number = cursor_varint(&decoder->columns[column]);
    decoder->invalid |= decoder->columns[column].overrun;
    return number;
}

static const char *next_text(struct decoder *decoder, enum block_column column)
{
    const char *text = cursor_string(&decoder->columns[column]);
    decoder->invalid |= decoder->columns[column].overrun;
    return text;
}

/* Returns false for a new item, whose index is `known`. So is one that is out of range. */
static bool next_reference(struct decoder *decoder, enum block_column column, size_t known,
                           uint32_t *index)
{
    uint64_t reference = next_number(decoder, column);
    decoder->invalid |= reference > known;
    *index = reference == REFERENCE_NEW || reference > known ? known : reference - 1;
    return *index < known;
}

static uint32_t next_name(struct decoder *decoder)
{
    uint32_t index;
    if (next_reference(decoder, COLUMN_FRAMES, decoder->block->names.count, &index))
        return index;
    const char *name = next_text(decoder, COLUMN_NAMES);
    /* These would forge a frame, or a line of folded text. */
    size_t length = strcspn(name, ";\r\n");
    decoder->invalid |= name[length] != '\0';
    *ARRAY_PUSH(&decoder->block->names) = name;
    *ARRAY_PUSH(&decoder->name_bytes) = length;
    return index;
}

static uint32_t next_leaf(struct decoder *decoder)
{
    struct block *block = decoder->block;
    uint32_t index;
    if (next_reference(decoder, COLUMN_STACK_REFS, decoder->leaves.count, &index))
        return decoder->leaves.items[index];
    uint64_t node = next_number(decoder, COLUMN_BRANCHES);
    uint64_t frames = next_number(decoder, COLUMN_BRANCHES);
    if (node >= block->nodes.count) {
        decoder->invalid = true;
        return 0;
    }
    for (; frames && !decoder->invalid; frames--) {
        uint32_t name = next_name(decoder);
        uint32_t bytes =
            block->nodes.items[node].text_bytes + (node != 0) + decoder->name_bytes.items[name];
        decoder->invalid |= bytes > BLOCK_MAX_STACK_BYTES;
        *ARRAY_PUSH(&block->nodes) = (struct block_node){ node, name, bytes };
        node = block->nodes.count - 1;
    }
    decoder->invalid |= !block->nodes.items[node].text_bytes;
    return *ARRAY_PUSH(&decoder->leaves) = node;
}

static uint32_t next_thread(struct decoder *decoder)
{
    uint32_t index;
    if (next_reference(decoder, COLUMN_THREAD_REFS, decoder->block->threads.count, &index))
        return index;
    struct block_thread *thread = ARRAY_PUSH(&decoder->block->threads);
    thread->pid = decoder->pid += zigzag_decode(next_number(decoder, COLUMN_THREADS));
    thread->tid = decoder->pid + zigzag_decode(next_number(decoder, COLUMN_THREADS));
    thread->name = next_text(decoder, COLUMN_THREADS);
    thread->cgroup = next_text(decoder, COLUMN_THREADS);
    return index;
}

/* Returns how many ticks the last one is past the first. */
static uint64_t read_counts(struct decoder *decoder, struct block_entry *entry)
{
    uint64_t first = decoder->tick % MESSAGE_TICKS, tick = first;
    uint64_t shape = next_number(decoder, COLUMN_COUNTS);
    entry->count = shape ? next_number(decoder, COLUMN_COUNTS) : 1;
    entry->first_tick = decoder->block->ticks.count;
    for (uint64_t i = 0; i < (shape ? shape - 1 : 1) && !decoder->invalid; i++) {
        uint64_t gap = i ? next_number(decoder, COLUMN_COUNTS) : 0;
        uint64_t count = shape ? next_number(decoder, COLUMN_COUNTS) : 1;
        decoder->invalid |= (i && !gap) || gap >= MESSAGE_TICKS - tick || count > UINT16_MAX;
        tick += gap;
        *ARRAY_PUSH(&decoder->block->ticks) = (struct block_tick){ tick, count };
        entry->tick_count++;
    }
    return tick - first;
}

static void read_entry(struct decoder *decoder)
{
    const struct block_head *head = decoder->head;
    struct block_entry entry = { 0 };
    decoder->tick += zigzag_decode(next_number(decoder, COLUMN_TIMES));
    entry.time_ns = decoder->tick * BLOCK_TICK_NS;
    entry.thread = next_thread(decoder);
    entry.leaf = next_leaf(decoder);
    uint64_t span = read_counts(decoder, &entry);
    entry.weight = entry.count * decoder->unit;
    if (next_number(decoder, COLUMN_WEIGHTS)) {
        entry.weight = next_number(decoder, COLUMN_WEIGHTS);
        decoder->unit = entry.count ? entry.weight / entry.count : decoder->unit;
    }
    decoder->text_bytes += decoder->block->nodes.items[entry.leaf].text_bytes;
    decoder->invalid |= decoder->tick < head->start_ns / BLOCK_TICK_NS ||
                        decoder->tick > head->end_ns / BLOCK_TICK_NS ||
                        decoder->tick + span > head->end_ns / BLOCK_TICK_NS ||
                        decoder->text_bytes > BLOCK_MAX_TEXT_BYTES;
    *ARRAY_PUSH(&decoder->block->entries) = entry;
}

static void read_origins(struct decoder *decoder)
{
    struct block *block = decoder->block;
    ARRAY(struct block_origin) files = { 0 };
    for (uint64_t name = 0; cursor_left(&decoder->columns[COLUMN_ORIGINS]); name++) {
        uint64_t skipped = next_number(decoder, COLUMN_ORIGINS);
        decoder->invalid |= skipped >= block->names.count - name;
        if (decoder->invalid)
            break;
        name += skipped;
        uint32_t file;
        if (!next_reference(decoder, COLUMN_ORIGINS, files.count, &file)) {
            struct block_origin *added = ARRAY_PUSH(&files);
            *added = (struct block_origin){ .path = next_text(decoder, COLUMN_ORIGINS) };
            added->build_id = next_text(decoder, COLUMN_ORIGINS);
            decoder->invalid |=
                strlen(added->path) + strlen(added->build_id) > BLOCK_MAX_FILE_BYTES;
        }
        struct block_origin origin = files.items[file];
        origin.frame = block->names.items[name];
        origin.address = next_number(decoder, COLUMN_ORIGINS) ^ spelled_address(origin.frame);
        *ARRAY_PUSH(&block->origins) = origin;
    }
    free(files.items);
}

static struct error *unpack(struct decoder *decoder)
{
    const struct cursor *packed = &decoder->head->body;
    unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
    /* Its codes for "unknown" and "error" are large too. */
    if (size > BLOCK_MAX_BYTES)
        return damaged("size");
    char *bytes = decoder->block->bytes = xmalloc(size + 1);
    if (ZSTD_decompress(bytes, size, packed->data, packed->size) != size)
        return damaged("compressed part");
    struct cursor body = cursor_over(bytes, size);
    for (enum block_column column = 0; column < COLUMN_COUNT; column++)
        decoder->columns[column] = cursor_slice(&body, cursor_varint(&body), 1);
    return body.overrun ? damaged("columns") : NULL;
}

struct error *block_decode(const struct block_head *head, struct block *block)
{
    AUTO(decoder_release) struct decoder decoder = { .head = head, .block = block };
    decoder.tick = head->start_ns / BLOCK_TICK_NS;
    decoder.unit = head->job.scale;
    TRY(unpack(&decoder));
    *ARRAY_PUSH(&block->nodes) = (struct block_node){ 0 };
    while (block->entries.count < head->entries && !decoder.invalid)
        read_entry(&decoder);
    if (!decoder.invalid)
        read_origins(&decoder);
    while (cursor_left(&decoder.columns[COLUMN_NOTES]) && block->notes.count < BLOCK_MAX_NOTES)
        *ARRAY_PUSH(&block->notes) = next_text(&decoder, COLUMN_NOTES);
    for (enum block_column column = 0; column < COLUMN_COUNT; column++)
        decoder.invalid |= cursor_left(&decoder.columns[column]) > 0;
    return decoder.invalid ? damaged("entries") : NULL;
}

void block_release(struct block *block)
{
    free(block->names.items);
    free(block->nodes.items);
    free(block->threads.items);
    free(block->entries.items);
    free(block->ticks.items);
    free(block->origins.items);
    free(block->notes.items);
    free(block->bytes);
    *block = (struct block){ 0 };
}

struct stack_message block_stack(const struct block *block, const struct block_entry *entry)
{
    const struct block_thread *thread = &block->threads.items[entry->thread];
    struct stack_message stack = { .pid = thread->pid,
                                   .tid = thread->tid,
                                   .thread = thread->name,
                                   .cgroup = thread->cgroup,
                                   .count = entry->count,
                                   .weight = entry->weight };
    for (uint32_t i = 0; i < entry->tick_count; i++) {
        const struct block_tick *tick = &block->ticks.items[entry->first_tick + i];
        stack.ticks[tick->tick] = tick->count;
    }
    return stack;
}

const char *block_stack_text(const struct block *block, uint32_t leaf, struct buffer *text)
{
    const struct block_node *nodes = block->nodes.items;
    text->size = 0;
    char *start = buffer_reserve(text, nodes[leaf].text_bytes);
    text->size = nodes[leaf].text_bytes;
    for (const struct block_node *node = &nodes[leaf]; node != nodes; node = &nodes[node->parent]) {
        uint32_t at = nodes[node->parent].text_bytes;
        if (node->parent)
            start[at++] = ';';
        memcpy(start + at, block->names.items[node->name], node->text_bytes - at);
    }
    return buffer_text(text);
}
