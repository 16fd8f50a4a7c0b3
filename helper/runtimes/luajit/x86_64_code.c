#include "runtimes/luajit/vm_code.h"

#include "base/memory.h"

#include <sys/param.h>

enum {
    NEARBY_BYTES = 20
};

/* Without GC64, and with it. */
static const struct build {
    struct code_pattern finds_dispatch; /* then its distance from the global state */
    struct code_pattern enters_trace;   /* between the offsets of `trace` and `jit_base` */
    struct code_pattern base_from_rbp, base_from_thread;
} builds[] = {
    {
        .finds_dispatch = CODE_PATTERN("\x44\x8b\x75\x08\x41\x81\xc6"),
        .enters_trace = CODE_PATTERN("\x8b\x04\x81\x48\x8b\x40\x40\x8b\x6c\x24\x18\x41\x89\x96"),
        .base_from_rbp = CODE_PATTERN("\x89\xea"),
        .base_from_thread = CODE_PATTERN("\x8b\x55\x10"),
    },
    {
        /* mov r14, [rbp+glref]; add r14, ... */
        .finds_dispatch = CODE_PATTERN("\x4c\x8b\x75\x10\x49\x81\xc6"),
        /* mov rax, [rcx+rax*8]; mov rax, [rax+mcode]; mov rbp, [rsp+16]; mov [r14+...], rdx */
        .enters_trace =
            CODE_PATTERN("\x48\x8b\x04\xc1\x48\x8b\x40\x58\x48\x8b\x6c\x24\x10\x49\x89\x96"),
        .base_from_rbp = CODE_PATTERN("\x48\x89\xea"),
        .base_from_thread = CODE_PATTERN("\x48\x8b\x55\x20"),
    },
};

/* push r13; push r12; push r11; push r10; push r9; push r8 */
static const struct code_pattern saves_exit_state =
    CODE_PATTERN("\x41\x55\x41\x54\x41\x53\x41\x52\x41\x51\x41\x50");
static const struct code_pattern sets_vmstate = CODE_PATTERN("\x41\xc7\x86"); /* mov [r14+...] */
static const struct code_pattern resets_stack = CODE_PATTERN("\x48\x89\xcc"); /* mov rsp, rcx */
static const struct code_pattern extends_stack = CODE_PATTERN("\x48\x83\xec\x10"); /* sub rsp, 16 */
static const struct code_pattern shrinks_stack = CODE_PATTERN("\x48\x83\xc4\x10"); /* add rsp, 16 */
static const struct code_pattern jumps_to_trace = CODE_PATTERN("\xff\xe0");        /* jmp rax */
/* push rbp; mov rbp, rsp; push rbx */
static const struct code_pattern starts_ffi_call = CODE_PATTERN("\x55\x48\x89\xe5\x53");
/* cvtsi2sd xmm0, [rax+...], for the length of a string */
static const struct code_pattern takes_length = CODE_PATTERN("\xf2\x0f\x2a\x40");

/* The code that builds or takes down the C frame, and the frame's size before each instruction. */
static const struct {
    struct code_pattern code;
    uint8_t frame_bytes[11];
} frame_changes[] = {
    { CODE_PATTERN("\x55\x53\x41\x57\x41\x56\x48\x83\xec\x28"), { 8 } },
    { CODE_PATTERN("\x53\x41\x57\x41\x56\x48\x83\xec\x28"), { 16, 24, [3] = 32, [5] = 40 } },
    { CODE_PATTERN("\x48\x83\xc4\x28\x41\x5e\x41\x5f\x5b\x5d"),
      { [4] = 40, [6] = 32, [8] = 24, 16, 8 } },
};

static const struct build *build_of(const struct lua_layout *layout)
{
    return &builds[layout->reference_bytes == sizeof(uint64_t)];
}

struct code_pattern lua_code_mark(const struct lua_layout *layout)
{
    return build_of(layout)->finds_dispatch;
}

static struct cursor next_bytes(struct cursor in, size_t count)
{
    in.size = MIN(in.size, in.offset + count);
    return in;
}

/* The interpreter addresses the global state from its dispatch table, in r14. */
static bool read_compiler_offsets(struct lua_vm *vm)
{
    const struct build *build = build_of(vm->layout);
    uint64_t start = vm->interpreter.start;
    struct cursor in = lua_code_of(vm), entry = in, leaving = in;
    if (!code_skip_past(&leaving, saves_exit_state))
        return true;
    code_skip_past(&in, build->finds_dispatch);
    uint32_t dispatch = cursor_u32(&in);

    vm->trace_exit.start = start + leaving.offset - saves_exit_state.size;
    code_skip_past(&leaving, sets_vmstate);
    vm->vmstate = dispatch + cursor_u32(&leaving);
    vm->exit_state = cursor_u32(&leaving);
    code_skip_past(&leaving, resets_stack);
    /* Without GC64, a trace that returns to the interpreter has code of its own for that. */
    struct cursor returning = next_bytes(leaving, NEARBY_BYTES);
    vm->trace_exit.end =
        start + (code_skip_past(&returning, shrinks_stack) ? returning.offset : leaving.offset);

    code_skip_past(&entry, build->enters_trace);
    cursor_seek(&entry, entry.offset - build->enters_trace.size - sizeof(uint32_t));
    vm->traces = dispatch + cursor_u32(&entry);
    cursor_bytes(&entry, build->enters_trace.size);
    vm->jit_base = dispatch + cursor_u32(&entry);
    cursor_bytes(&entry, 3); /* mov [r14+...], rbp */
    uint32_t jit_thread = dispatch + cursor_u32(&entry);
    vm->trace_running = vm->series->clears_jit_base ? vm->jit_base : jit_thread;
    code_skip_past(&entry, extends_stack);
    vm->trace_entry.start = start + entry.offset;
    code_skip_past(&entry, jumps_to_trace);
    vm->trace_entry.end = start + entry.offset;
    return !entry.overrun && !leaving.overrun && vm->vmstate < dispatch && vm->traces < dispatch &&
           vm->jit_base < dispatch;
}

