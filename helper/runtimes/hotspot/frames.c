#include "runtimes/hotspot/frames.h"

#include "runtimes/hotspot/continuation.h"
#include "runtimes/stack_copy.h"

enum {
    /* How far an adapter or a method's local variables may extend the caller's frame. */
    MAX_EXTENSION_BYTES = 8192,
};

static uint64_t value_of(const struct walk *walk, unsigned number)
{
    return registers_know(&walk->registers, number) ? walk->registers.value[number] : 0;
}

/* 0 if it is not in the copy. */
static uint64_t word_at(struct walk *walk, uint64_t base, int slot)
{
    uint64_t word;
    return stack_read(&walk->stack, base + slot * sizeof(word), &word) ? word : 0;
}

static uint64_t return_address_at(struct walk *walk, uint64_t base, int slot)
{
    return return_address_plain(word_at(walk, base, slot));
}

static uint64_t callers_sp(const struct places *places, const struct walk *walk)
{
    return value_of(walk, places->vm->layout.caller_sp_register);
}

static const struct place *return_place(struct places *places, struct walk *walk, uint64_t pc)
{
    const struct place *place = places_find(places, walk, pc, true);
    return place && place->is_returned_to ? place : NULL;
}

static void add_label(struct walk *walk, const char *name)
{
    char label[VM_LABEL_BYTES + 2];
    snprintf(label, sizeof(label), "[%.*s]", VM_LABEL_BYTES - 1, name);
    walk_add_generated(walk, label);
}

/* Among native frames, one frame stands for each run of methods. */
static void add_stand_in(struct walk *walk)
{
    size_t count = walk->frames.count;
    if (count && walk->frames.items[count - 1].role == FRAME_SCRIPT)
        return;
    walk_add_stand_in(walk, "[Java code]");
    const struct walked_frame *frames = walk->frames.items;
    if (count && walk->frames.count > count && frames[count - 1].name == frames[count].name)
        walk->frames.count = count;
}

static void add_methods(struct walk *walk, const frame_id *frames, size_t count)
{
    add_stand_in(walk);
    if (!walk_wants_script(walk))
        return;
    if (!count)
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    for (size_t i = 0; i < count; i++)
        walk_add_script(walk, frames[i]);
}

static bool in_native_code(struct walk *walk, uint64_t pc)
{
    const struct mapping *mapping = mappings_find(&walk->process->mappings, pc);
    return mapping && mapping->module;
}

/* Where the place's rules lead from `registers`, if one of them checks out. */
static bool apply_rules(struct places *places, struct walk *walk, const struct place *place,
                        struct registers *registers)
{
    for (const struct unwind_rule *rule = place->rules; rule < place->rules + place->rule_count;
         rule++) {
        struct registers caller = *registers;
        if (rule_apply(rule, &caller, &walk->stack) != STEP_MOVED)
            continue;
        uint64_t pc = caller.value[REGISTER_PC];
        const struct place *back = return_place(places, walk, pc);
        bool checks_out = back || (place->kind != PLACE_COMPILED && in_native_code(walk, pc));
        /* The frame pointer may be that of a frame far above. */
        if (rule->kind == RULE_FRAME_POINTER)
            checks_out = back && back->callee >= place->blob.code && back->callee < place->blob.end;
        if (checks_out) {
            /* Unlike C, HotSpot keeps a frame's record at its top. */
            registers_set(&caller, REGISTER_SP, caller.value[REGISTER_SP]);
            *registers = caller;
            return true;
        }
    }
    return false;
}

static bool move_to(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
    walk->registers.known = 0;
    registers_set(&walk->registers, REGISTER_PC, pc);
    registers_set(&walk->registers, REGISTER_SP, sp);
    registers_set(&walk->registers, REGISTER_FP, fp);
    return true;
}

/* From between two frames, where the frame pointer is still or again the caller's. `pc` and `sp`
 * are guesses. Only a compiled caller depends on `sp`, and it must then have a caller too. */
