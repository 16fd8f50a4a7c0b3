/* V8's builtins and bytecode handlers: generated code that is embedded in its file, with neither
 * unwind tables nor exported symbols. Each isolate may run them from a copy near its own code. */
#pragma once

#include "runtimes/v8/layout.h"
#include "runtimes/v8/x86_64.h"

struct v8_builtin {
    uint32_t number, offset, size;
    char *name; /* as in V8's symbol table, once v8_builtins_find() has returned it */
};

struct v8_builtins {
    const struct runtime_target *target;
    struct code_copy code; /* at its address in the image */
    ARRAY(struct v8_builtin) sorted;
    uint64_t last_copy;
    struct map states;
};

struct error *v8_builtins_read(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_builtins *all);
void v8_builtins_release(struct v8_builtins *all);

/* The builtin that the walk is in, with the state of its frame; or NULL. */
const struct v8_builtin *v8_builtins_find(struct v8_builtins *all, const struct walk *walk,
                                          struct v8_frame_state *state);
