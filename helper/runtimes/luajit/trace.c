#include "runtimes/luajit/trace.h"

#include "runtimes/luajit/allocation.h"
#include "runtimes/luajit/vm_code.h"

#include <sys/param.h>

enum {
    FIRST_IR_REFERENCE = 0x8001,
    IR_BYTES = 8,
    SLOT_IS_FRAME = 1 << 16,
    SLOT_IS_CONTINUATION = 1 << 17,
    SAVED_REGISTER_BYTES = 16,
    MAX_TRACE_NUMBER = 65535,
    /* From an instruction to where the trace has its number, in units of code. */
    MAX_NUMBER_DISTANCE = 16 << 10,
    MAX_HELD_NUMBER_DISTANCE = 1 << 10,
    CODE_UNIT_BYTES = BY_ARCHITECTURE(1, 4),

    /* Bytecodes, counted from others. */
    JFORL_AFTER_FORL = 2,
    JLOOP_AFTER_JITERL = 3,

    MAX_BRANCH_INSTRUCTIONS = 256,
    MAX_GUARD_DISTANCE = 2048,
    OPCODE_JUMP = 0xe9,
    OPCODE_PUSH_BYTE = 0x6a,
    MAX_AREA_BYTES = 1 << 30,
};

struct trace {
    struct lua_heap heap;
    const struct snapshot_layout *layout;
    uint64_t code, ir, snapshots, slots;
    uint32_t code_bytes, snapshot_count, spilled_bytes, ir_end;
};

/* The state at a snapshot, outermost first: each is the link from a frame to its caller, and the
 * last is the innermost frame's pc. */
struct links {
    size_t count;
    uint64_t each[TRACE_MAX_INLINED];
};

static uint64_t snapshot_at(const struct trace *trace, size_t index)
{
    return trace->snapshots + index * trace->layout->bytes;
}

/* The first snapshot is at the start of everything, which tells the layouts apart. */
static const struct snapshot_layout *find_snapshot_layout(struct remote *memory, uint64_t first)
{
    for (const struct snapshot_layout *layout = snapshot_layouts; layout->bytes; layout++)
        if (remote_u16(memory, first + layout->ref) == FIRST_IR_REFERENCE &&
            !remote_u16(memory, first + layout->ref - sizeof(uint16_t)) &&
            (!layout->mcofs || !remote_u16(memory, first + layout->mcofs)))
            return layout;
    return NULL;
}

static bool open_trace(struct lua_heap heap, uint64_t global, uint64_t number, struct trace *out)
{
    const struct lua_layout *layout = heap.vm->layout;
    if (!number || number > MAX_TRACE_NUMBER)
        return false;
    uint64_t traces = remote_u64(heap.memory, global + heap.vm->traces);
    uint64_t object = lua_reference(heap, traces + number * layout->reference_bytes);
    if (lua_type_of(heap, object) != LUA_TRACE)
        return false;
    *out = (struct trace){
        .heap = heap,
        .code = remote_u64(heap.memory, object + layout->trace.mcode),
        .code_bytes = remote_u32(heap.memory, object + layout->trace.szmcode),
        .spilled_bytes = remote_u16(heap.memory, object + layout->trace.spadjust),
        .ir_end = remote_u32(heap.memory, object + layout->trace.nins),
        .ir = remote_u64(heap.memory, object + layout->trace.ir),
        .snapshots = remote_u64(heap.memory, object + layout->trace.snap),
        .slots = remote_u64(heap.memory, object + layout->trace.snapmap),
    };
    out->layout = find_snapshot_layout(heap.memory, out->snapshots);
    if (out->layout)
        out->snapshot_count =
            remote_u16(heap.memory, object + out->layout->nsnap[lua_has_gc64(heap.vm)]);
    return out->snapshot_count;
}

static bool open_trace_at(struct lua_heap heap, uint64_t global, uint64_t pc, int reach,
                          struct trace *out)
{
    uint64_t at = pc;
    uint8_t byte;
    for (int i = 0;
         i < reach && !lua_capture_read_too_much(heap) && remote_read(heap.memory, at, &byte, 1);
         i++)
        if (open_trace(heap, global, lua_code_next_trace_number(heap.memory, &at), out) &&
            pc - out->code < out->code_bytes)
            return true;
    return false;
}

