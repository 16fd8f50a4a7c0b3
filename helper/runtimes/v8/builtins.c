#include "runtimes/v8/builtins.h"

enum {
    COMPARED_BYTES = 256
};

static int compare_builtins(const void *a, const void *b)
{
    const struct v8_builtin *first = a, *second = b;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

struct error *v8_builtins_read(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_builtins *all)
{
    all->target = target;
    TRY(v8_embedded_blob(target, layout, &all->blob));
    qsort(all->blob.builtins.items, all->blob.builtins.count, sizeof(*all->blob.builtins.items),
          compare_builtins);
    all->facts = v8_embedded_builtin_facts(target);
    return NULL;
}

void v8_builtins_release(struct v8_builtins *all)
{
    ARRAY_EACH (builtin, &all->blob.builtins)
        free(builtin->name);
    free(all->blob.builtins.items);
    MAP_EACH (entry, &all->states)
        free(entry->value.pointer);
    map_release(&all->states);
}

static bool is_copy(struct v8_builtins *all, const struct mapping *mapping)
{
    uint8_t head[COMPARED_BYTES];
    if (mapping->end - mapping->start < all->blob.code.size)
        return false;
    if (mapping->start != all->last_copy &&
        remote_read(all->target->memory, mapping->start, head, sizeof(head)) &&
        memcmp(head, all->blob.code.bytes, sizeof(head)) == 0)
        all->last_copy = mapping->start;
    return mapping->start == all->last_copy;
}

/* Past the end if the pc is in no builtin. */
static uint64_t offset_of_pc(struct v8_builtins *all, const struct walk *walk)
{
    const struct mapping *mapping = walk->mapping;
    if (walk->site && mapping->module->tables.image == all->target->image)
        return walk_pc(walk) - mapping->bias - all->blob.code.start;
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
    uint64_t text = remote_u64(all->target->memory, all->facts + index * V8_BUILTIN_FACTS_BYTES);
    AUTO(buffer_release) struct buffer symbol = { 0 };
    if (all->facts && remote_string(all->target->memory, text, name, sizeof(name)))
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
        struct code_copy code = { builtin->offset, all->blob.code.bytes + builtin->offset,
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
    if (offset >= all->blob.code.size)
        return NULL;
    struct v8_builtin *builtin =
        bsearch(&offset, all->blob.builtins.items, all->blob.builtins.count, sizeof(*builtin),
                compare_offset);
    if (!builtin)
        return NULL;
    if (!builtin->name)
        builtin->name = read_name(all, builtin->number);
    *state = walk->arrival == ARRIVAL_RETURN ? (struct v8_frame_state){ V8_FRAMED, 0 }
                                             : state_at(all, builtin, offset);
    return builtin;
}
