/* Finding the thread states of a sampled thread. It has one in each interpreter that it runs. */
#pragma once

#include "runtimes/interpreter/interpreter.h"
#include "runtimes/python/build.h"

enum {
    PYTHON_MAX_STATES = 8
};

struct python_states {
    size_t count;
    uint64_t items[PYTHON_MAX_STATES]; /* the newest first */
};

/* For capture(). A thread that Python does not know gets none, or a neighbour's, whose frames fit
 * none of its native ones. */
struct python_states python_states_of(const struct python_build *build, struct interpreter *notes,
                                      const struct sample *sample,
                                      struct captured_stack *captured_stack);

uint64_t python_innermost_frame(const struct python_layout *layout, struct remote *memory,
                                uint64_t state);