/* Without GC64, the text follows the length. */
static bool read_string_offset(struct lua_vm *vm)
{
    struct cursor in = lua_code_of(vm);
    vm->string_text = vm->layout->string_text;
    if (!vm->string_text && code_skip_past(&in, takes_length))
        vm->string_text = cursor_u8(&in) + sizeof(uint32_t);
    return vm->string_text;
}

static struct address_range find_ffi_call(const struct runtime_target *target, uint64_t address)
{
    struct cursor in = image_bytes_at(target->image, address);
    const void *bytes = cursor_bytes(&in, starts_ffi_call.size);
    uint64_t start, end;
    if (!bytes || memcmp(bytes, starts_ffi_call.bytes, starts_ffi_call.size) != 0 ||
        !image_function_bounds(target->image, address, &start, &end))
        return (struct address_range){ 0 };
    return (struct address_range){ start + target->bias, end + target->bias };
}

bool lua_code_read(const struct runtime_target *target, struct lua_vm *vm)
{
    vm->ffi_call = find_ffi_call(target, vm->interpreter.end - target->bias);
    return read_compiler_offsets(vm) && read_string_offset(vm);
}

bool lua_code_keeps_base(const struct lua_vm *vm, uint64_t pc)
{
    struct cursor from_rbp = lua_code_of(vm);
    cursor_seek(&from_rbp, pc - vm->interpreter.start);
    from_rbp = next_bytes(from_rbp, NEARBY_BYTES);
    struct cursor from_thread = from_rbp;
    return code_skip_past(&from_rbp, build_of(vm->layout)->base_from_rbp) &&
           (!code_skip_past(&from_thread, build_of(vm->layout)->base_from_thread) ||
            from_thread.offset > from_rbp.offset);
}

/* With the return address. */
static unsigned frame_bytes_at(const struct lua_vm *vm, uint64_t pc)
{
    for (size_t i = 0; i < COUNT_OF(frame_changes); i++) {
        struct code_pattern code = frame_changes[i].code;
        for (size_t done = 0; done <= code.size; done++) {
            struct cursor in = lua_code_of(vm);
            cursor_seek(&in, pc - vm->interpreter.start - done);
            const void *bytes = cursor_bytes(&in, code.size);
            if (frame_changes[i].frame_bytes[done] && bytes &&
                !memcmp(bytes, code.bytes, code.size))
                return frame_changes[i].frame_bytes[done];
        }
    }
    return C_FRAME_BYTES;
}

/* 0 where the unwind table is right. */
static unsigned ffi_frame_bytes_at(const struct lua_vm *vm, uint64_t pc)
{
    static const uint8_t at_start[] = { 8, 16, [4] = 16 };
    if (!address_range_has(vm->ffi_call, pc))
        return 0;
    if (pc - vm->ffi_call.start < COUNT_OF(at_start))
        return at_start[pc - vm->ffi_call.start];
    return pc + 1 == vm->ffi_call.end ? sizeof(uint64_t) : 0;
}

static struct unwind_rule rule_of(unsigned bytes)
{
    static const uint8_t pushed[] = { REGISTER_PC, X86_RBP, X86_RBX, X86_R15, X86_R14 };
    struct unwind_rule rule = { .kind = RULE_OFFSETS,
                                .frame_register = REGISTER_SP,
                                .frame_offset = (int32_t)bytes };
    for (size_t i = 0; i < COUNT_OF(pushed) && i < bytes / sizeof(uint64_t); i++)
        rule_save(&rule, pushed[i], -(int32_t)((i + 1) * sizeof(uint64_t)));
    return rule;
}

struct unwind_rule lua_code_frame_rule(void)
{
    return rule_of(C_FRAME_BYTES);
}

enum lua_edge lua_code_edge(const struct lua_vm *vm, const struct walk *walk,
                            struct unwind_rule *rule)
{
    uint64_t pc = walk_pc(walk);
    bool returned = walk->arrival == ARRIVAL_RETURN;
    if (!lua_vm_interprets_at(vm, pc)) {
        *rule = rule_of(returned ? 0 : ffi_frame_bytes_at(vm, pc));
        return rule->frame_offset ? EDGE_SUBROUTINE : EDGE_NONE;
    }
    if (lua_vm_switches_at(vm, pc))
        return EDGE_NONE;
    *rule = rule_of(returned ? C_FRAME_BYTES : frame_bytes_at(vm, pc));
    if (rule->frame_offset != C_FRAME_BYTES)
        return EDGE_PARTIAL_FRAME;
    /* They have only a return address on the stack. */
    *rule = rule_of(sizeof(uint64_t));
    return walk->registers.value[REGISTER_SP] % C_FRAME_ALIGNMENT ? EDGE_SUBROUTINE : EDGE_NONE;
}

/* A trace begins by storing its number as the VM's state: mov dword [...], NUMBER. */
uint32_t lua_code_next_trace_number(struct remote *memory, uint64_t *address)
{
    enum {
        MOVE = 0xc7,
        BY_R14 = 0x86,
        BY_ADDRESS = 0x2504
    };
    uint64_t at = --*address;
    if (remote_u8(memory, at) != MOVE)
        return 0;
    if (remote_u8(memory, at + 1) == BY_R14)
        return remote_u32(memory, at + 6);
    return remote_u16(memory, at + 1) == BY_ADDRESS ? remote_u32(memory, at + 7) : 0;
}
