/* LuaJIT: unwinds its interpreter and traces, and puts the captured Lua frames in their place. */
#include "runtimes/luajit/luajit.h"

#include "model/frame.h"
#include "runtimes/luajit/c_frame.h"
#include "runtimes/luajit/capture.h"
#include "runtimes/luajit/labels.h"
#include "runtimes/luajit/trace.h"
#include "runtimes/luajit/vm_code.h"
#include "runtimes/luajit/vm_search.h"
#include "runtimes/recognition.h"

#include <sys/param.h>

enum {
    MAX_TRACE_AREAS = 4096
};

struct luajit {
    struct lua_vm vm;
    struct lua_heap heap;
    struct lua_labels labels;
    struct map trace_areas; /* by start; remembered because a flush unmaps them */
    uint64_t lots;          /* the allocations of a trace take turns at the collector's samples */

    /* Of the current walk. */
    bool held, cut;
    struct cursor entries; /* those not yet passed */
};

static const char *const chore_names[] = {
    [CHORE_COLLECTING] = "[LuaJIT garbage collector]",
    [CHORE_LEAVING_TRACE] = "[LuaJIT trace exit]",
    [CHORE_COMPILING] = "[LuaJIT compiler]",
};

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    AUTO(free) struct luajit *lua = xcalloc(1, sizeof(*lua));
    TRY(lua_vm_open(target, version, &lua->vm));
    lua->heap = (struct lua_heap){ &lua->vm, target->memory };
    *state = take(&lua);
    return NULL;
}

static void detach(void *state)
{
    struct luajit *lua = state;
    lua_vm_release(&lua->vm);
    lua_labels_release(&lua->labels);
    map_release(&lua->trace_areas);
    free(lua);
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    const struct luajit *lua = state;
    lua_capture((struct lua_heap){ &lua->vm, memory }, sample, out);
}

static void begin(void *state, struct walk *walk, struct cursor captured)
{
    struct luajit *lua = state;
    lua->entries = captured;
    lua->held = captured.size;
    lua->cut = false;
    lua_labels_prepare(&lua->labels, lua->heap, walk, captured);
}

static uint64_t next_captured_c_frame(const struct luajit *lua)
{
    struct cursor in = lua->entries, frames;
    struct lua_entry entry;
    return lua_entry_read(&in, &entry, &frames) ? entry.c_frame : 0;
}

/* Adds the functions that the walk's trace has inlined into `first`, and gives that its pc. */
static void add_inlined(struct luajit *lua, struct walk *walk, struct lua_entry entry,
                        struct lua_frame *first)
{
    struct inlined_frames inlined;
    remote_forget(lua->heap.memory, lua->heap.memory->fd);
    trace_read_caller(lua->heap, walk_pc(walk), &entry, lua->lots++, &inlined);
    if (!inlined.count || inlined.frames->function.identity != first->function.identity)
        return;
    first->pc = inlined.frames->pc;
    AUTO(buffer_release) struct buffer record = { 0 };
    buffer_add(&record, &entry, sizeof(entry));
    lua_frame_write(first, &record);
    for (size_t i = 1; i < inlined.count; i++)
        lua_frame_write(&inlined.frames[i], &record);
    entry.frame_bytes = record.size - sizeof(entry);
    memcpy(record.data, &entry, sizeof(entry));
    lua_labels_prepare(&lua->labels, lua->heap, walk, cursor_over(record.data, record.size));
    for (size_t i = inlined.count; --i;)
        walk_add_script(walk, lua_labels_get(&lua->labels, lua->heap, walk, &inlined.frames[i]));
}

static void add_entry(struct luajit *lua, struct walk *walk)
{
    const uint64_t *registers = walk->registers.value;
    struct lua_entry entry;
    struct cursor frames;
    lua_entry_read(&lua->entries, &entry, &frames);
    if (entry.unreadable ||
        (entry.assumed_base && entry.assumed_base != registers[LUA_REGISTER_KEPT_BASE])) {
        walk_miss_script(walk, SCRIPT_UNREADABLE);
        return;
    }
    if (entry.chore)
        walk_add_script(walk, walk_script_label(walk, chore_names[entry.chore]));
    struct lua_frame frame;
    for (bool first = true; lua_frame_read(&frames, &frame); first = false) {
        if (first && entry.trace_unread && !walk->site && walk_wants_script(walk))
            add_inlined(lua, walk, entry, &frame);
        if (first && entry.pc_in_register && frame.function.kind == FUNCTION_LUA) {
            frame.pc = registers[LUA_REGISTER_PC];
            if (entry.assumed_base && !lua_function_runs(&frame.function, frame.pc))
                walk_miss_script(walk, SCRIPT_UNREADABLE);
        }
        walk_add_script(walk, lua_labels_get(&lua->labels, lua->heap, walk, &frame));
    }
    if (entry.cut)
        walk_add_script(walk, walk_script_label(walk, FRAME_TRUNCATED));
    lua->cut |= entry.cut;
}

static enum step leave_entry(struct luajit *lua, struct walk *walk, uint64_t c_frame,
                             struct unwind_rule rule)
{
    /* The interpreter runs a few instructions before and after its thread knows of the frame. */
    bool at_edge = !walk->depth && lua_vm_interprets_at(&lua->vm, walk_pc(walk));
    if (next_captured_c_frame(lua) == c_frame)
        add_entry(lua, walk);
    else if (!lua->held || !at_edge)
        walk_miss_script(walk, lua->held ? SCRIPT_UNREADABLE : SCRIPT_LATE);
    return c_frame_leave(walk, c_frame, rule);
}

