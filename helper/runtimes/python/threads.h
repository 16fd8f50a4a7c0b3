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

struct python_thread {
    uint64_t pthread, state;
};

/* The states of the first interpreter as they once were, so that a search need not go through
 * thousands. All zeros is empty. */
struct python_index {
    ARRAY(struct python_thread) by_pthread;
    uint64_t newest_serial, oldest_pthread;
};

/* Not while capture() may run. */
void python_index_read(struct python_index *index, const struct python_build *build,
                       struct remote *memory);

/* For capture(). A thread that Python does not know gets none, or a neighbour's, whose frames fit
 * none of its native ones. */
struct python_states python_states_of(const struct python_build *build, struct interpreter *notes,
                                      const struct python_index *index, const struct sample *sample,
                                      struct captured_stack *captured_stack);

/* The first interpreter that was made, or 0. */
uint64_t python_main_interpreter(const struct python_build *build, struct remote *memory);

uint64_t python_innermost_frame(const struct python_layout *layout, struct remote *memory,
                                uint64_t state);
