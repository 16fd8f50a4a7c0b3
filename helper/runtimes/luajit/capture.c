#include "runtimes/luajit/capture.h"

#include "runtimes/luajit/allocation.h"
#include "runtimes/luajit/c_frame.h"
#include "runtimes/luajit/position.h"
#include "runtimes/luajit/trace.h"

#include <sys/param.h>

enum {
    /* These bound the time for which the thread is held. */
    MAX_FALSE_C_FRAMES = 32,
    MAX_STEPS = 4096,
    MAX_FRAME_BYTES = SAMPLE_MAX_CAPTURE_BYTES / 2,
    MAX_ENTRIES = 128,
    MAX_STACK_BYTES = 3 * SAMPLE_STACK_BYTES,

    COMPILER_STATES = 3,
};

struct capture {
    struct lua_heap heap;
    const struct sample *sample;
    struct stack stack;
    struct buffer *out;
    struct lua_thread *threads; /* innermost first */
    size_t steps, false_c_frames;
    size_t entry_count, thread_count;
};

static bool is_over_budget(struct capture *capture)
{
    return ++capture->steps > MAX_STEPS || lua_capture_read_too_much(capture->heap) ||
           capture->out->size > MAX_FRAME_BYTES;
}

/* Adds the frames from `at` down to where C called Lua, and leaves the thread below them. The
 * first is left out if the caller has `replaced` it. */
static bool add_frames(struct capture *capture, struct lua_thread *thread, struct lua_position at,
                       bool replaced, struct lua_entry *entry)
{
    struct lua_heap heap = capture->heap;
    struct lua_frame frame = { 0 };
    while (lua_thread_holds(thread, at.base)) {
        entry->cut = is_over_budget(capture);
        if (entry->cut)
            return true;
        uint64_t link = lua_link_at(heap, at.base), closure = lua_closure_at(heap, at.base);
        struct lua_position caller = lua_follow_link(heap, at.base, link);
        if (!lua_placeholder_at(heap, thread, at.base)) {
            if (!closure || (closure != frame.function.closure &&
                             !lua_function_of_closure(heap, closure, &frame.function)))
                return false;
            frame.pc = frame.function.kind == FUNCTION_LUA ? at.pc : 0;
            if (frame.pc && !lua_function_runs(&frame.function, frame.pc))
                return false;
            /* What C calls of C is all in the native frames. */
            if (!replaced && !(caller.in_c && frame.function.kind == FUNCTION_C))
                lua_frame_write(&frame, capture->out);
        }
        if (caller.in_c) {
            thread->base = caller.base;
            return caller.base == thread->bottom || thread->next_c_frame;
        }
        /* A function with variable arguments has two frames. */
        replaced = (link & LINK_TYPE_BITS) == LINK_VARARG;
        at = caller;
    }
    return false;
}

static bool add_trace_frames(struct capture *capture, struct lua_thread *thread, uint64_t global,
                             struct lua_entry *entry)
{
    struct lua_heap heap = capture->heap;
    struct inlined_frames inlined;
    entry->trace_unread = !trace_read_held(heap, capture->sample->user.value[REGISTER_PC],
                                           capture->stack, global, entry->c_frame, &inlined);
    for (size_t i = inlined.count; i--;)
        lua_frame_write(&inlined.frames[i], capture->out);
    struct lua_position at = { .base = lua_reference(heap, global + heap.vm->jit_base) };
    struct lua_function on_stack;
    /* Its closure leads to the names of the inlined functions. */
    bool same = inlined.count &&
                lua_function_of_closure(heap, lua_closure_at(heap, at.base), &on_stack) &&
                on_stack.identity == inlined.frames[0].function.identity;
    if (same) {
        capture->out->size -= LUA_FRAME_FIXED_BYTES + strlen(on_stack.chunk) + 1;
        at.pc = inlined.frames[0].pc;
    }
    return add_frames(capture, thread, at, inlined.count && !same, entry);
}

/* For a thread's innermost entry, which alone may not have stored the base. */
static bool add_running_frames(struct capture *capture, struct lua_thread *thread,
                               uint64_t saved_pc, struct lua_entry *entry)
{
    struct lua_heap heap = capture->heap;
    const struct lua_vm *vm = heap.vm;
    uint64_t pc = capture->sample->user.value[REGISTER_PC];
    bool innermost = entry->is_innermost = thread == capture->threads;
    if (innermost && lua_vm_interprets_at(vm, pc) && !lua_vm_switches_at(vm, pc) &&
        entry->c_frame - capture->stack.start <= sizeof(pc)) {
        struct lua_position at = lua_interpreted_position(heap, thread, &capture->sample->user);
        if (at.in_c) {
            thread->base = at.base;
            return true;
        }
        return add_frames(capture, thread, at, false, entry);
    }
    uint64_t global = thread->global_state;
    if (innermost && vm->trace_running && lua_reference(heap, global + vm->trace_running))
        return add_trace_frames(capture, thread, global, entry);

    struct lua_position at =
        lua_calling_position(heap, thread, capture->sample, capture->stack, entry);
    /* A trace leaves to the interpreter the steps of the collector that it cannot take. */
    struct inlined_frames top = { .count = 1, .frames[0].pc = saved_pc };
    if (entry->chore == CHORE_COLLECTING && !entry->pc_in_register &&
        lua_function_of_closure(heap, lua_closure_at(heap, at.base), &top.frames->function) &&
        lua_function_runs(&top.frames->function, saved_pc)) {
        uint64_t lot = capture->sample->time_ns / 1000; /* a clock may have no finer steps */
        /* Only the trace knows which of the loop's allocations were optimised away. */
        if (!trace_choose_allocation(heap, global, lot, top.frames))
            allocation_seek(heap, ALLOCATION_ANY, 0, &top);
        at.pc = top.frames->pc;
    }
    return add_frames(capture, thread, at, false, entry);
}