static bool try_caller(struct places *places, struct walk *walk, uint64_t pc, uint64_t sp)
{
    const struct place *place = return_place(places, walk, pc);
    uint64_t own_sp = value_of(walk, REGISTER_SP), fp = value_of(walk, REGISTER_FP);
    if (!place)
        return false;
    if (place->kind == PLACE_INTERPRETED || place->kind == PLACE_CALL_STUB ||
        place->kind == PLACE_RETURN_BARRIER)
        return move_to(walk, pc, own_sp, fp);
    struct registers caller = walk->registers;
    registers_set(&caller, REGISTER_SP, sp);
    return sp - own_sp < MAX_EXTENSION_BYTES && apply_rules(places, walk, place, &caller) &&
           move_to(walk, pc, sp, fp);
}

/* On arm64 an adapter has a frame only while it calls the VM. */
static bool leave_linked_adapter(struct places *places, struct walk *walk,
                                 const struct place *place)
{
    uint64_t fp = value_of(walk, REGISTER_FP);
    if (walk->arrival != ARRIVAL_RETURN)
        return try_caller(places, walk, value_of(walk, REGISTER_POPPED_RETURN),
                          place->is_starting ? value_of(walk, REGISTER_SP) + place->pushed_bytes
                                             : callers_sp(places, walk));
    registers_set(&walk->registers, REGISTER_FP, word_at(walk, fp, SLOT_LINK));
    return try_caller(places, walk, return_address_at(walk, fp, SLOT_RETURN_ADDRESS),
                      fp + 2 * sizeof(fp));
}

/* The return address is on top of the stack, or in a register while the arguments are moved. */
static bool leave_adapter(struct places *places, struct walk *walk)
{
    uint64_t sp = value_of(walk, REGISTER_SP), top = word_at(walk, sp, 0);
    uint64_t caller_sp = callers_sp(places, walk);
    /* It has called the VM, and keeps its own stack pointer there meanwhile. */
    if (walk->arrival == ARRIVAL_RETURN)
        return try_caller(places, walk, word_at(walk, caller_sp, 0), caller_sp + sizeof(top));
    return try_caller(places, walk, top, caller_sp) ||
           try_caller(places, walk, top, sp + sizeof(top)) ||
           try_caller(places, walk, value_of(walk, REGISTER_POPPED_RETURN), caller_sp);
}

static bool add_interpreted(struct places *places, struct walk *walk, uint64_t method,
                            const uint64_t *bytecodes, size_t count)
{
    frame_id frame = places_method_frame(places, walk, method, bytecodes, count);
    if (frame)
        add_methods(walk, &frame, 1);
    return frame;
}

static bool leave_entering(struct places *places, struct walk *walk, const struct place *place)
{
    if (!place->knows_method ||
        !add_interpreted(places, walk, value_of(walk, REGISTER_METHOD), NULL, 0))
        add_label(walk, "interpreter");
    uint64_t caller_sp = callers_sp(places, walk);
    return try_caller(places, walk, value_of(walk, REGISTER_POPPED_RETURN), caller_sp) ||
           (!HAS_LINK_REGISTER &&
            try_caller(places, walk, word_at(walk, value_of(walk, REGISTER_SP), 0), caller_sp));
}

static bool leave_leaving(struct places *places, struct walk *walk, struct way_back way)
{
    add_label(walk, "interpreter");
    uint64_t pc = value_of(walk, way.pc_register);
    if (way.pc_register == REGISTER_SP && HAS_LINK_REGISTER)
        registers_set(&walk->registers, REGISTER_FP, word_at(walk, pc, SLOT_LINK));
    if (way.pc_register == REGISTER_SP)
        pc = return_address_at(walk, pc, HAS_LINK_REGISTER ? SLOT_RETURN_ADDRESS : 0);
    return try_caller(places, walk, pc, value_of(walk, way.sp_register));
}

