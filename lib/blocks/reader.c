#include "blocks/reader.h"

#include "blocks/columns.h"
#include "blocks/detail_reader.h"
#include "model/spelling.h"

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
    struct columns in;
    ARRAY(uint32_t) leaves, name_bytes;
    uint64_t tick, pid, unit, text_bytes;
};

static void decoder_release(struct decoder *decoder)
{
    free(decoder->leaves.items);
    free(decoder->name_bytes.items);
}
DEFINE_AUTO_VALUE(decoder_release, struct decoder)

static inline uint32_t add_shown(struct block *block, uint32_t parent, uint32_t name,
                                 uint32_t name_bytes)
{
    struct shown_node above = block->shown.items[parent];
    const char *text = block->names.items[name];
    *ARRAY_PUSH(&block->shown) =
        (struct shown_node){ parent, name, above.text_bytes + (parent != 0) + name_bytes,
                             above.process
                                 ?: spelling_is_group(text) ? NULL
                                                            : text };
    return block->shown.count - 1;
}

/* Gives each name the frame that it spells. `names` are their texts, one after another. */
static void parse_names(struct block *block, const void *names, size_t size)
{
    char *text = block->parsed = memcpy(xmalloc(size + 1), names, size);
    for (size_t i = 0; i < block->names.count; i++) {
        size_t length = strlen(text);
        *ARRAY_PUSH(&block->frames) = spelling_parse(text);
        text += length + 1;
    }
}

static void take_shown_stacks(struct block *block)
{
    ARRAY_EACH (node, &block->shown)
        *ARRAY_PUSH(&block->nodes) = (struct node){ .parent = node->parent, .name = node->name };
    ARRAY_EACH (entry, &block->entries)
        entry->leaf = entry->shown_leaf;
}

static uint32_t next_name(struct decoder *decoder)
{
    uint32_t index;
    if (next_reference(&decoder->in, COLUMN_FRAMES, decoder->block->names.count, &index))
        return index;
    const char *name = next_text(&decoder->in, COLUMN_NAMES);
    /* These would forge a frame, or a line of folded text. */
    size_t length = strcspn(name, ";\r\n");
    decoder->in.invalid |= name[length] != '\0';
    *ARRAY_PUSH(&decoder->block->names) = name;
    *ARRAY_PUSH(&decoder->name_bytes) = length;
    return index;
}

static uint32_t next_leaf(struct decoder *decoder)
{
    struct block *block = decoder->block;
    uint32_t index;
    if (next_reference(&decoder->in, COLUMN_STACK_REFS, decoder->leaves.count, &index))
        return decoder->leaves.items[index];
    uint64_t node = next_number(&decoder->in, COLUMN_BRANCHES);
    uint64_t frames = next_number(&decoder->in, COLUMN_BRANCHES);
    if (node >= block->shown.count) {
        decoder->in.invalid = true;
        return 0;
    }
    for (; frames && !decoder->in.invalid; frames--) {
        uint32_t name = next_name(decoder);
        node = add_shown(block, node, name, decoder->name_bytes.items[name]);
        decoder->in.invalid |= block->shown.items[node].text_bytes > BLOCK_MAX_STACK_BYTES;
    }
    decoder->in.invalid |= !block->shown.items[node].text_bytes;
    return *ARRAY_PUSH(&decoder->leaves) = node;
}

static uint32_t next_thread(struct decoder *decoder)
{
    uint32_t index;
    if (next_reference(&decoder->in, COLUMN_THREAD_REFS, decoder->block->threads.count, &index))
        return index;
    struct block_thread *thread = ARRAY_PUSH(&decoder->block->threads);
    thread->pid = decoder->pid += zigzag_decode(next_number(&decoder->in, COLUMN_THREADS));
    thread->tid = decoder->pid + zigzag_decode(next_number(&decoder->in, COLUMN_THREADS));
    thread->name = next_text(&decoder->in, COLUMN_THREADS);
    thread->cgroup = next_text(&decoder->in, COLUMN_THREADS);
    thread->container = cursor_left(&decoder->in.all[COLUMN_CONTAINERS])
                            ? next_text(&decoder->in, COLUMN_CONTAINERS)
                            : "";
    return index;
}

