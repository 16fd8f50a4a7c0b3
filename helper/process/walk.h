/* One sample's user stack, walked from its innermost frame to its root. */
#pragma once

#include "model/frame_table.h"
#include "process/process.h"
#include "request/request.h"

enum {
    WALK_MAX_FRAMES = 16384,
    WALK_THREAD_NAME_BYTES = 64,
};

enum frame_role {
    FRAME_NATIVE,    /* named later, from `site` or `pc` */
    FRAME_COVERED,   /* likewise, but shown only if the language frames are dropped */
    FRAME_GENERATED, /* code that a runtime made and named, but no function of its language */
    FRAME_SCRIPT,
};

struct walked_frame {
    enum frame_role role;
    frame_id name;
    uint64_t pc;           /* within the instruction, also for a return address */
    uint64_t sp;           /* 0 unless it is a native frame */
    struct module *module; /* NULL in anonymous memory */
    struct site *site;     /* NULL unless the module has an image */
};

/* Why a sample that should have language frames has none. */
enum script_miss {
    SCRIPT_NOT_MISSED,
    SCRIPT_LATE,       /* the thread was not held, or moved on */
    SCRIPT_UNREADABLE, /* the runtime was between two states, or what was read did not check out */
};

struct walk {
    const struct request *request;
    struct frame_table *table; /* which lasts for the whole job */
    const struct sample *sample;
    struct process *process;

    /* The frame that the walk is at. A runtime that moves it may point `stack` at another copy,
     * and changes `next_arrival` if the new pc is no return address. */
    struct registers registers;
    enum arrival arrival, next_arrival;
    struct stack stack;
    struct stack interrupted_stack; /* below a handler on an alternate stack, if it was captured */
    const struct mapping *mapping;  /* that holds the pc; NULL if none is known */
    struct site *site;              /* NULL unless the mapping has an image */
    size_t depth;                   /* native frames passed so far */

    ARRAY(struct walked_frame) frames; /* innermost first */
    bool covers_native;
    bool stacks_in_heap;     /* a runtime says so if its threads go from one stack to another */
    const char *thread_name; /* a runtime's own name for the thread, or NULL */
    enum script_miss miss;
    bool whole;
};

/* Fills in everything after `process`, which the caller sets with the fields before it. */
void walk_run(struct walk *walk);

/* The pc, moved back into the call if it is a return address. */
static inline uint64_t walk_pc(const struct walk *walk)
{
    return walk->registers.value[REGISTER_PC] - (walk->arrival == ARRIVAL_RETURN);
}

/* For runtimes: */

static inline bool walk_wants_script(const struct walk *walk)
{
    return walk->request->frames != FRAMES_NATIVE;
}

/* A language's frame, which stays valid for the whole job. Give both of its lines, where known. */
frame_id walk_script_frame(struct walk *walk, struct source_frame source, bool inlined);

/* One that is no function, such as "[garbage collection]". It is shown as it is spelled here. */
frame_id walk_script_label(struct walk *walk, const char *label);

/* For generated code that language frames stand for: `name` is shown only in their place, as by
 * `--frames native`. Call it whether or not language frames are wanted, before adding them. */
void walk_add_stand_in(struct walk *walk, const char *name);

void walk_add_script(struct walk *walk, frame_id frame);

/* For a stub, a trace or the like. */
void walk_add_generated(struct walk *walk, const char *name);

/* Adds the current frame as the native unwinder would, for a runtime that takes it over. */
void walk_add_native(struct walk *walk);

/* The language frames stand for the current native frame, which is then not shown. */
static inline void walk_cover_native(struct walk *walk)
{
    walk->covers_native = true;
}

/* Drops all of the sample's language frames, and counts and marks it. */
static inline void walk_miss_script(struct walk *walk, enum script_miss why)
{
    if (!walk->miss && walk_wants_script(walk))
        walk->miss = why;
}
