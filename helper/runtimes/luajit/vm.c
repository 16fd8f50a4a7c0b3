#include "runtimes/luajit/vm.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <gelf.h>
#include <sys/param.h>

enum {
    MAX_INTERPRETER_BYTES = 1 << 20,
    MAX_SEGMENTS = 64,
    MAX_VERSION_BYTES = 32,
    NEARBY_BYTES = 20,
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

/* Moves the cursor past the next occurrence, or overruns it. */
static bool skip_past(struct cursor *in, struct code_pattern pattern)
{
    const uint8_t *found = cursor_left(in) ? memmem(in->data + in->offset, cursor_left(in),
                                                    pattern.bytes, pattern.size)
                                           : NULL;
    cursor_seek(in, found ? found - in->data + pattern.size : SIZE_MAX);
    return found;
}

static struct cursor next_bytes(struct cursor in, size_t count)
{
    in.size = MIN(in.size, in.offset + count);
    return in;
}

static struct cursor segment_at(struct image *image, int index, uint32_t flags, uint64_t *address)
{
    GElf_Phdr segment;
    if (!gelf_getphdr(image_elf(image), index, &segment) || segment.p_type != PT_LOAD ||
        !(segment.p_flags & flags))
        return cursor_over(NULL, 0);
    *address = segment.p_vaddr;
    return image_bytes_at(image, segment.p_vaddr);
}

static bool is_version(const char *text)
{
    size_t length = strspn(text, "0123456789.-abcdefghijklmnopqrstuvwxyz");
    return isdigit(*text) && text[1] == '.' && !text[length] && length <= MAX_VERSION_BYTES;
}

/* That of jit.version. */
static const char *find_version(struct image *image)
{
    for (int index = 0; index < MAX_SEGMENTS; index++) {
        uint64_t address;
        struct cursor in = segment_at(image, index, PF_R, &address);
        while (skip_past(&in, (struct code_pattern)CODE_PATTERN("LuaJIT "))) {
            const char *text = cursor_string(&in);
            if (is_version(text))
                return text;
        }
    }
    return "";
}

/* No symbol marks it, but it is one function to the unwind table. */
static bool find_interpreter(struct image *image, const struct lua_layout *layout,
                             struct address_range *out)
{
    for (int index = 0; index < MAX_SEGMENTS; index++) {
        uint64_t address = 0;
        struct cursor in = segment_at(image, index, PF_X, &address);
        if (skip_past(&in, layout->finds_dispatch))
            return image_function_bounds(image, address + in.offset, &out->start, &out->end) &&
                   out->end - out->start <= MAX_INTERPRETER_BYTES &&
                   out->end - out->start <= image_bytes_at(image, out->start).size;
    }
    return false;
}

static struct cursor interpreter_code(const struct lua_vm *vm)
{
    return cursor_over(vm->code, vm->interpreter.end - vm->interpreter.start);
}

/* The interpreter addresses the global state from its dispatch table, in r14. */
static bool read_compiler_offsets(struct lua_vm *vm)
{
    const struct lua_layout *layout = vm->layout;
    uint64_t start = vm->interpreter.start;
    struct cursor in = interpreter_code(vm), entry = in, leaving = in;
    if (!skip_past(&leaving, saves_exit_state))
        return true;
    skip_past(&in, layout->finds_dispatch);
    uint32_t dispatch = cursor_u32(&in);

    vm->trace_exit.start = start + leaving.offset - saves_exit_state.size;
    skip_past(&leaving, sets_vmstate);
    vm->vmstate = dispatch + cursor_u32(&leaving);
    vm->exit_state = cursor_u32(&leaving);
    skip_past(&leaving, resets_stack);
    /* Without GC64, a trace that returns to the interpreter has code of its own for that. */
    struct cursor returning = next_bytes(leaving, NEARBY_BYTES);
    vm->trace_exit.end =
        start + (skip_past(&returning, shrinks_stack) ? returning.offset : leaving.offset);

    skip_past(&entry, layout->enters_trace);
    cursor_seek(&entry, entry.offset - layout->enters_trace.size - sizeof(uint32_t));
    vm->traces = dispatch + cursor_u32(&entry);
    cursor_bytes(&entry, layout->enters_trace.size);
    vm->jit_base = dispatch + cursor_u32(&entry);
    cursor_bytes(&entry, 3); /* mov [r14+...], rbp */
    uint32_t jit_thread = dispatch + cursor_u32(&entry);
    vm->trace_running = vm->series->clears_jit_base ? vm->jit_base : jit_thread;
    skip_past(&entry, extends_stack);
    vm->trace_entry.start = start + entry.offset;
    skip_past(&entry, jumps_to_trace);
    vm->trace_entry.end = start + entry.offset;
    return !entry.overrun && !leaving.overrun && vm->vmstate < dispatch && vm->traces < dispatch &&
           vm->jit_base < dispatch;
}

/* Without GC64, the text follows the length. */
static bool read_string_offset(struct lua_vm *vm)
{
    struct cursor in = interpreter_code(vm);
    vm->string_text = vm->layout->string_text;
    if (!vm->string_text && skip_past(&in, takes_length))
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

struct error *lua_vm_open(const struct runtime_target *target, struct buffer *version,
                          struct lua_vm *vm)
{
    buffer_add_text(version, find_version(target->image));
    *vm = (struct lua_vm){ .layout = lua_layouts, .series = lua_series };
    while (vm->series->version && !text_starts_with(buffer_text(version), vm->series->version))
        vm->series++;
    if (!vm->series->version)
        return error_new(ERROR_UNSUPPORTED, "only versions 2.0 and 2.1 are known");

    struct address_range linked = { 0 };
    while (vm->layout->reference_bytes && !find_interpreter(target->image, vm->layout, &linked))
        vm->layout++;
    if (!vm->layout->reference_bytes)
        return error_new(ERROR_UNSUPPORTED,
                         "%s has no interpreter of a known form with an unwind table",
                         target->path);
    vm->interpreter =
        (struct address_range){ linked.start + target->bias, linked.end + target->bias };
    vm->ffi_call = find_ffi_call(target, linked.end);
    vm->code = xmalloc(linked.end - linked.start);
    struct cursor code = image_bytes_at(target->image, linked.start);
    cursor_copy(&code, vm->code, linked.end - linked.start);
    if (read_compiler_offsets(vm) && read_string_offset(vm))
        return NULL;
    lua_vm_release(vm);
    return error_new(ERROR_UNSUPPORTED, "the interpreter in %s has an unknown layout",
                     target->path);
}

void lua_vm_release(struct lua_vm *vm)
{
    free(take(&vm->code));
}

bool lua_vm_keeps_base_in_rbp(const struct lua_vm *vm, uint64_t pc)
{
    struct cursor from_rbp = interpreter_code(vm);
    cursor_seek(&from_rbp, pc - vm->interpreter.start);
    from_rbp = next_bytes(from_rbp, NEARBY_BYTES);
    struct cursor from_thread = from_rbp;
    return skip_past(&from_rbp, vm->layout->base_from_rbp) &&
           (!skip_past(&from_thread, vm->layout->base_from_thread) ||
            from_thread.offset > from_rbp.offset);
}

unsigned lua_vm_frame_bytes_at(const struct lua_vm *vm, uint64_t pc)
{
    for (size_t i = 0; i < COUNT_OF(frame_changes); i++) {
        struct code_pattern code = frame_changes[i].code;
        for (size_t done = 0; done <= code.size; done++) {
            struct cursor in = interpreter_code(vm);
            cursor_seek(&in, pc - vm->interpreter.start - done);
            const void *bytes = cursor_bytes(&in, code.size);
            if (frame_changes[i].frame_bytes[done] && bytes &&
                !memcmp(bytes, code.bytes, code.size))
                return frame_changes[i].frame_bytes[done];
        }
    }
    return C_FRAME_BYTES;
}

unsigned lua_vm_ffi_frame_bytes_at(const struct lua_vm *vm, uint64_t pc)
{
    static const uint8_t at_start[] = { 8, 16, [4] = 16 };
    if (!address_range_has(vm->ffi_call, pc))
        return 0;
    if (pc - vm->ffi_call.start < COUNT_OF(at_start))
        return at_start[pc - vm->ffi_call.start];
    return pc + 1 == vm->ffi_call.end ? sizeof(uint64_t) : 0;
}
