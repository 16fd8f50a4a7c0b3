#include "runtimes/lua/names.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sys/param.h>

enum {
    /* These take the collector's time, about 3 us each, and none of the target's. */
    MOST_READS = 20000,
    FEWEST_READS = 2000,
    READS_PER_SECOND = 1000,
};

void puc_names_release(struct puc_names *names)
{
    MAP_EACH (entry, &names->by_identity) {
        struct puc_name *name = entry->value.pointer;
        free(name->text);
        free(name);
    }
    map_release(&names->by_identity);
}

struct puc_name *puc_name_of(struct puc_names *names, uint64_t identity)
{
    struct puc_name *name = map_pointer(&names->by_identity, identity);
    if (!name)
        map_set_pointer(&names->by_identity, identity, name = xcalloc(1, sizeof(*name)));
    return name;
}

bool puc_names_begin_search(struct puc_names *names, const struct remote *memory, uint64_t time_ns,
                            unsigned *last_read)
{
    uint64_t earned = names->granted_ns ? (time_ns - MIN(time_ns, names->granted_ns)) /
                                              (NS_PER_SECOND / READS_PER_SECOND)
                                        : MOST_READS;
    int64_t reads = MIN(names->reads_left + (int64_t)earned, MOST_READS);
    if (reads < FEWEST_READS)
        return false;
    names->granted_ns = time_ns;
    *last_read = memory->reads + reads;
    return true;
}

void puc_names_end_search(struct puc_names *names, const struct remote *memory, unsigned last_read)
{
    names->reads_left = (int64_t)last_read - memory->reads;
}