/* The last snapshot in which a field that only grows is at most `limit`. */
static size_t last_snapshot(const struct trace *trace, unsigned field, uint32_t limit)
{
    size_t low = 0, high = trace->snapshot_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (remote_u16(trace->heap.memory, snapshot_at(trace, middle) + field) <= limit)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* A guard is a jump to a stub that pushes the number of its snapshot. One that now
 * leads to a side trace is passed over. Returns -1 if there is none in that direction. */
static int snapshot_by_guard(const struct trace *trace, uint32_t offset, int direction)
{
    struct remote *memory = trace->heap.memory;
    for (size_t i = 0; i < MAX_GUARD_DISTANCE && offset < trace->code_bytes;
         i++, offset += direction) {
        uint64_t at = trace->code + offset;
        if (lua_capture_read_too_much(trace->heap))
            break;
        uint16_t opcode = remote_u16(memory, at);
        size_t opcode_bytes = (opcode & 0xf0ff) == 0x800f ? 2 : (opcode & 0xff) == OPCODE_JUMP;
        if (!opcode_bytes)
            continue;
        at += opcode_bytes;
        uint64_t target = at + sizeof(int32_t) + (int32_t)remote_u32(memory, at);
        if (target - trace->code >= trace->code_bytes &&
            remote_u8(memory, target) == OPCODE_PUSH_BYTE)
            return remote_u8(memory, target + 1);
    }
    return -1;
}

/* The snapshots that the code at the offset lies between. The code after the last one writes the
 * frames to the Lua stack. */
static bool find_snapshots(const struct trace *trace, uint32_t offset, size_t *before,
                           size_t *after)
{
    if (trace->layout->mcofs) {
        *before = last_snapshot(trace, trace->layout->mcofs, offset / CODE_UNIT_BYTES);
        *after = *before + 1;
        return *after < trace->snapshot_count;
    }
    if (BY_ARCHITECTURE(false, true))
        return false;
    int earlier = snapshot_by_guard(trace, offset - 1, -1),
        later = snapshot_by_guard(trace, offset, 1);
    *before = MAX(earlier, 0);
    *after = MIN(later + 1U, trace->snapshot_count - 1);
    return trace->snapshot_count <= UINT8_MAX && later >= earlier && later >= 0 &&
           (unsigned)later < trace->snapshot_count;
}

static uint64_t slots_of(const struct trace *trace, size_t index)
{
    uint64_t snapshot = snapshot_at(trace, index);
    uint32_t first = trace->layout->ref == sizeof(uint16_t)
                         ? remote_u16(trace->heap.memory, snapshot)
                         : remote_u32(trace->heap.memory, snapshot);
    return trace->slots + first * sizeof(uint32_t);
}

/* Of the other links, only pcall's stands for a frame of its own. */
static bool add_link(struct links *links, uint64_t link)
{
    if (link % LUA_INSTRUCTION_BYTES && (link & LINK_PCALL) != LINK_PCALL)
        return true;
    if (links->count == COUNT_OF(links->each))
        return false;
    links->each[links->count++] = link;
    return true;
}

/* With GC64 the links are constants in slots, and the pc shares a word with a slot number. */
static bool read_links_from_slots(const struct trace *trace, uint64_t slots, uint64_t end,
                                  struct links *out)
{
    struct remote *memory = trace->heap.memory;
    for (; slots < end; slots += sizeof(uint32_t)) {
        uint32_t slot = remote_u32(memory, slots);
        uint64_t constant = trace->ir + ((uint64_t)(slot & UINT16_MAX) + 1) * IR_BYTES;
        if (slot & (SLOT_IS_FRAME | SLOT_IS_CONTINUATION) && slot >> 24 > 1 &&
            !add_link(out, remote_u64(memory, constant)))
            return false;
    }
    return add_link(out, (remote_u64(memory, end) >> 8) + LUA_INSTRUCTION_BYTES);
}

/* Without it they follow the pc, innermost first: one for a frame, and one for a continuation. */
static bool read_links_after_slots(const struct trace *trace, uint64_t slots, uint64_t end,
                                   struct links *out)
{
    struct remote *memory = trace->heap.memory;
    size_t count = 0;
    for (; slots < end; slots += sizeof(uint32_t)) {
        uint32_t slot = remote_u32(memory, slots);
        count += slot & (SLOT_IS_FRAME | SLOT_IS_CONTINUATION) && slot >> 24;
    }
    for (; count; count--)
        if (!add_link(out, remote_u32(memory, end + count * sizeof(uint32_t))))
            return false;
    return add_link(out, remote_u32(memory, end) + (uint64_t)LUA_INSTRUCTION_BYTES);
}

static bool read_links(const struct trace *trace, size_t index, struct links *out)
{
    uint64_t slots = slots_of(trace, index);
    uint8_t count = remote_u8(trace->heap.memory, snapshot_at(trace, index) + trace->layout->nent);
    uint64_t end = slots + count * sizeof(uint32_t);
    out->count = 0;
    return lua_has_gc64(trace->heap.vm) ? read_links_from_slots(trace, slots, end, out)
                                        : read_links_after_slots(trace, slots, end, out);
}

static bool frame_of_link(struct lua_heap heap, uint64_t link, struct lua_frame *out)
{
    out->pc = link;
    if (link % LUA_INSTRUCTION_BYTES == 0)
        return lua_function_around(heap, link - LUA_INSTRUCTION_BYTES, &out->function);
    bool has_handler = (link & ~(uint64_t)LINK_TYPE_BITS) > heap.vm->layout->frame_bytes;
    enum lua_function_kind kind = has_handler ? FUNCTION_XPCALL : FUNCTION_PCALL;
    out->function = (struct lua_function){ .kind = kind, .identity = kind };
    return true;
}

/* A callee is the same only if it was called from the same place. */
static void keep_common(const struct links *links, struct inlined_frames *frames)
{
    size_t kept = 0;
    for (bool same_call = true; same_call && kept < MIN(links->count, frames->count); kept++) {
        const struct lua_frame *frame = &frames->frames[kept];
        same_call = links->each[kept] == frame->pc;
        if (!same_call && !lua_function_runs(&frame->function, links->each[kept]))
            break;
    }
    frames->count = kept;
}

/* The snapshot of a branch has the pc of the way that the trace does not take, which may never
 * run. This gives that of the branch itself. */
static uint64_t pc_of_branch(struct lua_heap heap, const struct lua_frame *frame)
{
    const struct lua_series *series = heap.vm->series;
    uint64_t target = frame->pc - LUA_INSTRUCTION_BYTES;
    uint64_t before = (target - frame->function.bytecode) / LUA_INSTRUCTION_BYTES;
    for (uint64_t back = 1; back < MIN(before, MAX_BRANCH_INSTRUCTIONS); back++) {
        uint64_t at = target - back * LUA_INSTRUCTION_BYTES;
        uint32_t jump = remote_u32(heap.memory, at);
        if (back == 1 && lua_opcode(jump) >= series->forl && lua_opcode(jump) <= series->jiterl)
            return target;
        if (lua_opcode(jump) == series->jmp &&
            (back == 1 || jump >> 16 == LUA_JUMP_BIAS + back - 1) &&
            lua_opcode(remote_u32(heap.memory, at - LUA_INSTRUCTION_BYTES)) <= LUA_LAST_COMPARISON)
            return at;
    }
    return frame->pc;
}

/* Returns how many there should be. */
static size_t read_frames(const struct trace *trace, size_t index, struct inlined_frames *out)
{
    struct links links;
    if (!read_links(trace, index, &links))
        return 0;
    while (out->count < links.count && !lua_capture_read_too_much(trace->heap) &&
           frame_of_link(trace->heap, links.each[out->count], &out->frames[out->count]))
        out->count++;
    return links.count;
}

static void read_running_frames(const struct trace *trace, uint64_t pc, struct inlined_frames *out)
{
    size_t index, last;
    if (!find_snapshots(trace, pc - trace->code, &index, &last))
        return;
    size_t depth = read_frames(trace, index, out);
    for (struct links links; index++ < last && out->count;) {
        if (lua_capture_read_too_much(trace->heap) || !read_links(trace, index, &links))
            links.count = 0;
        keep_common(&links, out);
    }
    if (depth && out->count == depth)
        out->frames[depth - 1].pc = pc_of_branch(trace->heap, &out->frames[depth - 1]);
}

static uint32_t reference_of(const struct trace *trace, size_t index)
{
    return remote_u16(trace->heap.memory, snapshot_at(trace, index) + trace->layout->ref);
}

/* Of the allocations from that snapshot on. */
static void read_allocating_frames(const struct trace *trace, size_t index, uint64_t lot,
                                   struct inlined_frames *out)
{
    struct remote *memory = trace->heap.memory;
    /* Older compilers number their instructions otherwise. */
    struct allocation chosen = { ALLOCATION_ANY, 0 };
    unsigned rank = 0;
    if (trace->layout->mcofs)
        chosen =
            allocation_choose(memory, trace->ir, reference_of(trace, index), trace->ir_end, lot);
    if (chosen.reference) {
        index = last_snapshot(trace, trace->layout->ref, chosen.reference);
        rank = allocation_rank(memory, trace->ir, reference_of(trace, index), chosen);
    }
    if (read_frames(trace, index, out) == out->count)
        allocation_seek(trace->heap, chosen.kind, rank, out);
}

bool trace_read_held(struct lua_heap heap, uint64_t pc, struct stack stack, uint64_t global,
                     uint64_t c_frame, struct inlined_frames *out)
{
    out->count = 0;
    struct trace trace;
    /* On x86-64 the state is the trace's number, except while the garbage collector runs. */
    uint32_t state = remote_u32(heap.memory, global + heap.vm->vmstate);
    if (HAS_LINK_REGISTER
            ? state || !open_trace_at(heap, global, pc, MAX_HELD_NUMBER_DISTANCE, &trace)
            : !open_trace(heap, global, state, &trace))
        return false;
    uint64_t sp = c_frame - SAVED_REGISTER_BYTES - trace.spilled_bytes;
    if (pc - trace.code >= trace.code_bytes && stack_read(&stack, sp - sizeof(pc), &pc))
        pc--;
    if (pc - trace.code < trace.code_bytes)
        read_running_frames(&trace, pc, out);
    return true;
}

void trace_read_caller(struct lua_heap heap, uint64_t pc, const struct lua_entry *entry,
                       uint64_t lot, struct inlined_frames *out)
{
    out->count = 0;
    struct trace trace;
    if (!open_trace_at(heap, entry->global_state, pc, MAX_NUMBER_DISTANCE, &trace))
        return;
    if (entry->chore != CHORE_COLLECTING) {
        read_running_frames(&trace, pc, out);
        return;
    }
    size_t index = 0, last;
    find_snapshots(&trace, pc - trace.code, &index, &last);
    read_allocating_frames(&trace, MIN(index, trace.snapshot_count - 1), lot, out);
}

/* 0 unless it is the bytecode of a compiled loop. */
static unsigned trace_number_in(const struct lua_series *series, uint32_t bytecode)
{
    int opcode = (int)lua_opcode(bytecode);
    return opcode == series->forl + JFORL_AFTER_FORL || opcode == series->jiterl ||
                   opcode == series->jiterl + JLOOP_AFTER_JITERL
               ? bytecode >> 16
               : 0;
}

static bool starts_at(const struct trace *trace, const struct lua_frame *frame)
{
    struct inlined_frames start = { .count = 0 };
    return read_frames(trace, 0, &start) == 1 && start.count &&
           start.frames->pc - frame->pc <= LUA_INSTRUCTION_BYTES;
}

bool trace_choose_allocation(struct lua_heap heap, uint64_t global, uint64_t lot,
                             struct lua_frame *frame)
{
    uint64_t pc = frame->pc;
    for (int i = 0; i < MAX_BRANCH_INSTRUCTIONS && lua_function_runs(&frame->function, pc) &&
                    !lua_capture_read_too_much(heap);
         i++, pc += LUA_INSTRUCTION_BYTES) {
        uint32_t bytecode = remote_u32(heap.memory, pc - LUA_INSTRUCTION_BYTES);
        struct trace trace;
        if (!open_trace(heap, global, trace_number_in(heap.vm->series, bytecode), &trace) ||
            !starts_at(&trace, frame))
            continue;
        struct inlined_frames chosen = { .count = 0 };
        read_allocating_frames(&trace, 0, lot, &chosen);
        if (chosen.count != 1 || !lua_function_runs(&frame->function, chosen.frames->pc))
            return false;
        frame->pc = chosen.frames->pc;
        return true;
    }
    return false;
}

/* An area starts with the address of the one before it, and its own size. */
bool trace_area_starts(struct remote *memory, const struct mapping *mapping)
{
    uint64_t previous = remote_u64(memory, mapping->start);
    uint64_t bytes = remote_u64(memory, mapping->start + sizeof(previous));
    return bytes && bytes <= MAX_AREA_BYTES && (bytes | previous) % REMOTE_PAGE_BYTES == 0;
}