/* Returns how many ticks the last one is past the first. */
static uint64_t read_counts(struct decoder *decoder, struct block_entry *entry)
{
    uint64_t first = decoder->tick % BLOCK_TICKS, tick = first;
    uint64_t shape = next_number(&decoder->in, COLUMN_COUNTS);
    entry->count = shape ? next_number(&decoder->in, COLUMN_COUNTS) : 1;
    entry->first_tick = decoder->block->ticks.count;
    for (uint64_t i = 0; i < (shape ? shape - 1 : 1) && !decoder->in.invalid; i++) {
        uint64_t gap = i ? next_number(&decoder->in, COLUMN_COUNTS) : 0;
        uint64_t count = shape ? next_number(&decoder->in, COLUMN_COUNTS) : 1;
        decoder->in.invalid |= (i && !gap) || gap >= BLOCK_TICKS - tick || count > UINT16_MAX;
        tick += gap;
        *ARRAY_PUSH(&decoder->block->ticks) = (struct block_tick){ tick, count };
        entry->tick_count++;
    }
    return tick - first;
}

static void read_entry(struct decoder *decoder)
{
    const struct block_head *head = decoder->head;
    struct block_entry *entry = ARRAY_PUSH(&decoder->block->entries);
    *entry = (struct block_entry){ 0 };
    decoder->tick += zigzag_decode(next_number(&decoder->in, COLUMN_TIMES));
    entry->time_ns = decoder->tick * BLOCK_TICK_NS;
    entry->thread = next_thread(decoder);
    entry->shown_leaf = next_leaf(decoder);
    uint64_t span = read_counts(decoder, entry);
    entry->weight = entry->count * decoder->unit;
    if (next_number(&decoder->in, COLUMN_WEIGHTS)) {
        entry->weight = next_number(&decoder->in, COLUMN_WEIGHTS);
        decoder->unit = entry->count ? entry->weight / entry->count : decoder->unit;
    }
    if (cursor_left(&decoder->in.all[COLUMN_SECOND_VALUES]))
        entry->second = next_number(&decoder->in, COLUMN_SECOND_VALUES);
    decoder->text_bytes += decoder->block->shown.items[entry->shown_leaf].text_bytes;
    decoder->in.invalid |= decoder->tick < head->start_ns / BLOCK_TICK_NS ||
                           decoder->tick > head->end_ns / BLOCK_TICK_NS ||
                           decoder->tick + span > head->end_ns / BLOCK_TICK_NS ||
                           decoder->text_bytes > BLOCK_MAX_TEXT_BYTES;
}

