#include "model/kind.h"

#include "base/memory.h"
#include "base/text.h"

const struct profile_kind profile_kinds[] = {
    { "cpu", "CPU Flame Graph", "mixed", "samples", .unit = UNIT_NANOSECONDS },
    { "offcpu", "Off-CPU Flame Graph", "offcpu", "microseconds", UNIT_NANOSECONDS,
      .ignores_hz = true },
    { "wall", "Wall-Clock Flame Graph", "wall", "microseconds", .unit = UNIT_NANOSECONDS },
    { "csw", "Context Switch Flame Graph", "wakeup", "switches", UNIT_COUNT, .hz = 999 },
    { "pagefault", "Page Fault Flame Graph", "mem", "faults", UNIT_COUNT, .hz = 999 },
    { "event", "Event Flame Graph", "purple", "events", UNIT_COUNT, .hz = 999 },
    { "vfs", "File I/O Flame Graph", "vfs", "bytes", UNIT_BYTES, .hz = 499 },
    { "vfs-latency", "File I/O Time Flame Graph", "vfs", "microseconds", UNIT_NANOSECONDS,
      .hz = 499 },
    { "latency", "Function Latency Flame Graph", "hot", "microseconds", UNIT_NANOSECONDS,
      .hz = 499 },
};
const size_t profile_kind_count = COUNT_OF(profile_kinds);

const struct profile_kind *profile_kind_find(const char *name)
{
    for (size_t i = 0; i < profile_kind_count; i++)
        if (text_equal(profile_kinds[i].name, name))
            return &profile_kinds[i];
    return NULL;
}
