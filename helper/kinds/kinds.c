#include "kinds/kinds.h"
#include "base/text.h"

static const struct kind *const kinds[] = {
    &cpu_kind,         &offcpu_kind,  &wall_kind,      &lock_kind,  &offwake_kind,
    &disk_kind,        &csw_kind,     &pagefault_kind, &event_kind, &vfs_kind,
    &vfs_latency_kind, &latency_kind, &alloc_kind,     &heap_kind,  &dump_kind,
};

const struct kind *kind_of(const struct profile_kind *named)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i]->name, named->name))
            return kinds[i];
    abort();
}
