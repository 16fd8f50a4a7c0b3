#include "runtimes/v8/builtins.h"

enum {
    MIN_BUILTINS = 1000,
    MAX_BUILTINS = 8192,
    COMPARED_BYTES = 256,
};

static const char code_accessor[] = "_ZN2v88internal23DefaultEmbeddedBlobCodeEv";

static int compare_builtins(const void *a, const void *b)
{
    const struct v8_builtin *first = a, *second = b;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

/* Nothing says how many there are, but with their padding they fill the code. */
static bool read_table(struct v8_builtins *all, struct cursor table, size_t entry_bytes)
{
    uint64_t filled = 0;
    cursor_seek(&table, V8_BLOB_TABLE);
    for (uint32_t number = 0; filled < all->code.size && number < MAX_BUILTINS; number++) {
        struct cursor entry = cursor_slice(&table, 1, entry_bytes);
        uint64_t offset = cursor_u32(&entry), size = cursor_u32(&entry);
        if (!size || offset % V8_CODE_ALIGNMENT || offset + size > all->code.size)
            break;
        filled += (size + V8_CODE_ALIGNMENT) & -V8_CODE_ALIGNMENT;
        *ARRAY_PUSH(&all->sorted) = (struct v8_builtin){ number, offset, size, NULL };
    }
    if (all->sorted.count < MIN_BUILTINS)
        return false;
    qsort(all->sorted.items, all->sorted.count, sizeof(*all->sorted.items), compare_builtins);
    return true;
}

struct error *v8_builtins_read(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_builtins *all)
{
    all->target = target;
    uint64_t code = runtime_symbol(target, "v8_Default_embedded_blob_code_");
    uint64_t data = runtime_symbol(target, "v8_Default_embedded_blob_data_");
    uint64_t size = runtime_symbol(target, "v8_Default_embedded_blob_code_size_");
    /* Before V8 13 there are accessors, which even a stripped file exports. */
    if (runtime_symbol(target, code_accessor)) {
        code = v8_accessor_result(target, code_accessor, 0);
        data = v8_accessor_result(target, "_ZN2v88internal23DefaultEmbeddedBlobDataEv", 0);
        size = v8_accessor_result(target, "_ZN2v88internal27DefaultEmbeddedBlobCodeSizeEv", 0);
    } else if (size) {
        size = remote_u32(target->memory, size);
    }
    struct cursor bytes = image_bytes_at(target->image, code - target->bias);
    struct cursor table = image_bytes_at(target->image, data - target->bias);
    /* The size is a constant, whereas the addresses wait for the dynamic linker. */
    if (size && (!code || !data || !bytes.size || !table.size))
        return error_new(ERROR_BUSY, "it is still being loaded");
    all->code = (struct code_copy){ code - target->bias, bytes.data, size };

    if (size > bytes.size || !read_table(all, table, layout->version.blob_entry_bytes))
        return error_new(ERROR_UNSUPPORTED, "this build's table of builtins cannot be found");
    return NULL;
}

void v8_builtins_release(struct v8_builtins *all)
{
    ARRAY_EACH (builtin, &all->sorted)
        free(builtin->name);
    free(all->sorted.items);
    MAP_EACH (entry, &all->states)
        free(entry->value.pointer);
    map_release(&all->states);
}

static bool is_copy(struct v8_builtins *all, const struct mapping *mapping)
{
    uint8_t head[COMPARED_BYTES];
    if (mapping->end - mapping->start < all->code.size)
        return false;
    if (mapping->start != all->last_copy &&
        remote_read(all->target->memory, mapping->start, head, sizeof(head)) &&
        memcmp(head, all->code.bytes, sizeof(head)) == 0)
        all->last_copy = mapping->start;
    return mapping->start == all->last_copy;
}

/* Past the end if the pc is in no builtin. */
static uint64_t offset_of_pc(struct v8_builtins *all, const struct walk *walk)
{
    const struct mapping *mapping = walk->mapping;
    if (walk->site && mapping->module->tables.image == all->target->image)
        return walk_pc(walk) - mapping->bias - all->code.start;
    return !walk->site && is_copy(all, mapping) ? walk_pc(walk) - mapping->start : UINT64_MAX;
}

static int compare_offset(const void *key, const void *element)
{
    const struct v8_builtin *builtin = element;
    uint64_t offset = *(const uint64_t *)key;
    return offset < builtin->offset ? -1 : offset - builtin->offset >= builtin->size;
}

static char *read_name(const struct v8_builtins *all, size_t index)
{
    char name[128];
    uint64_t text =
        v8_accessor_result(all->target, "_ZN2v88internal8Builtins4nameENS0_7BuiltinE", index);
    AUTO(buffer_release) struct buffer symbol = { 0 };
    if (remote_string(all->target->memory, text, name, sizeof(name)))
        buffer_printf(&symbol, "Builtins_%s", name);
    else
        buffer_printf(&symbol, "[builtin %zu]", index);
    return buffer_take_text(&symbol);
}

static struct v8_frame_state state_at(struct v8_builtins *all, const struct v8_builtin *builtin,
                                      uint64_t offset)
{
    struct v8_frame_state *state = map_pointer(&all->states, offset);
    if (!state) {
        struct code_copy code = { builtin->offset, all->code.bytes + builtin->offset,
                                  builtin->size };
        state = xmalloc(sizeof(*state));
        *state = v8_frame_state_at(&code, offset);
        map_set_pointer(&all->states, offset, state);
    }
    return *state;
}

const struct v8_builtin *v8_builtins_find(struct v8_builtins *all, const struct walk *walk,
                                          struct v8_frame_state *state)
{
    uint64_t offset = offset_of_pc(all, walk);
    if (offset >= all->code.size)
        return NULL;
    struct v8_builtin *builtin =
        bsearch(&offset, all->sorted.items, all->sorted.count, sizeof(*builtin), compare_offset);
    if (!builtin)
        return NULL;
    if (!builtin->name)
        builtin->name = read_name(all, builtin->number);
    *state = walk->arrival == ARRIVAL_RETURN ? (struct v8_frame_state){ V8_FRAMED, 0 }
                                             : state_at(all, builtin, offset);
    return builtin;
}
