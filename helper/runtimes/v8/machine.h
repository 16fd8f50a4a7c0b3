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

/* For baseline code, which has builtins build its frame and take it down. */
struct v8_frame_state v8_baseline_state_at(uint64_t offset);
