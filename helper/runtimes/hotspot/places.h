/* What has been worked out about the addresses in a VM's code cache, and about its interpreted
 * methods. Both are freed and reused as the VM runs, so an entry serves only the samples that were
 * taken before it was last checked. */
#pragma once

#include "base/map.h"
#include "runtimes/hotspot/hot_method.h"
#include "runtimes/hotspot/machine.h"
#include "runtimes/hotspot/vm.h"

enum place_kind {
    PLACE_COMPILED,
    PLACE_DEOPTIMIZED, /* stands in for a return address, which is kept in the frame */
    PLACE_STUB,
    PLACE_CALL_STUB,
    PLACE_ADAPTER,        /* moves arguments between the interpreter and compiled code */
    PLACE_RETURN_BARRIER, /* the callers are a virtual thread's, and still on the heap */
    PLACE_THAWING,        /* moves such frames back to the stack */
    PLACE_INTERPRETED,
    PLACE_ENTERING, /* an interpreted method that has no frame yet */
    PLACE_LEAVING,  /* or has none any more */
};

enum {
    PLACE_MAX_RULES = 3
};

struct place {
    enum place_kind kind;
    struct blob blob;
    uint64_t checked_ns;

    /* For a return address. */
    bool is_returned_to; /* it can be one */
    uint64_t callee;     /* or 0 if the code does not say */
    const char *routine; /* the callee's name, if it is an intrinsic */

    bool knows_method; /* PLACE_ENTERING: REGISTER_METHOD holds it */
    /* Only on arm64. PLACE_INTERPRETED: the caller's stack pointer may not be in the frame yet.
     * PLACE_ADAPTER: it is not in its register yet. */
    bool is_starting;
    uint32_t pushed_bytes;       /* by such an adapter */
    struct way_back way_back;    /* PLACE_LEAVING */
    uint32_t original_pc_offset; /* PLACE_DEOPTIMIZED */

    /* Ways to the caller, the likeliest first. Check where each leads. */
    struct unwind_rule rules[PLACE_MAX_RULES];
    size_t rule_count;

    /* PLACE_COMPILED: innermost first; none if they cannot be read. */
    bool frames_estimated; /* the inlined ones come from the points around it */
    size_t frame_count;
    frame_id frames[];
};

struct places {
    const struct vm *vm;
    bool every_scope_recorded; /* -XX:+DebugNonSafepoints */
    struct map by_address, methods;
    struct hot_method hot_method;
};

/* Forgets everything. Places last until this is called, or until the next sample. */
void places_clear(struct places *places);

/* Keeps memory bounded. Call it between samples. */
void places_trim(struct places *places);

/* NULL if there is no code there. */
const struct place *places_find(struct places *places, struct walk *walk, uint64_t pc,
                                bool is_return_address);

/* The frame of an interpreted method, or 0 if that is none. The first of `bytecodes` that points
 * into the method is the current one; if there are any, one must. */
frame_id places_method_frame(struct places *places, struct walk *walk, uint64_t method,
                             const uint64_t *bytecodes, size_t count);
