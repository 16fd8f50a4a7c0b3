/* V8's builtins and bytecode handlers: generated code that is embedded in its file, with neither
 * unwind tables nor exported symbols. Each isolate may run them from a copy near its own code. */
#pragma once

#include "runtimes/v8/machine.h"
#include "runtimes/v8/table_search.h"

struct v8_builtins {
    const struct runtime_target *target;
    struct v8_blob blob; /* sorted by offset */
    uint64_t facts;
    uint64_t last_copy;
    struct map states;
};

struct error *v8_builtins_read(const struct runtime_target *target, const struct v8_layout *layout,
                               struct v8_builtins *all);
void v8_builtins_release(struct v8_builtins *all);

/* The builtin that the walk is in, with the state of its frame; or NULL. */
const struct v8_builtin *v8_builtins_find(struct v8_builtins *all, const struct walk *walk,
                                          struct v8_frame_state *state);
