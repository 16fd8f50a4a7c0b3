/* WebAssembly's functions. V8 keeps their names outside its heap, so they come from a perf map. */
#pragma once

#include "runtimes/v8/heap.h"
#include "runtimes/v8/machine.h"

/* Set the first two, and leave the rest zero. */
struct v8_webassembly {
    struct remote *memory;
    int calls;
    struct map areas; /* the starts of the mappings in which its code has run */
};

void v8_webassembly_release(struct v8_webassembly *wasm);

/* Adds the walk's frame if `marker`, the type of the frame that its frame pointer leads to, shows
 * that it is WebAssembly's. */
bool v8_webassembly_add_marked(struct v8_webassembly *wasm, struct walk *walk, uint64_t marker,
                               struct v8_frame_state *state);

/* For code that is none of JavaScript's, and may not have marked its frame yet. */
bool v8_webassembly_add_unmarked(struct v8_webassembly *wasm, struct walk *walk,
                                 struct v8_frame_state *state);
