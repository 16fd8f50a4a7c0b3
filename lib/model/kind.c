#include "model/kind.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/frame.h"

static const struct profile_kind allocation_count = { "alloc",
                                                      "Allocation Count Flame Graph",
                                                      "mem",
                                                      "allocations",
                                                      UNIT_COUNT,
                                                      .ignores_hz = true,
                                                      .pprof_type = "alloc_objects",
                                                      .value = "count" };
static const struct profile_kind held_count = { "heap",
                                                "Held Objects Flame Graph",
                                                "mem",
                                                "objects",
                                                UNIT_COUNT,
                                                .ignores_hz = true,
                                                .pprof_type = "inuse_objects",
                                                .value = "count" };

static const struct profile_kind disk_time = { "disk",
                                               "Disk I/O Time Flame Graph",
                                               "vfs",
                                               "microseconds",
                                               UNIT_NANOSECONDS,
                                               .ignores_hz = true,
                                               .pprof_type = "disk_time",
                                               .value = "time" };

const struct profile_kind profile_kinds[] = {
    { "cpu", "CPU Flame Graph", "mixed", "samples", .unit = UNIT_NANOSECONDS },
    { "offcpu", "Off-CPU Flame Graph", "offcpu", "microseconds", UNIT_NANOSECONDS,
      .ignores_hz = true },
    { "wall", "Wall-Clock Flame Graph", "wall", "microseconds", .unit = UNIT_NANOSECONDS },
    { "lock", "Lock Contention Flame Graph", "lock", "microseconds", UNIT_NANOSECONDS, .hz = 199,
      .other_side = FRAME_HELD_BY },
    { "offwake", "Off-Wake Flame Graph", "offwake", "microseconds", UNIT_NANOSECONDS,
      .ignores_hz = true, .other_side = FRAME_WOKEN_BY },
    { "csw", "Context Switch Flame Graph", "wakeup", "switches", UNIT_COUNT, .hz = 999 },
    { "pagefault", "Page Fault Flame Graph", "mem", "faults", UNIT_COUNT, .hz = 999 },
    { "event", "Event Flame Graph", "purple", "events", UNIT_COUNT, .hz = 999 },
    { "disk", "Disk I/O Flame Graph", "vfs", "bytes", UNIT_BYTES, .ignores_hz = true,
      .value = "bytes", .second = &disk_time },
    { "vfs", "File I/O Flame Graph", "vfs", "bytes", UNIT_BYTES, .hz = 499 },
    { "vfs-latency", "File I/O Time Flame Graph", "vfs", "microseconds", UNIT_NANOSECONDS,
      .hz = 499 },
    { "latency", "Function Latency Flame Graph", "hot", "microseconds", UNIT_NANOSECONDS,
      .hz = 499 },
    { "alloc", "Allocation Flame Graph", "mem", "bytes", UNIT_BYTES, .ignores_hz = true,
      .pprof_type = "alloc_space", .value = "bytes", .second = &allocation_count },
    { "heap", "Held Memory Flame Graph", "mem", "bytes", UNIT_BYTES, .ignores_hz = true,
      .pprof_type = "inuse_space", .value = "bytes", .second = &held_count },
    { "dump", "Thread Dump", "dump", "threads", UNIT_COUNT, .ignores_hz = true, .is_dump = true },
};
const size_t profile_kind_count = COUNT_OF(profile_kinds);

const struct profile_kind *profile_kind_find(const char *name)
{
    for (size_t i = 0; i < profile_kind_count; i++)
        if (text_equal(profile_kinds[i].name, name))
            return &profile_kinds[i];
    return NULL;
}

bool profile_kind_is_memory(const struct profile_kind *kind)
{
    return kind && (text_equal(kind->name, "alloc") || text_equal(kind->name, "heap"));
}

const struct profile_kind *profile_kind_other(const struct profile_kind *kind)
{
    if (!kind || !kind->value)
        return NULL;
    return kind->second ?: profile_kind_find(kind->name);
}

const struct profile_kind *profile_kind_of_value(const struct profile_kind *kind, const char *value)
{
    const struct profile_kind *other = profile_kind_other(kind);
    if (!other)
        return NULL;
    return text_equal(kind->value, value) ? kind : text_equal(other->value, value) ? other : NULL;
}