/* They are for frames that have no detail. */
static void read_origins(struct decoder *decoder, bool are_wanted)
{
    struct block *block = decoder->block;
    ARRAY(struct module_file) files = { 0 };
    for (uint64_t name = 0; cursor_left(&decoder->in.all[COLUMN_ORIGINS]); name++) {
        uint64_t skipped = next_number(&decoder->in, COLUMN_ORIGINS);
        decoder->in.invalid |= skipped >= block->names.count - name;
        if (decoder->in.invalid)
            break;
        name += skipped;
        uint32_t file;
        if (!next_reference(&decoder->in, COLUMN_ORIGINS, files.count, &file)) {
            struct module_file *added = ARRAY_PUSH(&files);
            *added = (struct module_file){ .path = next_text(&decoder->in, COLUMN_ORIGINS) };
            added->build_id = next_text(&decoder->in, COLUMN_ORIGINS);
            decoder->in.invalid |=
                strlen(added->path) + strlen(added->build_id) > BLOCK_MAX_FILE_BYTES;
        }
        uint64_t address = next_number(&decoder->in, COLUMN_ORIGINS);
        if (!are_wanted)
            continue;
        struct frame *frame = &block->frames.items[name];
        frame->function.module = files.items[file];
        frame->address = address ^ spelling_address(block->names.items[name]);
        frame->flags |= FRAME_IS_UNNAMED;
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
    for (enum block_column column = 0; column < COLUMN_DETAIL_VERSION; column++)
        decoder->in.all[column] = cursor_slice(&body, cursor_varint(&body), 1);
    if (body.overrun)
        return damaged("columns");
    for (enum block_column column = COLUMN_DETAIL_VERSION; column < COLUMN_COUNT; column++)
        decoder->in.all[column] = cursor_slice(&body, cursor_varint(&body), 1);
    return NULL;
}

static bool are_used_up(const struct decoder *decoder, enum block_column first,
                        enum block_column end)
{
    while (first < end && !cursor_left(&decoder->in.all[first]))
        first++;
    return first == end && !decoder->in.invalid;
}

struct error *block_decode(const struct block_head *head, enum block_frames frames,
                           struct block *block)
{
    AUTO(decoder_release) struct decoder decoder = { .head = head, .block = block };
    decoder.tick = head->start_ns / BLOCK_TICK_NS;
    decoder.unit = head->job.scale;
    TRY(unpack(&decoder));
    *ARRAY_PUSH(&block->shown) = (struct shown_node){ 0 };
    while (block->entries.count < head->entries && !decoder.in.invalid)
        read_entry(&decoder);
    if (decoder.in.invalid)
        return damaged("entries");
    if (block->names.count && frames != BLOCK_NO_FRAMES)
        parse_names(block, block->names.items[0], decoder.in.all[COLUMN_NAMES].offset);
    /* Detail of a later version is skipped, as the first release skips this one's. */
    if (frames == BLOCK_WHOLE_FRAMES &&
        cursor_varint(&decoder.in.all[COLUMN_DETAIL_VERSION]) != DETAIL_VERSION)
        frames = BLOCK_SHOWN_FRAMES;
    read_origins(&decoder, frames == BLOCK_SHOWN_FRAMES);
    while (cursor_left(&decoder.in.all[COLUMN_NOTES]) && block->notes.count < BLOCK_MAX_NOTES)
        *ARRAY_PUSH(&block->notes) = next_text(&decoder.in, COLUMN_NOTES);
    if (!are_used_up(&decoder, 0, COLUMN_DETAIL_VERSION) ||
        !are_used_up(&decoder, COLUMN_CONTAINERS, COLUMN_COUNT))
        return damaged("entries");
    if (frames == BLOCK_SHOWN_FRAMES)
        take_shown_stacks(block);
    if (frames != BLOCK_WHOLE_FRAMES)
        return NULL;
    detail_read(&decoder.in, block);
    return are_used_up(&decoder, COLUMN_VARIANTS, COLUMN_CONTAINERS) ? NULL : damaged("detail");
}

void block_of_text(const struct block_stack *stack, const char *text, struct block *block)
{
    struct block_entry entry = { stack->time_ns, stack->count, .weight = stack->weight };
    *ARRAY_PUSH(&block->shown) = (struct shown_node){ 0 };
    for (char *rest = block->bytes = xstrdup(text), *name; (name = strsep(&rest, ";"));) {
        *ARRAY_PUSH(&block->names) = name;
        entry.shown_leaf = add_shown(block, entry.shown_leaf, block->names.count - 1, strlen(name));
    }
    for (unsigned tick = 0; tick < BLOCK_TICKS; tick++)
        if (stack->ticks[tick])
            *ARRAY_PUSH(&block->ticks) = (struct block_tick){ tick, stack->ticks[tick] };
    entry.tick_count = block->ticks.count;
    *ARRAY_PUSH(&block->threads) = stack->thread;
    *ARRAY_PUSH(&block->entries) = entry;
    parse_names(block, block->bytes, strlen(text) + 1);
    take_shown_stacks(block);
}
