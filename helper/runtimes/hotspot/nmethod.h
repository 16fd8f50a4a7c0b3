/* A compiled method. At certain points of its code, which are calls and safepoints unless the VM
 * has DebugNonSafepoints, it records a scope: the method and bytecode being run there, and the
 * chain of methods that this one was inlined into. */
#pragma once

#include "runtimes/hotspot/vm.h"

struct nmethod {
    const struct vm *vm;
    uint64_t code;
    uint64_t verified_entry;     /* where the prologue begins */
    uint64_t stubs;              /* where the method's own code ends */
    uint32_t original_pc_offset; /* where in a deoptimized frame its true pc is kept */
    uint64_t method, metadata, scopes, points;
    size_t point_count;
};

struct point {
    uint64_t pc;    /* UINT64_MAX if there is no such point */
    uint32_t scope; /* 0 stands for the compiled method itself */
};

void nmethod_read(const struct vm *vm, const struct blob *blob, struct nmethod *out);

/* The first point at or after `pc`. */
struct point nmethod_point_from(const struct nmethod *nmethod, uint64_t pc);

/* The last point before `pc`, or else the start of the code. */
struct point nmethod_point_before(const struct nmethod *nmethod, uint64_t pc);

/* The innermost of a scope and its callers that is the same call of a method as one of `other`. */
uint32_t nmethod_common_scope(const struct nmethod *nmethod, uint32_t scope, uint32_t other);

enum {
    NMETHOD_MAX_FRAMES = 256
};

/* Spells a scope's frames, innermost first. Returns their number, or 0 if they do not check out. */
size_t nmethod_frames(const struct nmethod *nmethod, uint32_t scope, struct walk *walk,
                      name_id out[NMETHOD_MAX_FRAMES]);
