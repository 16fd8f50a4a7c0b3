/* Addresses in the code that V8 has compiled, and what each stands for. */
#pragma once

#include "runtimes/v8/functions.h"
#include "runtimes/v8/machine.h"

struct v8_place {
    enum v8_code_kind kind;
    struct v8_frame_state state;
    int32_t position; /* of baseline code, if language frames are wanted */

    /* Of optimised code, if language frames are wanted and could be read: */
    frame_id owner;         /* the `frame` of the function that was compiled */
    ARRAY(frame_id) frames; /* innermost first */

    /* These tell when other code has taken the address. */
    uint64_t start, code, positions, deoptimization;
};

/* The rest of it starts as zeros. */
struct v8_places {
    const struct v8_heap *heap;
    struct cursor bytecode_sizes;
    struct v8_functions *functions;
    struct map by_address;
};

void v8_places_release(struct v8_places *all);

/* The walk's place, or NULL if no Code holds its pc. It lasts until the next call. */
const struct v8_place *v8_places_find(struct v8_places *all, struct walk *walk);

/* For a place that has proved wrong. */
void v8_places_forget(struct v8_places *all, const struct walk *walk);
