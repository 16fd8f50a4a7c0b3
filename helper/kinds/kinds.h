/* The table of kinds. */
#pragma once

#include "sampler/kind.h"

/* Every row of profile_kinds[] has one. */
const struct kind *kind_of(const struct profile_kind *named);

extern const struct kind cpu_kind, offcpu_kind, wall_kind, lock_kind, offwake_kind, disk_kind,
    csw_kind, pagefault_kind, event_kind, vfs_kind, vfs_latency_kind, latency_kind, alloc_kind,
    heap_kind, dump_kind;
