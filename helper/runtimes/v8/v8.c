/* Node.js. V8's frames lie on the native stack and are linked by frame pointers, so they are walked
 * in the sample's copy. Only the step from a frame's closure to its function needs the hold. */
#include "runtimes/v8/v8.h"

#include "base/text.h"
#include "runtimes/recognition.h"
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/places.h"
#include "runtimes/v8/positions.h"
#include "runtimes/v8/webassembly.h"

static const char BASELINE[] = "[baseline JavaScript]", OPTIMIZED[] = "[optimized JavaScript]";

struct v8 {
    struct v8_heap heap;
    struct v8_builtins builtins;
    struct v8_functions functions;
    struct v8_places places;
    struct v8_webassembly wasm;

    struct cursor capture;
    bool in_handler; /* the sample fell in a bytecode handler that has no frame */
};

static void detach(void *state)
{
    struct v8 *v8 = state;
    v8_webassembly_release(&v8->wasm);
    v8_places_release(&v8->places);
    v8_functions_release(&v8->functions);
    v8_builtins_release(&v8->builtins);
    free(v8);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    struct v8_layout layout;
    TRY(v8_layout_read(target->image, version, &layout));
    struct v8 *v8 = xcalloc(1, sizeof(*v8));
    v8->heap = (struct v8_heap){ target->memory, layout };
    struct error *err = v8_builtins_read(target, &layout, &v8->builtins);
    if (err) {
        detach(v8);
        return err;
    }
    v8->places = (struct v8_places){ .heap = &v8->heap,
                                     .bytecode_sizes = v8_embedded_bytecode_sizes(target->image),
                                     .functions = &v8->functions };
    v8->wasm = (struct v8_webassembly){ .memory = target->memory, .calls = target->calls };
    *state = v8;
    return NULL;
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    const struct v8 *v8 = state;
    v8_capture(&v8->heap.layout, &v8->functions.named, sample, memory, out);
}

static void begin(void *state, struct walk *walk, struct cursor captured)
{
    (void)walk;
    struct v8 *v8 = state;
    v8->capture = captured;
    v8->in_handler = false;
}

/* 0 if the frame has not grown that far. */
static uint64_t frame_slot(struct walk *walk, int offset)
{
    uint64_t address = walk->registers.value[REGISTER_FP] + offset, value;
    return registers_know(&walk->registers, REGISTER_FP) &&
                   address >= walk->registers.value[REGISTER_SP] &&
                   stack_read(&walk->stack, address, &value)
               ? value
               : 0;
}

/* 0 unless the frame is a JavaScript function's. */
static uint64_t frame_closure(struct walk *walk)
{
    return v8_is_pointer(frame_slot(walk, V8_FRAME_CONTEXT)) ? frame_slot(walk, V8_FRAME_FUNCTION)
                                                             : 0;
}

/* False once the sample is to have no language frames. */
static bool reads_script(const struct v8 *v8, struct walk *walk)
{
    if (!v8->capture.size)
        walk_miss_script(walk, SCRIPT_LATE);
    return walk_wants_script(walk) && !walk->miss;
}

/* NULL for a builtin, and if the sample is to have no language frames. */
static const struct v8_function *function_of(struct v8 *v8, struct walk *walk, uint64_t closure)
{
    if (!reads_script(v8, walk))
        return NULL;
    struct v8_shared shared;
    const struct v8_function *function =
        v8_capture_find(v8->capture, closure, &shared)
            ? v8_functions_find(&v8->functions, &v8->heap, walk, shared)
            : NULL;
    if (!function)
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    return function && function->script ? function : NULL;
}

static void add_function(struct walk *walk, const struct v8_function *function, int32_t position)
{
    walk_add_script(walk, position < 0 ? function->frame
                                       : v8_function_frame(function, walk, position, false));
}

static int32_t interpreted_position(const struct v8 *v8, struct walk *walk)
{
    const uint64_t *sampled = walk->sample->user.value;
    uint64_t bytecode = frame_slot(walk, V8_FRAME_BYTECODE);
    /* A handler saves the offset only before it makes a call. */
    bool live = v8->in_handler && walk->depth == 1 && sampled[V8_REGISTER_BYTECODE] == bytecode;
    uint64_t offset = live ? sampled[V8_REGISTER_BYTECODE_OFFSET]
                           : (uint32_t)v8_integer(frame_slot(walk, V8_FRAME_BYTECODE_OFFSET));
    return v8_position_in_bytecode(&v8->heap, bytecode, offset + 1 - v8->heap.layout.bytecode.data);
}

/* A builtin may run in a function's frame: the interpreter, for which the function then stands, or
 * one that builds the frame or takes it down. */
static void add_builtin(struct v8 *v8, struct walk *walk, const char *name, bool interprets,
                        struct v8_frame_state state)
{
    uint64_t closure = state.is == V8_FRAMED ? frame_closure(walk) : 0;
    const struct v8_function *function = closure ? function_of(v8, walk, closure) : NULL;
    /* What is interpreted had a script, so it has been collected since. */
    if (closure && interprets && !function)
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    if (!function || !interprets)
        walk_add_generated(walk, name);
    else
        walk_add_stand_in(walk, name);
    if (function)
        add_function(walk, function, interprets ? interpreted_position(v8, walk) : -1);
}

