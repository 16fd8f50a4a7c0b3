/* Ruby's VM in a process: finding it, and the execution context of a sampled thread. */
#pragma once

#include "runtimes/ruby/classes.h"
#include "runtimes/runtime.h"

struct ruby_vm {
    struct ruby_layout layout;
    struct ruby_classes classes;
    uint64_t address;
    /* Offsets, from 3.0 on. */
    struct {
        uint64_t link, threads, running_context;
    } ractor;
    uint64_t running_context; /* the address of that variable, before 3.0 */
};

/* Fills in a zeroed *vm, which must not move afterwards. */
struct error *ruby_vm_find(const struct runtime_target *target, const char *version,
                           struct ruby_vm *vm);

/* `guess` may be any number. */
bool ruby_vm_has_context(const struct ruby_vm *vm, struct remote *memory, uint64_t guess);

/* The context whose native stack holds `sp`, or 0. */
uint64_t ruby_vm_context_at(const struct ruby_vm *vm, struct captured_stack *captured_stack,
                            uint64_t sp);

/* The address just past a context's outermost frame. */
uint64_t ruby_frames_end(const struct ruby_layout *layout, struct remote *memory, uint64_t context);
