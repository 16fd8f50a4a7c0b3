#include "model/frame_table.h"

#include "model/spelling.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void frame_table_release(struct frame_table *table)
{
    free(table->all.items);
    names_free(table->strings);
    map_release(&table->id_of_hash);
    *table = (struct frame_table){ 0 };
}

uint64_t function_hash(const struct function *function)
{
    const char *texts[] = { function->name, function->file, function->path, function->module.path,
                            function->module.build_id };
    uint64_t hash = (uint64_t)function->first_line << 32 | (uint64_t)function->kind << 16;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] && *texts[i])
            hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash + i);
    return hash;
}

static uint64_t hash_of(const struct frame *frame)
{
    uint64_t parts[] = { function_hash(&frame->function), frame->address,
                         (uint64_t)frame->line << 32 | frame->flags };
    return XXH3_64bits(parts, sizeof(parts));
}

static const char *keep(struct frame_table *table, const char *text)
{
    return text && *text ? names_text(table->strings, names_intern_text(table->strings, text))
                         : NULL;
}

frame_id frame_table_find(const struct frame_table *table, const struct frame *frame)
{
    return map_number(&table->id_of_hash, hash_of(frame));
}

frame_id frame_table_add(struct frame_table *table, const struct frame *frame)
{
    uint64_t hash = hash_of(frame);
    frame_id id = map_number(&table->id_of_hash, hash);
    if (id)
        return id;
    struct frame copy = *frame;
    if (!table->strings) {
        table->strings = names_new();
        *ARRAY_PUSH(&table->all) = frame_of_kind(FUNCTION_KIND_STATE, "");
    }
    struct function *function = &copy.function;
    function->name = keep(table, function->name) ?: "";
    function->file = keep(table, function->file);
    function->path = keep(table, function->path);
    function->module = (struct module_file){ keep(table, function->module.path),
                                             keep(table, function->module.build_id) };
    map_set_number(&table->id_of_hash, hash, table->all.count);
    *ARRAY_PUSH(&table->all) = copy;
    return table->all.count - 1;
}

frame_id frame_table_parse(struct frame_table *table, const char *text, size_t length)
{
    AUTO(free) char *copy = xstrndup(text, length);
    struct frame frame = spelling_parse(copy);
    return frame_table_add(table, &frame);
}

size_t frame_table_bytes(const struct frame_table *table)
{
    return (table->strings ? names_bytes(table->strings) : 0) +
           table->all.capacity * sizeof(struct frame) +
           table->id_of_hash.capacity * sizeof(struct map_entry);
}