static bool leave_interpreted(struct places *places, struct walk *walk, const struct place *place)
{
    uint64_t fp = value_of(walk, REGISTER_FP), sp = value_of(walk, REGISTER_SP);
    if (fp % sizeof(fp) || fp < sp)
        return false;
    /* A method that is being entered has yet to push some of what its registers hold. */
    bool running = walk->arrival != ARRIVAL_RETURN;
    int64_t pushed = running ? (int64_t)((fp - sp) / sizeof(fp)) : INT64_MAX;
    int bytecode_slot = places->vm->layout.bytecode_pointer_slot;
    uint64_t caller_sp = pushed >= -SLOT_CALLER_SP && !(running && place->is_starting)
                             ? word_at(walk, fp, SLOT_CALLER_SP)
                             : callers_sp(places, walk);
    uint64_t method =
        pushed >= -SLOT_METHOD ? word_at(walk, fp, SLOT_METHOD) : value_of(walk, REGISTER_METHOD);
    bool built = pushed >= -bytecode_slot;
    uint64_t bytecodes[] = { running ? value_of(walk, REGISTER_BYTECODE) : 0,
                             built ? word_at(walk, fp, bytecode_slot) : 0 };
    uint64_t pc = return_address_at(walk, fp, SLOT_RETURN_ADDRESS);
    const struct place *back = return_place(places, walk, pc);
    /* On arm64 a frame lies over the room that an interpreted caller has for its operands. */
    if (HAS_LINK_REGISTER && back && back->kind == PLACE_INTERPRETED)
        caller_sp = fp + 2 * sizeof(fp);
    return caller_sp > fp && back &&
           add_interpreted(places, walk, method, bytecodes, built ? COUNT_OF(bytecodes) : 0) &&
           move_to(walk, pc, caller_sp, word_at(walk, fp, SLOT_LINK));
}

static bool leave_compiled(struct places *places, struct walk *walk, const struct place *place)
{
    add_methods(walk, place->frames, place->frame_count);
    if (place->frames_estimated && place->frame_count && walk->request->inlines &&
        walk->arrival != ARRIVAL_RETURN)
        hot_method_count(&places->hot_method, walk, place->frames[0]);
    return apply_rules(places, walk, place, &walk->registers);
}

/* Where a deoptimized frame was, or NULL. */
static const struct place *original_place(struct places *places, struct walk *walk,
                                          const struct place *place, uint64_t sp)
{
    uint64_t blob = place->blob.address, pc = word_at(walk, sp + place->original_pc_offset, 0);
    const struct place *original = return_place(places, walk, pc);
    return original && original->kind == PLACE_COMPILED && original->blob.address == blob ? original
                                                                                          : NULL;
}

static bool leave_deoptimized(struct places *places, struct walk *walk, const struct place *place)
{
    place = original_place(places, walk, place, value_of(walk, REGISTER_SP));
    return place && leave_compiled(places, walk, place);
}

/* The walk's stack is a chunk's. An interpreted frame there keeps its pointers as distances in
 * words: `sp` leads to a frame's pc, and `start` is where a compiled one begins. */
static bool add_chunk(struct places *places, struct walk *walk)
{
    const uint64_t word = sizeof(uint64_t), end = walk->stack.start + walk->stack.size;
    int bytecode_slot = places->vm->layout.bytecode_pointer_slot, locals_slot = bytecode_slot + 1;
    for (uint64_t sp = walk->stack.start + 2 * word, start = sp, next; sp + 2 * word < end;
         sp = next) {
        uint64_t pc = return_address_at(walk, sp, -1);
        /* One that lost its carrier while it waited for a monitor is to resume at no call. */
        const struct place *place = sp == walk->stack.start + 2 * word
                                        ? places_find(places, walk, pc, true)
                                        : return_place(places, walk, pc);
        if (place && place->kind == PLACE_DEOPTIMIZED)
            place = original_place(places, walk, place, start);
        if (place && place->kind == PLACE_INTERPRETED) {
            uint64_t fp = sp + (word_at(walk, sp, -2) - 2) * word;
            uint64_t bytecode = word_at(walk, fp, bytecode_slot);
            if (!add_interpreted(places, walk, word_at(walk, fp, SLOT_METHOD), &bytecode, 1))
                return false;
            bool is_last = fp + (word_at(walk, fp, locals_slot) + 1) * word >= end;
            start = fp + word_at(walk, fp, SLOT_CALLER_SP) * word;
            next = is_last ? end : fp + 2 * word;
        } else if (place && place->blob.frame_bytes) {
            if (place->kind == PLACE_COMPILED)
                add_methods(walk, place->frames, place->frame_count);
            next = start += place->blob.frame_bytes;
        } else {
            return false;
        }
        if (next <= sp)
            return false;
    }
    return true;
}

bool frames_add_chunks(struct places *places, struct cursor chunks, struct walk *walk)
{
    struct stack own = walk->stack;
    bool whole = true;
    while (whole && cursor_left(&chunks)) {
        walk->stack = stack_copy_read(&chunks);
        whole = walk->stack.size && add_chunk(places, walk);
    }
    walk->stack = own;
    return whole;
}

