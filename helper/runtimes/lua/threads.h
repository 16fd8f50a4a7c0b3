/* Finding the Lua threads that a held thread is running: the one that its program called, and the
 * coroutines that were resumed from there. Nothing lists them. But the interpreter's loop keeps its
 * thread in a register, which its callees save, so it lies near the loop's return addresses. */
#pragma once

#include "ipc/feed.h"
#include "runtimes/lua/heap.h"
#include "symbols/eh_frame.h"

enum {
    PUC_MAX_THREADS = 200, /* Lua's own limit on nested C calls */
    PUC_REMEMBERED_THREADS = 256,
};

struct puc_thread_finder {
    struct address_range loop, resume;
    /* By a hash of their addresses. These are tried first. */
    _Atomic uint64_t remembered[PUC_REMEMBERED_THREADS];
};

struct puc_thread {
    uint64_t address;
    /* Where on the native stack its outermost protected call is; UINT64_MAX if there is none. */
    uint64_t entry;
};

/* Gives them innermost first, and returns how many. `earlier` is the outermost one that this native
 * thread ran before, or 0; it is tried if the stack is longer than its copy. */
size_t puc_threads_find(struct puc_thread_finder *finder, struct puc_heap heap,
                        const struct sample *sample, uint64_t earlier,
                        struct puc_thread out[PUC_MAX_THREADS]);