/* The state counts down, and stays at recording while the recorded code runs. The compiler itself
 * runs under a frame that protects it. */
static enum lua_chore current_chore(const struct capture *capture, const struct lua_thread *thread,
                                    bool protected)
{
    const struct lua_vm *vm = capture->heap.vm;
    if (!vm->vmstate || thread != capture->threads)
        return CHORE_NONE;
    uint32_t state = remote_u32(capture->heap.memory, thread->global_state + vm->vmstate);
    if (state == vm->exit_state + 1)
        return CHORE_COLLECTING;
    if (state == vm->exit_state)
        return CHORE_LEAVING_TRACE;
    return protected && vm->exit_state - state <= COMPILER_STATES ? CHORE_COMPILING : CHORE_NONE;
}

static void add_entry(struct capture *capture, struct lua_thread *thread,
                      const struct c_frame *c_frame)
{
    struct buffer *out = capture->out;
    struct lua_entry entry = { .c_frame = c_frame->address,
                               .globals = thread->globals,
                               .global_state = thread->global_state };
    size_t start = out->size;
    buffer_add(out, &entry, sizeof(entry));
    thread->next_c_frame = c_frame->previous;
    if (thread->lost) {
        entry.cut = true;
    } else if (c_frame->runs_lua && !thread->started) {
        entry.chore = current_chore(capture, thread, capture->entry_count > 0);
        entry.unreadable = !add_running_frames(capture, thread, c_frame->saved_pc, &entry);
    } else if (c_frame->runs_lua) {
        struct lua_position at = { .base = thread->base };
        entry.unreadable = !add_frames(capture, thread, at, false, &entry);
    }
    thread->started |= c_frame->runs_lua;
    thread->lost = entry.cut || entry.unreadable;
    entry.frame_bytes = out->size - start - sizeof(entry);
    memcpy(out->data + start, &entry, sizeof(entry));
}

/* The thread that confirms the C frame as its own, or NULL. */
static struct lua_thread *find_owner(struct capture *capture, const struct c_frame *c_frame)
{
    struct lua_heap heap = capture->heap;
    const struct lua_layout *layout = heap.vm->layout;
    uint64_t address = c_frame->thread;
    for (size_t i = 0; i < capture->thread_count; i++)
        if (capture->threads[i].address == address)
            return capture->threads[i].next_c_frame == c_frame->address ? &capture->threads[i]
                                                                        : NULL;
    if (capture->false_c_frames == MAX_FALSE_C_FRAMES)
        return NULL;
    uint64_t innermost = remote_u64(heap.memory, address + layout->thread.cframe);
    if ((innermost & ~(uint64_t)C_FRAME_FLAG_BITS) != c_frame->address ||
        lua_type_of(heap, address) != LUA_THREAD) {
        capture->false_c_frames++;
        return NULL;
    }
    struct lua_thread *thread = &capture->threads[capture->thread_count++];
    *thread = (struct lua_thread){
        .address = address,
        .globals = lua_reference(heap, address + layout->thread.env),
        .global_state = lua_reference(heap, address + layout->thread.glref),
        .bottom = lua_reference(heap, address + layout->thread.stack) + layout->frame_bytes,
        .top = lua_reference(heap, address + layout->thread.maxstack) + LUA_STACK_EXTRA_BYTES,
        .base = remote_u64(heap.memory, address + layout->thread.base),
    };
    return thread;
}

/* Nothing leads to the running coroutines from outside: there may be several states in a process,
 * and their cur_L is stale after a resume from C. But each has a frame on the C stack. */
static void capture_entries(struct lua_heap heap, const struct sample *sample, struct stack stack,
                            struct buffer *out)
{
    struct lua_thread threads[MAX_ENTRIES];
    struct capture capture = {
        .heap = heap, .sample = sample, .stack = stack, .out = out, .threads = threads
    };
    uint64_t address = roundup(stack.start, C_FRAME_ALIGNMENT);
    while (capture.entry_count < MAX_ENTRIES && address - stack.start < stack.size) {
        struct c_frame c_frame;
        struct lua_thread *thread = c_frame_read(heap.vm, &stack, address, &c_frame)
                                        ? find_owner(&capture, &c_frame)
                                        : NULL;
        if (thread)
            add_entry(&capture, thread, &c_frame);
        capture.entry_count += thread != NULL;
        address += thread ? C_FRAME_BYTES : C_FRAME_ALIGNMENT;
    }
}

/* PCRE's compiled patterns alone take as much of the stack as the kernel copies. Not inlined, so
 * that other samples do not pay for probing its frame. */
__attribute__((noinline)) static void capture_deep_entries(struct lua_heap heap,
                                                           const struct sample *sample,
                                                           struct stack stack, struct buffer *out)
{
    uint8_t space[MAX_STACK_BYTES];
    stack.bytes = memcpy(space, stack.bytes, stack.size);
    for (;;) {
        uint64_t end = stack.start + stack.size;
        size_t more = REMOTE_PAGE_BYTES - end % REMOTE_PAGE_BYTES;
        if (stack.size + more > sizeof(space) ||
            !remote_read(heap.memory, end, space + stack.size, more))
            break;
        stack.size += more;
    }
    capture_entries(heap, sample, stack, out);
}

void lua_capture(struct lua_heap heap, const struct sample *sample, struct buffer *out)
{
    struct stack stack = { .start = sample->user.value[REGISTER_SP],
                           .bytes = sample_stack(sample),
                           .size = sample->stack_bytes };
    if (stack.size == SAMPLE_STACK_BYTES)
        capture_deep_entries(heap, sample, stack, out);
    else
        capture_entries(heap, sample, stack, out);
}
