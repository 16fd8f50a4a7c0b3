/* The fallback for a VM that cannot be walked: have it write a perf map, which names its compiled
 * methods but says nothing of their frames. */
#pragma once

#include "runtimes/hotspot/vm.h"

struct perf_map {
    const struct runtime_target *target;
    unsigned version;
    bool may_signal;         /* its flags say that SIGQUIT opens its socket */
    bool has_frame_pointers; /* -XX:+PreserveFramePointer */
    uint64_t ask_ns;         /* when to ask next */
};

void perf_map_start(struct perf_map *map, const struct runtime_target *target, const struct vm *vm);

/* Asks again if it is time, as a map goes out of date. */
void perf_map_refresh(struct perf_map *map, uint64_t time_ns);
