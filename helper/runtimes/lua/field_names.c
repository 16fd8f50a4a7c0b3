/* Names functions after the fields and upvalues that hold them, nearest to the roots first. A
 * module's own code is collected once it has run, so its functions have no definition left. */
#include "runtimes/lua/names.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

enum {
    MAX_NODES_LOG2 = 12, /* a larger table holds data */
    MAX_HOLDERS = 1 << 14,
    MAX_UPVALUES = 256,
    MAX_NAMES = 1 << 17,
};

struct holder {
    uint64_t object;
    char *owner; /* of a table's C functions, such as "string"; or NULL */
};

struct search {
    struct puc_names *names;
    struct puc_heap heap;
    unsigned last_read;
    struct map seen;
    ARRAY(struct holder) holders;
};

static bool continues(const struct search *search)
{
    return search->heap.memory->reads < search->last_read &&
           search->names->by_identity.count < MAX_NAMES;
}

static void add_holder(struct search *search, uint64_t object, const char *owner)
{
    if (!object || search->holders.count == MAX_HOLDERS || map_number(&search->seen, object))
        return;
    map_set_number(&search->seen, object, 1);
    bool is_unspoken = !owner || !*owner || *owner == '_';
    *ARRAY_PUSH(&search->holders) = (struct holder){ object, is_unspoken ? NULL : xstrdup(owner) };
}

static void offer(struct search *search, uint64_t identity, uint64_t closure, char *text)
{
    struct puc_name *name = puc_name_of(search->names, identity);
    if (!name->is_final && !name->text) {
        name->text = take(&text);
        name->closure = closure;
    } else if (!name->is_final && name->closure != closure && !text_equal(name->text, text)) {
        /* The closures that a factory makes are one function, and none of their names is its name.
         */
        free(take(&name->text));
        name->is_final = true;
    } else if (!name->is_final && closure && strlen(text) < strlen(name->text)) {
        /* An alias tends to say more than the name does. */
        string_replace(&name->text, text);
    }
    free(text);
}

/* `table` is NULL for an upvalue. What a script calls a C function there is only an alias. */
static void add_value(struct search *search, uint64_t value, const struct holder *table,
                      const char *key)
{
    add_holder(search, puc_object_at(search->heap, value, PUC_TABLE), key);
    struct puc_function function = puc_function_at(search->heap, value);
    struct puc_prototype prototype;
    add_holder(search, function.closure, NULL);
    if (!function.address || !*key)
        return;
    if (!function.closure && table && !puc_wraps_coroutine(search->heap, value))
        offer(search, function.address, 0,
              table->owner ? xasprintf("%s.%s", table->owner, key) : xstrdup(key));
    else if (function.closure && puc_prototype_read(search->heap, function.address, &prototype))
        offer(search, puc_prototype_identity(&prototype), function.closure, xstrdup(key));
}

static bool is_name(const char *text)
{
    while (isalnum((unsigned char)*text) || (signed char)*text < 0 ||
           (*text && strchr("_.-/*", *text)))
        text++;
    return !*text;
}

static void search_table(struct search *search, struct holder table)
{
    struct puc_heap heap = search->heap;
    const struct puc_layout *layout = heap.layout;
    uint64_t node = remote_u64(heap.memory, table.object + layout->table.nodes);
    unsigned log2 = remote_u8(heap.memory, table.object + layout->table.node_count_log2);
    for (size_t left = log2 > MAX_NODES_LOG2 ? 0 : 1U << log2; left && continues(search);
         left--, node += layout->table.node_size) {
        if (!puc_object_at(heap, node, PUC_FUNCTION) && !puc_object_at(heap, node, PUC_TABLE))
            continue;
        char key[PUC_MAX_NAME_BYTES] = "";
        if ((remote_u8(heap.memory, node + layout->table.key_type) & PUC_TYPE_MASK) == PUC_STRING)
            puc_string(heap, remote_u64(heap.memory, node + layout->table.key), key, sizeof(key));
        add_value(search, node, &table, is_name(key) ? key : "");
    }
    add_holder(search, remote_u64(heap.memory, table.object + layout->table.metatable), NULL);
}

static void search_closure(struct search *search, uint64_t closure)
{
    struct puc_heap heap = search->heap;
    const struct puc_layout *layout = heap.layout;
    uint64_t prototype = remote_u64(heap.memory, closure + layout->closure.prototype);
    if (!puc_is(heap, prototype, layout->object.is_prototype))
        return;
    puc_names_search_definitions(search->names, heap, prototype, search->last_read);
    char name[PUC_MAX_NAME_BYTES];
    for (uint32_t i = 0; i < MAX_UPVALUES && puc_upvalue_name(heap, prototype, i, name); i++) {
        uint64_t upvalue =
            remote_u64(heap.memory, closure + layout->closure.upvalues + i * sizeof(upvalue));
        uint64_t value = remote_u64(heap.memory, upvalue + layout->upvalue.value);
        add_value(search, value, NULL, is_name(name) ? name : "");
    }
}

void puc_names_search_fields(struct puc_names *names, struct puc_heap heap, const uint64_t *roots,
                             size_t root_count, unsigned last_read)
{
    struct search search = { .names = names, .heap = heap, .last_read = last_read };
    for (size_t i = 0; i < root_count; i++)
        add_holder(&search, roots[i], NULL);
    for (size_t i = 0; i < search.holders.count; i++) {
        struct holder holder = search.holders.items[i];
        if (continues(&search) && puc_is(heap, holder.object, PUC_TABLE))
            search_table(&search, holder);
        else if (continues(&search) && puc_is(heap, holder.object, PUC_FUNCTION))
            search_closure(&search, holder.object);
        free(holder.owner);
    }
    free(search.holders.items);
    map_release(&search.seen);
}