/* On arm64 the interpreter and its traces keep the frame pointer at the top of the C frame. */
static uint64_t c_frame_by_frame_pointer(const struct walk *walk)
{
    uint64_t c_frame = walk->registers.value[REGISTER_FP] + 2 * sizeof(uint64_t) - C_FRAME_BYTES;
    return c_frame - walk->registers.value[REGISTER_SP] <= TRACE_MAX_FRAME_BYTES ? c_frame : 0;
}

/* A trace's own frame has no fixed size at its start and end, nor in the stubs that it exits by. */
static uint64_t c_frame_above_trace(const struct luajit *lua, const struct walk *walk)
{
    if (HAS_LINK_REGISTER)
        return c_frame_by_frame_pointer(walk);
    uint64_t sp = walk->registers.value[REGISTER_SP], captured = next_captured_c_frame(lua);
    if (captured - sp <= TRACE_MAX_FRAME_BYTES)
        return captured;
    for (uint64_t at = roundup(sp, C_FRAME_ALIGNMENT); at - sp <= TRACE_MAX_FRAME_BYTES;
         at += C_FRAME_ALIGNMENT) {
        struct c_frame frame;
        const struct mapping *caller;
        if (c_frame_read(&lua->vm, &walk->stack, at, &frame) &&
            (caller = mappings_find(&walk->process->mappings, frame.return_address)) &&
            caller->module && !mappings_find(&walk->process->mappings, frame.thread))
            return at;
    }
    return 0;
}

static enum step step_interpreter(struct luajit *lua, struct walk *walk)
{
    uint64_t c_frame = walk->registers.value[REGISTER_SP];
    walk_cover_native(walk);
    walk_add_native(walk);
    struct unwind_rule rule;
    enum lua_edge edge = lua_code_edge(&lua->vm, walk, &rule);
    if (edge == EDGE_SUBROUTINE || (HAS_LINK_REGISTER && edge == EDGE_PARTIAL_FRAME))
        return c_frame_leave(walk, c_frame, rule);
    if (HAS_LINK_REGISTER || lua_vm_switches_at(&lua->vm, walk_pc(walk)))
        c_frame = c_frame_above_trace(lua, walk);
    return c_frame ? leave_entry(lua, walk, c_frame, edge ? rule : lua_code_frame_rule())
                   : STEP_STUCK;
}

static bool is_trace_area(struct luajit *lua, const struct mapping *mapping)
{
    if (map_number(&lua->trace_areas, mapping->start))
        return true;
    uint8_t first;
    if (!remote_read(lua->heap.memory, mapping->start, &first, sizeof(first)))
        return true; /* flushed since the sample; only a C frame just above will confirm it */
    if (!trace_area_starts(lua->heap.memory, mapping))
        return false;
    if (lua->trace_areas.count == MAX_TRACE_AREAS)
        map_release(&lua->trace_areas);
    map_set_number(&lua->trace_areas, mapping->start, 1);
    return true;
}

/* Other generated code, such as PCRE's, has neither unwind tables nor frame pointers. The walk can
 * still go on from the Lua function that called it. */
static uint64_t c_frame_above_dead_end(const struct luajit *lua, const struct walk *walk)
{
    uint64_t sp = walk->registers.value[REGISTER_SP], captured = next_captured_c_frame(lua);
    uint64_t fp = walk->registers.value[REGISTER_FP], return_address;
    struct stack stack = walk->stack;
    bool has_frame_pointer = fp < captured &&
                             stack_read(&stack, fp + sizeof(fp), &return_address) &&
                             mappings_find(&walk->process->mappings, return_address);
    return captured > sp && !has_frame_pointer ? captured : 0;
}

static bool step_generated(struct luajit *lua, struct walk *walk, enum step *out)
{
    bool in_trace = is_trace_area(lua, walk->mapping);
    uint64_t c_frame =
        in_trace ? c_frame_above_trace(lua, walk) : c_frame_above_dead_end(lua, walk);
    if (!c_frame)
        return false;
    if (!in_trace)
        walk_add_native(walk);
    walk_add_generated(walk, in_trace ? FRAME_LUA_TRACE : "[native frames skipped]");
    *out = leave_entry(lua, walk, c_frame, lua_code_frame_rule());
    return true;
}

static bool step(void *state, struct walk *walk, enum step *out)
{
    struct luajit *lua = state;
    if (walk->mapping && !walk->mapping->module)
        return step_generated(lua, walk, out);
    if (lua_vm_interprets_at(&lua->vm, walk_pc(walk))) {
        *out = step_interpreter(lua, walk);
        return true;
    }
    struct unwind_rule rule;
    if (!lua_code_edge(&lua->vm, walk, &rule))
        return false;
    walk_add_native(walk);
    *out = c_frame_leave(walk, walk->registers.value[REGISTER_SP], rule);
    return true;
}

static void end(void *state, struct walk *walk)
{
    const struct luajit *lua = state;
    walk->whole &= !lua->cut || walk->miss;
}

const struct runtime luajit_runtime = {
    .name = "LuaJIT",
    .recognize = luajit_recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .begin = begin,
    .step = step,
    .end = end,
};
