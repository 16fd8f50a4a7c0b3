/* What V8's machine code says about itself. */
#pragma once

#include "runtimes/runtime.h"
#include "unwind/code/code.h"

/* Generated code keeps a frame pointer, but a prologue, an epilogue and many builtins run on their
 * caller's. This says whether an instruction does, and where its return address then is. */
struct v8_frame_state {
    enum {
        V8_FRAMED,
        V8_RETURN_ON_STACK,    /* `at` bytes above the stack pointer */
        V8_RETURN_IN_REGISTER, /* number `at` */
        V8_RETURN_UNKNOWN,
    } is;
    int32_t at;
};

/* A jump out of `code` is taken for a tail call. */
struct v8_frame_state v8_frame_state_at(const struct code_copy *code, uint64_t address);

/* What one of V8's functions would return, if it only loads a value; otherwise 0. This reaches
 * variables that have no exported symbol. */
uint64_t v8_accessor_result(const struct runtime_target *target, const char *symbol,
                            uint64_t argument);
