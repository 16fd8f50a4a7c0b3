/* Names for Lua's functions, which have none of their own. A function is called what its definition
 * was assigned to, or else after a variable or field that holds it. The caller's name for it is not
 * used: after a tail call, that is another function's.
 *
 * The heap is searched while the target runs. A name is kept by the function's identity, so a
 * search may miss one, but cannot give it to another function. */
#pragma once

#include "base/map.h"
#include "runtimes/luajit/heap.h"

/* Where a name came from, worst first. */
enum name_source {
    NAME_OF_FOREIGN_UPVALUE = 1, /* in another file than the function */
    NAME_OF_FIELD,
    NAME_OF_UPVALUE,
    NAME_OF_DEFINITION,
};

enum {
    LUA_MAX_NAME_BYTES = 128
};

/* All zeros is empty. */
struct lua_names {
    struct map by_identity;
    struct map searched; /* objects by address, and definitions by identity */
    int64_t reads_left;
    uint64_t reads_granted_ns;
};

void lua_names_release(struct lua_names *names);

/* NULL if there is none. It lasts until the next search. */
const char *lua_names_get(const struct lua_names *names, const struct lua_function *function);

void lua_names_offer(struct lua_names *names, const struct lua_function *function, const char *name,
                     enum name_source source);

/* Whether to search this now: it is new, and the searches have not cost too much. */
bool lua_names_may_search(struct lua_names *names, struct lua_heap heap, uint64_t key);

/* Call it before searching, at the time of the sample. */
void lua_names_begin(struct lua_names *names, struct lua_heap heap, uint64_t time_ns);
void lua_names_end(struct lua_names *names, struct lua_heap heap);

/* Lets everything be searched again, and returns true, unless that was done too recently. */
bool lua_names_restart(struct lua_names *names);

/* definitions.c: names the functions that are defined within this one. */
void lua_names_search_definitions(struct lua_names *names, struct lua_heap heap,
                                  const struct lua_function *function);

/* holders.c: names the functions that can be reached from a table of globals and the registry, or
 * from a closure. */
void lua_names_search_globals(struct lua_names *names, struct lua_heap heap, uint64_t globals,
                              uint64_t global_state);
void lua_names_search_closure(struct lua_names *names, struct lua_heap heap, uint64_t closure);
