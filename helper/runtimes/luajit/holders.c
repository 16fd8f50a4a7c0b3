/* Names functions after the fields and upvalues that hold them, nearest to the roots first. */
#include "runtimes/luajit/names.h"

#include "base/text.h"

#include <ctype.h>

enum {
    /* A larger table holds data. */
    MAX_NODES = 2048,
    MAX_PENDING = 1 << 15,
    /* The global state, as far as its registry and the metatables of the basic types. */
    ROOTS_AFTER_JIT_BASE_BYTES = 384,
};

struct holder {
    uint64_t object;
    char *path; /* owned: "ngx.req." for that table */
};

struct search {
    struct lua_names *names;
    struct lua_heap heap;
    ARRAY(struct holder) pending;
};

static void add_holder(struct search *search, uint64_t object, const char *path)
{
    if (object && search->pending.count < MAX_PENDING &&
        !map_number(&search->names->searched, object))
        *ARRAY_PUSH(&search->pending) = (struct holder){ object, xstrdup(path) };
}

static bool is_identifier(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.-/", text[length])))
        length++;
    return length && !text[length];
}

/* A function with a file needs no more than its own name. Others are told apart by their module. */
static void add_function(struct search *search, uint64_t closure, const char *path,
                         const char *name, const struct lua_function *user)
{
    struct lua_function function;
    if (!lua_function_of_closure(search->heap, closure, &function))
        return;
    bool has_file = function.kind == FUNCTION_LUA && function.first_line != LUA_BUILTIN_LINE;
    AUTO(free) char *full = xasprintf("%s%s", has_file || !*name ? "" : path, name);
    lua_names_offer(search->names, &function, full,
                    !user                                     ? NAME_OF_FIELD
                    : text_equal(user->chunk, function.chunk) ? NAME_OF_UPVALUE
                                                              : NAME_OF_FOREIGN_UPVALUE);
    if (function.kind == FUNCTION_LUA)
        add_holder(search, closure, "");
    if (function.kind == FUNCTION_BUILTIN && text_equal(full, "ipairs") &&
        lua_function_of_closure(search->heap, lua_only_upvalue(search->heap, closure, LUA_FUNCTION),
                                &function))
        lua_names_offer(search->names, &function, "(ipairs iterator)", NAME_OF_DEFINITION);
}

static void add_table(struct search *search, uint64_t table, const char *path, const char *name)
{
    char inner[LUA_MAX_NAME_BYTES] = "";
    bool is_unspoken = text_equal(name, "__index") || text_equal(name, "_LOADED") ||
                       (text_equal(path, "package.") && text_equal(name, "loaded"));
    if (*name && !is_unspoken && strlen(path) + strlen(name) + 1 < sizeof(inner))
        stpcpy(stpcpy(stpcpy(inner, path), name), ".");
    add_holder(search, table, inner);
}

/* Userdata have theirs in the same place as tables. */
static void add_metatable(struct search *search, uint64_t object)
{
    if (object)
        add_holder(search,
                   lua_reference(search->heap, object + search->heap.vm->layout->table.metatable),
                   "");
}

static void search_table(struct search *search, uint64_t table, const char *path)
{
    struct lua_heap heap = search->heap;
    const struct lua_layout *layout = heap.vm->layout;
    uint64_t node = lua_reference(heap, table + layout->table.node);
    uint32_t last = remote_u32(heap.memory, table + layout->table.hmask);
    for (uint32_t i = 0; i <= last && last < MAX_NODES; i++, node += LUA_NODE_BYTES) {
        uint64_t closure = lua_value(heap, node, LUA_FUNCTION);
        uint64_t inner = lua_value(heap, node, LUA_TABLE);
        char key[LUA_MAX_NAME_BYTES];
        add_metatable(search, lua_value(heap, node, LUA_USERDATA));
        if (!closure && !inner)
            continue;
        if (!lua_string(heap, lua_value(heap, node + LUA_VALUE_BYTES, LUA_STRING), key,
                        sizeof(key)) ||
            !is_identifier(key))
            *key = '\0';
        if (closure)
            add_function(search, closure, path, key, NULL);
        else
            add_table(search, inner, path, key);
    }
    add_metatable(search, table);
}

static void search_closure(struct search *search, uint64_t closure)
{
    struct lua_heap heap = search->heap;
    const struct lua_layout *layout = heap.vm->layout;
    struct lua_function function;
    if (!lua_function_of_closure(heap, closure, &function) || function.kind != FUNCTION_LUA)
        return;
    uint64_t prototype = lua_prototype_of(heap.vm, &function);
    uint64_t next_name = lua_reference(heap, prototype + layout->prototype.uvinfo);
    uint64_t slot = closure + layout->function.pc;
    for (unsigned left = remote_u8(heap.memory, prototype + layout->prototype.sizeuv); left--;) {
        char name[LUA_MAX_NAME_BYTES] = "";
        if (next_name)
            remote_string(heap.memory, next_name, name, sizeof(name));
        size_t length = strlen(name);
        next_name = length && length + 1 < sizeof(name) ? next_name + length + 1 : 0;
        slot += layout->reference_bytes;
        uint64_t value = lua_reference(heap, lua_reference(heap, slot) + layout->upvalue_v);
        add_function(search, lua_value(heap, value, LUA_FUNCTION), "", name, &function);
        add_table(search, lua_value(heap, value, LUA_TABLE), "", name);
    }
}

static void search_from(struct lua_names *names, struct lua_heap heap, uint64_t root)
{
    struct search search = { .names = names, .heap = heap };
    add_holder(&search, root, "");
    for (size_t i = 0; i < search.pending.count; i++) {
        struct holder holder = search.pending.items[i];
        if (lua_names_may_search(names, heap, holder.object)) {
            if (lua_type_of(heap, holder.object) == LUA_TABLE)
                search_table(&search, holder.object, holder.path);
            else
                search_closure(&search, holder.object);
        }
        free(holder.path);
    }
    free(search.pending.items);
}

void lua_names_search_globals(struct lua_names *names, struct lua_heap heap, uint64_t globals,
                              uint64_t global_state)
{
    const struct lua_layout *layout = heap.vm->layout;
    search_from(names, heap, globals);
    if (!lua_names_may_search(names, heap, global_state))
        return;
    /* Where the other roots lie depends on the commit, and any table will do for a start. */
    uint64_t end = global_state + heap.vm->jit_base + ROOTS_AFTER_JIT_BASE_BYTES;
    for (uint64_t at = global_state; at < end; at += layout->reference_bytes) {
        uint64_t object = lua_value(heap, at, LUA_TABLE);
        if (!object)
            object = lua_reference(heap, at);
        if (lua_type_of(heap, object) == LUA_TABLE)
            search_from(names, heap, object);
    }
}

void lua_names_search_closure(struct lua_names *names, struct lua_heap heap, uint64_t closure)
{
    search_from(names, heap, closure);
}
