/* Names for Lua's functions, which have none of their own. A function is called what its definition
 * was assigned to, or else after a field or upvalue that holds it, as LuaJIT's are.
 *
 * The heap is searched while the target runs. */
#pragma once

#include "base/map.h"
#include "runtimes/lua/heap.h"

/* All zeros is empty. */
struct puc_names {
    struct map by_identity; /* a prototype's, or a C function's address */
    int64_t reads_left;
    uint64_t granted_ns;
};

struct puc_name {
    char *text;       /* NULL if none is known */
    uint64_t closure; /* that a holder's name came from */
    bool is_final;    /* it has been shown, is from the definition, or is ambiguous */
    bool was_sought;
    bool has_named_children;
};

void puc_names_release(struct puc_names *names);

/* Makes it if need be. It lasts until puc_names_release(). */
struct puc_name *puc_name_of(struct puc_names *names, uint64_t identity);

/* Whether a search may run at that time. If so, it may go on until the remote has made *last_read
 * reads, and puc_names_end_search() follows it. */
bool puc_names_begin_search(struct puc_names *names, const struct remote *memory, uint64_t time_ns,
                            unsigned *last_read);
void puc_names_end_search(struct puc_names *names, const struct remote *memory, unsigned last_read);

/* definitions.c: names the functions that are defined within this one. */
void puc_names_search_definitions(struct puc_names *names, struct puc_heap heap, uint64_t prototype,
                                  unsigned last_read);

/* field_names.c: names those that can be reached from these tables and closures, any of which may
 * be 0. */
void puc_names_search_fields(struct puc_names *names, struct puc_heap heap, const uint64_t *roots,
                             size_t root_count, unsigned last_read);
