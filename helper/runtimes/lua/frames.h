/* Turns captured calls into frames, in runs. A run is what one call of the interpreter's loop is
 * running. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/lua/capture.h"
#include "runtimes/lua/names.h"

struct puc_call;
struct puc_facts;

/* Set `heap` and leave the rest zero. */
struct puc_frames {
    struct puc_heap heap;
    struct puc_names names;
    ARRAY(struct puc_facts *) all_facts;
    struct map functions; /* the latest facts, by their prototype's address */
    struct map known;     /* frames, by a hash of function and instruction */
    ARRAY(struct puc_call) calls;
    ARRAY(struct puc_record) threads;

    /* The result, innermost first. A run's anchor is its thread's entry. */
    ARRAY(frame_id) list;
    ARRAY(struct script_run) runs;
};

void puc_frames_release(struct puc_frames *frames);

/* `in_loop` are the registers of the innermost call of the loop. */
enum captured_stack_outcome puc_frames_read(struct puc_frames *frames, struct walk *walk,
                                            struct cursor capture, const struct registers *in_loop);