static void add_baseline(struct v8 *v8, struct walk *walk, const struct v8_place *place)
{
    bool built = place->state.is == V8_FRAMED && frame_slot(walk, V8_FRAME_FUNCTION);
    uint64_t closure = built ? frame_closure(walk) : walk->registers.value[V8_REGISTER_CLOSURE];
    const struct v8_function *function = function_of(v8, walk, closure);
    if (function) {
        walk_add_stand_in(walk, BASELINE);
        add_function(walk, function, place->position);
    } else {
        walk_miss_script(walk, SCRIPT_UNREADABLE);
        walk_add_generated(walk, BASELINE);
    }
}

/* The code was read after the hold, so it must prove to be that of the frame's function. */
static bool matches_frame(struct v8 *v8, struct walk *walk, const struct v8_place *place)
{
    if (place->state.is != V8_FRAMED || !frame_slot(walk, V8_FRAME_FUNCTION))
        return place->frames.count;
    const struct v8_function *function = function_of(v8, walk, frame_closure(walk));
    return function && place->frames.count && function->frame == place->owner;
}

static void add_optimized(struct v8 *v8, struct walk *walk, const struct v8_place *place)
{
    if (reads_script(v8, walk) && matches_frame(v8, walk, place)) {
        walk_add_stand_in(walk, OPTIMIZED);
        ARRAY_EACH (name, &place->frames)
            walk_add_script(walk, *name);
        return;
    }
    if (walk_wants_script(walk) && !walk->miss)
        v8_places_forget(&v8->places, walk);
    walk_miss_script(walk, SCRIPT_UNREADABLE);
    walk_add_generated(walk, OPTIMIZED);
}

/* False if it is not V8's. */
static bool add_compiled(struct v8 *v8, struct walk *walk, struct v8_frame_state *state)
{
    if (v8_webassembly_add_marked(&v8->wasm, walk, frame_slot(walk, V8_FRAME_CONTEXT), state))
        return true;
    const struct v8_place *place = v8_places_find(&v8->places, walk);
    if (!place && v8_webassembly_add_unmarked(&v8->wasm, walk, state))
        return true;
    if (!place) {
        /* It has been collected since. */
        if (frame_closure(walk))
            walk_miss_script(walk, SCRIPT_UNREADABLE);
        return false;
    }
    *state = place->state;
    if (place->kind == V8_KIND_OPTIMIZED)
        add_optimized(v8, walk, place);
    else if (place->kind == V8_KIND_BASELINE)
        add_baseline(v8, walk, place);
    else if (place->kind == V8_KIND_BUILTIN) /* a copy made by --interpreted-frames-native-stack */
        add_builtin(v8, walk, "[interpreted JavaScript]", true, *state);
    else
        walk_add_generated(walk, place->kind == V8_KIND_REGEXP ? "[regular expression]" : "[stub]");
    return true;
}

static bool leave_frameless(struct walk *walk, struct v8_frame_state state)
{
    uint64_t sp = walk->registers.value[REGISTER_SP], pc = 0;
    if (state.is == V8_RETURN_ON_STACK && stack_read(&walk->stack, sp + state.at, &pc))
        sp += state.at + sizeof(pc);
    else if (state.is == V8_RETURN_IN_REGISTER)
        pc = walk->registers.value[state.at];
    if (!mappings_find(&walk->process->mappings, pc))
        return false;
    registers_set(&walk->registers, REGISTER_SP, sp);
    registers_set(&walk->registers, REGISTER_PC, pc);
    return true;
}

static enum step leave(struct walk *walk, struct v8_frame_state state)
{
    if (state.is != V8_FRAMED) {
        if (leave_frameless(walk, state))
            return STEP_MOVED;
        /* The frame pointer is the caller's, so following it passes over that caller. */
        if (frame_closure(walk))
            walk_miss_script(walk, SCRIPT_UNREADABLE);
    }
    return rule_apply(&(struct unwind_rule){ .kind = RULE_FRAME_POINTER }, &walk->registers,
                      &walk->stack);
}

static bool step(void *state, struct walk *walk, enum step *result)
{
    struct v8 *v8 = state;
    if (!walk->mapping)
        return false;
    struct v8_frame_state frame;
    const struct v8_builtin *builtin = v8_builtins_find(&v8->builtins, walk, &frame);
    if (builtin) {
        if (!walk->depth)
            v8->in_handler = frame.is != V8_FRAMED && text_ends_with(builtin->name, "Handler");
        add_builtin(v8, walk, builtin->name,
                    text_starts_with(builtin->name, "Builtins_InterpreterEntryTrampoline"), frame);
    } else if (walk->site || !add_compiled(v8, walk, &frame)) {
        return false;
    }
    *result = leave(walk, frame);
    return true;
}

const struct runtime v8_runtime = {
    .name = "Node.js",
    .recognize = v8_recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .begin = begin,
    .step = step,
};
