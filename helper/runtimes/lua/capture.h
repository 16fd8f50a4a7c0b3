/* What is read while a thread is held: only which functions are called, and where each one is. */
#pragma once

#include "base/buffer.h"
#include "runtimes/lua/threads.h"

enum puc_record_type {
    PUC_RECORD_THREAD, /* the calls that follow are its own */
    PUC_RECORD_CALL,
    PUC_RECORD_END,
    PUC_RECORD_CUT, /* the outer calls would have kept the thread waiting too long */
};

/* A capture is a run of these, innermost first. One that has no last record is unreadable. */
struct puc_record {
    uint64_t type;
    union {
        struct {
            struct puc_thread thread;
            uint64_t shared; /* its global_State */
        };
        struct {
            struct puc_function function;
            uint64_t next_instruction;
        };
    };
};

void puc_capture(struct puc_heap heap, const struct puc_thread *threads, size_t thread_count,
                 struct buffer *out);