static frame_id frame_of_continuation(struct walk *walk, const char *method)
{
    char name[VM_LABEL_BYTES];
    snprintf(name, sizeof(name), "jdk.internal.vm.Continuation.%s", method);
    return walk_script_frame(walk, (struct source_frame){ name, .file = "Continuation.java" },
                             false);
}

/* A thread that is yielding may already have copied to the heap the frames that were walked on its
 * stack. Those from the heap start at `first_frozen`. */
static void drop_frames_seen_twice(struct walk *walk, size_t first_frozen)
{
    struct walked_frame *frames = walk->frames.items;
    size_t at = 0, count = walk->frames.count;
    while (at < first_frozen && frames[at].role != FRAME_SCRIPT)
        at++;
    if (++at >= first_frozen || first_frozen == count ||
        frames[at].name != frames[first_frozen].name ||
        frames[at - 1].name != frame_of_continuation(walk, "doYield"))
        return;
    memmove(frames + at, frames + first_frozen, (count - first_frozen) * sizeof(*frames));
    walk->frames.count -= first_frozen - at;
}

/* Adds a virtual thread's frames that are on the heap, and moves to its carrier's. */
static enum step leave_continuation(struct places *places, struct cursor in, struct walk *walk)
{
    uint64_t entry = cursor_u64(&in), fp = entry + CONTINUATION_ENTRY_BYTES;
    uint64_t pc = entry ? return_address_at(walk, fp, SLOT_RETURN_ADDRESS) : 0;
    if (entry < value_of(walk, REGISTER_SP) || !return_place(places, walk, pc))
        return STEP_STUCK;
    size_t first_frozen = walk->frames.count;
    bool whole = frames_add_chunks(places, in, walk);
    drop_frames_seen_twice(walk, first_frozen);
    if (!whole)
        return STEP_STUCK;
    frame_id frame = frame_of_continuation(walk, "enterSpecial");
    add_methods(walk, &frame, 1);
    move_to(walk, pc, fp + 2 * sizeof(fp), word_at(walk, fp, SLOT_LINK));
    return STEP_MOVED;
}

static bool leave_stub(struct places *places, struct walk *walk, const struct place *place)
{
    bool moved = apply_rules(places, walk, place, &walk->registers);
    /* One blob holds many intrinsics, and only the call tells which this is. */
    const struct place *back =
        moved ? return_place(places, walk, value_of(walk, REGISTER_PC)) : NULL;
    bool named =
        back && back->routine && back->callee >= place->blob.code && back->callee < place->blob.end;
    add_label(walk, place->kind == PLACE_CALL_STUB ? "call_stub"
                    : named                        ? back->routine
                                                   : place->blob.name);
    return moved;
}

static bool leave(struct places *places, struct walk *walk, const struct place *place)
{
    switch (place->kind) {
    case PLACE_COMPILED:
        return leave_compiled(places, walk, place);
    case PLACE_DEOPTIMIZED:
        return leave_deoptimized(places, walk, place);
    case PLACE_INTERPRETED:
        return leave_interpreted(places, walk, place);
    case PLACE_ENTERING:
        return leave_entering(places, walk, place);
    case PLACE_LEAVING:
        return leave_leaving(places, walk, place->way_back);
    case PLACE_ADAPTER:
        add_label(walk, place->blob.name);
        return HAS_LINK_REGISTER ? leave_linked_adapter(places, walk, place)
                                 : leave_adapter(places, walk);
    default:
        return leave_stub(places, walk, place);
    }
}

enum step frames_step(struct places *places, struct cursor capture, struct walk *walk)
{
    uint64_t pc = value_of(walk, REGISTER_PC);
    const struct place *place = walk->arrival == ARRIVAL_RETURN
                                    ? return_place(places, walk, pc)
                                    : places_find(places, walk, pc, false);
    if (place && place->kind == PLACE_THAWING)
        add_label(walk, "resuming a virtual thread");
    if (place && (place->kind == PLACE_RETURN_BARRIER || place->kind == PLACE_THAWING))
        return leave_continuation(places, capture, walk);
    if (place && leave(places, walk, place))
        return STEP_MOVED;
    /* Unless the copy of the stack just ran out, an earlier step may have been wrong. */
    if (walk->stack.missed - walk->stack.start >= SAMPLE_MAX_DEEP_BYTES)
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    return STEP_STUCK;
}
