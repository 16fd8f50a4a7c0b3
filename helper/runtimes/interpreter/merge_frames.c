/* Puts a captured stack's runs among a walk's native frames. */
#include "runtimes/interpreter/interpreter.h"

static bool lies_in(const struct walked_frame *frame, struct address_range range)
{
    return frame->site && address_range_has(range, frame->pc);
}

static bool is_loop(const struct interpreter *interpreter, const struct walked_frame *frame)
{
    return frame->site && interpreter_in_loop(interpreter, frame->pc);
}

/* How many of the callers of this loop only entered it again. */
static size_t reentry_frames(const struct interpreter *interpreter,
                             const struct walked_frame *frame, const struct walked_frame *end)
{
    for (size_t i = 0; frame + 2 < end && i < INTERPRETER_REENTRY_CALLERS; i++)
        if (lies_in(frame + 2, interpreter->reentry_callers[i]) &&
            !lies_in(frame + 1, interpreter->callback))
            return 2;
    return frame + 1 < end && lies_in(frame + 1, interpreter->reentry);
}

/* Whether it is a call of the loop that has a run of its own. */
static bool starts_run(const struct interpreter *interpreter, const struct walked_frame *frame,
                       const struct walked_frame *end)
{
    return is_loop(interpreter, frame) && !reentry_frames(interpreter, frame, end);
}

static size_t count_loops(const struct interpreter *interpreter, const struct walk *walk)
{
    size_t count = 0;
    ARRAY_EACH (frame, &walk->frames)
        count += starts_run(interpreter, frame, walk->frames.items + walk->frames.count);
    return count;
}

static bool holds_anchor(const struct walked_frame *frame, const struct walked_frame *end,
                         uint64_t anchor)
{
    const struct walked_frame *caller = frame + 1;
    while (caller < end && !caller->sp)
        caller++;
    return frame->sp && caller < end && anchor >= frame->sp && anchor < caller->sp;
}

/* The frame that holds an anchor is in the loop, or in its cold part. Each jumps to the other. */
static void seek_loop(struct interpreter *interpreter, const struct walk *walk)
{
    const struct runtime_target *target = interpreter->loop_is_sought_in;
    if (!target || !interpreter->stack.runs.count)
        return;
    ARRAY_EACH (frame, &walk->frames) {
        if (!holds_anchor(frame, walk->frames.items + walk->frames.count,
                          interpreter->stack.runs.items[0].anchor))
            continue;
        interpreter->loop = interpreter_function_at(target, frame->pc);
        interpreter->loop_cold_part =
            interpreter_branch_target(target, interpreter->loop, BRANCH_JUMP);
        interpreter->loop_is_sought_in = interpreter->loop.end ? NULL : target;
    }
}

static void add_run(const struct script_stack *stack, size_t index, struct walk *walk)
{
    const struct script_run *run = &stack->runs.items[index];
    for (size_t i = run->first; i < run->end; i++)
        walk_add_script(walk, stack->names.items[i]);
}

/* Gives the runs from `next` on to the native frames, by anchor or else in turn, passing over the
 * innermost `idle_loops`. Returns the first run that found no place. */
static size_t place_runs(struct interpreter *interpreter, struct walk *walk, size_t next,
                         size_t idle_loops)
{
    const struct script_stack *stack = &interpreter->stack;
    interpreter->native.count = 0;
    ARRAY_EACH (frame, &walk->frames)
        *ARRAY_PUSH(&interpreter->native) = *frame;
    walk->frames.count = 0;
    const struct walked_frame *end = interpreter->native.items + interpreter->native.count;
    const struct walked_frame *covered_until = interpreter->native.items;
    ARRAY_EACH (frame, &interpreter->native) {
        bool starts = starts_run(interpreter, frame, end), takes_run = false;
        if (starts && idle_loops) {
            idle_loops--;
        } else if (next < stack->runs.count) {
            uint64_t anchor = stack->runs.items[next].anchor;
            takes_run = anchor ? holds_anchor(frame, end, anchor) : starts;
        }
        if (takes_run)
            add_run(stack, next++, walk);
        if (!starts && is_loop(interpreter, frame))
            covered_until = frame + 1 + reentry_frames(interpreter, frame, end);
        if (takes_run || frame < covered_until || lies_in(frame, interpreter->loop_body) ||
            lies_in(frame, interpreter->reentry))
            frame->role = FRAME_COVERED;
        *ARRAY_PUSH(&walk->frames) = *frame;
    }
    return next;
}

/* Returns false if the two stacks cannot be of the same thread and moment. */
static bool merge(struct interpreter *interpreter, struct walk *walk, size_t loops, bool cut)
{
    const struct script_stack *stack = &interpreter->stack;
    size_t runs = stack->runs.count;
    if (!runs)
        return loops <= 1 && !cut;
    uint64_t anchor = stack->runs.items[0].anchor;
    if (!loops && !(anchor && anchor - walk->stack.start < walk->stack.size))
        return true;

    /* A run is pushed just before its loop is called or just after, and likewise popped. So if the
     * counts differ by one, the odd one is the innermost. */
    bool counted = !anchor && walk->whole && !cut;
    size_t next =
        place_runs(interpreter, walk, counted && runs == loops + 1, counted && loops == runs + 1);
    if (walk->whole)
        return next == runs;
    if (anchor && !next && anchor - walk->stack.start >= walk->stack.size)
        return false;
    /* Their loops lie beyond where the native stack was lost. */
    while (next < runs)
        add_run(stack, next++, walk);
    return true;
}

void interpreter_begin(void *state, struct walk *walk, struct cursor capture)
{
    (void)walk;
    ((struct interpreter *)state)->capture = capture;
}

void interpreter_end(void *state, struct walk *walk)
{
    struct interpreter *interpreter = state;
    interpreter->merged = false;
    if (!walk_wants_script(walk))
        return;
    size_t loops = count_loops(interpreter, walk);
    if (!interpreter->capture.size) {
        if (loops)
            walk_miss_script(walk, SCRIPT_LATE);
        return;
    }
    enum captured_stack_outcome outcome =
        captured_stack_read(interpreter->capture, walk, &interpreter->stack);
    bool cut = outcome == CAPTURED_STACK_CUT;
    if (outcome != CAPTURED_STACK_UNREADABLE && interpreter->loop_is_sought_in) {
        seek_loop(interpreter, walk);
        loops = count_loops(interpreter, walk);
    }
    size_t native_count = walk->frames.count;
    if (outcome == CAPTURED_STACK_UNREADABLE || !merge(interpreter, walk, loops, cut)) {
        if (loops || (outcome != CAPTURED_STACK_UNREADABLE && interpreter->stack.runs.count))
            walk_miss_script(walk, SCRIPT_UNREADABLE);
    } else if (loops && (cut || walk->frames.count >= WALK_MAX_FRAMES)) {
        walk->whole = false;
    }
    interpreter->merged = !walk->miss && walk->frames.count > native_count;
}
