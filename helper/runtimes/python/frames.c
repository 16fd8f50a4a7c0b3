#include "runtimes/python/frames.h"

#include "runtimes/python/code.h"

enum {
    CODE_UNIT_BYTES = 2,
    MAX_SHIM_BYTES = 6,
};

struct reading {
    const struct python_build *build;
    const struct python_layout *layout;
    struct remote *memory;
    struct captured_stack *captured_stack;
    uint64_t outermost;
};

/* What is left of one state's frames. */
struct chain {
    uint64_t frame, cframe;
};

/* Without the GIL, a thread may run a copy of its own. */
static uint64_t bytecode_of(struct reading *reading, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t copy = layout_has(layout->frame.bytecode_copy)
                        ? remote_u32(memory, frame + layout->frame.bytecode_copy)
                        : 0;
    if (!copy)
        return code + layout->code.bytecode;
    uint64_t copies = remote_u64(memory, code + layout->code.bytecode_copies);
    return remote_u64(memory, copies + layout->code.copies_items + copy * sizeof(uint64_t));
}

/* How many bytes into its bytecode the frame is. False if it has yet to become a call of its
 * function, or is one of the interpreter's own shims. */
static bool find_position(struct reading *reading, uint64_t frame, uint64_t code, int64_t *offset)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    if (!layout_has(layout->code.bytecode)) {
        *offset = (int32_t)remote_u32(memory, frame + layout->frame.instruction);
        *offset *= layout_has(layout->code.lnotab) ? 1 : CODE_UNIT_BYTES;
        return true;
    }
    *offset = (int64_t)(remote_u64(memory, frame + layout->frame.instruction) -
                        bytecode_of(reading, frame, code));
    /* Further in, it is a true call in any case, and the code need not be read. */
    if (*offset >= MAX_SHIM_BYTES)
        return true;
    int64_t first_traceable = remote_u32(memory, code + layout->code.first_traceable);
    return *offset >= first_traceable * CODE_UNIT_BYTES ||
           remote_u8(memory, frame + layout->frame.owner) == layout->owner.generator;
}

static void add_frame(struct reading *reading, uint64_t frame)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t reference = remote_u64(memory, frame + layout->frame.code);
    struct python_code code = { layout, memory, reference & ~(uint64_t)PYTHON_REFERENCE_TAGS,
                                reading->build->code_type };
    int64_t offset;
    if (!find_position(reading, frame, code.address, &offset))
        return;
    struct captured_stack_frame found = {
        .identity = { code.address, remote_u64(memory, frame + layout->frame.globals),
                      layout_has(layout->frame.function)
                          ? remote_u64(memory, frame + layout->frame.function)
                          : 0 },
        .position = { code.address, offset < 0 ? 0 : offset },
        .describe = python_code_describe,
        .function = &code,
    };
    captured_stack_add(reading->captured_stack, &found);
    reading->outermost = frame;
}

static bool is_entry_frame(const struct reading *reading, uint64_t frame)
{
    const struct python_layout *layout = reading->layout;
    return layout_has(layout->owner.loop) &&
           remote_u8(reading->memory, frame + layout->frame.owner) >= layout->owner.loop;
}

bool python_frame_position(const struct python_layout *layout, struct remote *memory,
                           uint64_t frame, struct code_position *out)
{
    struct reading reading = { .layout = layout, .memory = memory };
    int64_t offset = 0;
    out->code = python_frame_slot(memory, frame + layout->frame.code, 0);
    bool is_call =
        !is_entry_frame(&reading, frame) && find_position(&reading, frame, out->code, &offset);
    out->instruction = offset < 0 ? 0 : offset;
    return is_call;
}

/* The two chains must agree, as they do not while a call is being set up. */
static void leave_cframe(struct reading *reading, struct chain *chain)
{
    captured_stack_end_run(reading->captured_stack, chain->cframe);
    chain->cframe = remote_u64(reading->memory, chain->cframe + reading->layout->cframe.previous);
    if (remote_u64(reading->memory, chain->cframe + reading->layout->cframe.frame) != chain->frame)
        captured_stack_reject(reading->captured_stack);
}

/* Adds the frames of one call of the loop. */
static void add_run(struct reading *reading, struct chain *chain)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    for (bool begun = false; captured_stack_continues(reading->captured_stack); begun = true) {
        uint64_t frame = chain->frame;
        chain->frame = remote_u64(memory, frame + layout->frame.previous);
        if (is_entry_frame(reading, frame)) {
            /* From 3.15 a thread's chain ends with one more, which is no call of the loop. */
            if (begun)
                captured_stack_end_run(reading->captured_stack, frame);
            return;
        }
        add_frame(reading, frame);
        if (!layout_has(layout->frame.owner)) {
            captured_stack_end_run(reading->captured_stack, 0);
            return;
        }
        if (layout_has(layout->frame.is_entry) &&
            remote_u8(memory, frame + layout->frame.is_entry)) {
            leave_cframe(reading, chain);
            return;
        }
        if (!chain->frame) /* a generator that was just unlinked */
            captured_stack_reject(reading->captured_stack);
    }
}

/* Where on the C stack the chain's next call of the loop is. Before 3.11 nothing says. */
static uint64_t next_anchor(struct reading *reading, struct chain chain)
{
    if (!layout_has(reading->layout->owner.loop))
        return layout_has(reading->layout->frame.is_entry) ? chain.cframe : 0;
    while (chain.frame && !is_entry_frame(reading, chain.frame) &&
           captured_stack_continues(reading->captured_stack))
        chain.frame = remote_u64(reading->memory, chain.frame + reading->layout->frame.previous);
    return chain.frame;
}

/* Interpreters can call each other, so their runs are taken in the order of the C stack. */
static struct chain *innermost_chain(struct reading *reading, struct chain *chains, size_t count)
{
    struct chain *best = NULL;
    for (struct chain *chain = chains; chain < chains + count; chain++)
        if (chain->frame && (!best || next_anchor(reading, *chain) < next_anchor(reading, *best)))
            best = chain;
    return best;
}

uint64_t python_frames_add(const struct python_build *build, const struct python_states *states,
                           struct captured_stack *captured_stack)
{
    const struct python_layout *layout = &build->layout;
    struct reading reading = { build, layout, captured_stack->memory, captured_stack, 0 };
    struct chain chains[PYTHON_MAX_STATES], *chain;
    for (size_t i = 0; i < states->count; i++)
        chains[i] = (struct chain){
            python_innermost_frame(layout, reading.memory, states->items[i]),
            layout_has(layout->frame.is_entry)
                ? remote_u64(reading.memory, states->items[i] + layout->thread.cframe)
                : 0,
        };
    while ((chain = innermost_chain(&reading, chains, states->count)) &&
           captured_stack_continues(captured_stack))
        add_run(&reading, chain);
    return reading.outermost;
}
