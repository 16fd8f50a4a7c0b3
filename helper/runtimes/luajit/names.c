#include "runtimes/luajit/names.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <sys/param.h>

enum {
    /* A read takes about 3 us of the collector's time, and none of the target's. */
    MAX_READS = 20000,
    READS_PER_SECOND = 1000,
    MAX_ENTRIES = 1 << 17,
};

struct function_name {
    enum name_source source;
    uint64_t closure;
    bool ambiguous;
    char text[];
};

void lua_names_release(struct lua_names *names)
{
    MAP_EACH (entry, &names->by_identity)
        free(entry->value.pointer);
    map_release(&names->by_identity);
    map_release(&names->searched);
}

const char *lua_names_get(const struct lua_names *names, const struct lua_function *function)
{
    const struct function_name *name = map_pointer(&names->by_identity, function->identity);
    return name && !name->ambiguous ? name->text : NULL;
}

void lua_names_offer(struct lua_names *names, const struct lua_function *function, const char *name,
                     enum name_source source)
{
    struct function_name *known = map_pointer(&names->by_identity, function->identity);
    if (!*name)
        return;
    /* The closures that a factory makes are one function, and none of their names is its name. */
    if (known && known->source == source && known->closure != function->closure)
        known->ambiguous |= !text_equal(known->text, name);
    if (known && known->source >= source)
        return;
    free(known);
    size_t size = strlen(name) + 1;
    known = xmalloc(sizeof(*known) + size);
    *known = (struct function_name){ .source = source, .closure = function->closure };
    memcpy(known->text, name, size);
    map_set_pointer(&names->by_identity, function->identity, known);
}

/* Between begin and end, `reads_left` includes the reads that the remote had already counted. */
void lua_names_begin(struct lua_names *names, struct lua_heap heap, uint64_t time_ns)
{
    if (MAX(names->by_identity.count, names->searched.count) >= MAX_ENTRIES)
        lua_names_release(names);
    uint64_t waited_ns = time_ns - MIN(time_ns, names->reads_granted_ns);
    int64_t earned = names->reads_granted_ns
                         ? (int64_t)(waited_ns / (NS_PER_SECOND / READS_PER_SECOND))
                         : MAX_READS;
    if (earned)
        names->reads_granted_ns = time_ns;
    names->reads_left = MIN(names->reads_left + earned, MAX_READS) + heap.memory->reads;
}

void lua_names_end(struct lua_names *names, struct lua_heap heap)
{
    names->reads_left -= heap.memory->reads;
}

bool lua_names_may_search(struct lua_names *names, struct lua_heap heap, uint64_t key)
{
    if (heap.memory->reads >= names->reads_left || names->searched.count >= MAX_ENTRIES ||
        names->by_identity.count >= MAX_ENTRIES || map_number(&names->searched, key))
        return false;
    map_set_number(&names->searched, key, 1);
    return true;
}

bool lua_names_restart(struct lua_names *names)
{
    if (names->reads_left < MAX_READS * 3 / 4)
        return false;
    map_release(&names->searched);
    return true;
}
