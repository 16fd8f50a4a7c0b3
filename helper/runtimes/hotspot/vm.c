#include "runtimes/hotspot/vm.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_FLAGS = 4096,
    MAX_CODELETS = 1024,
    MAX_SEGMENT_HOPS = 1 << 13,
    MAX_FRAME_WORDS = 1 << 20,
    FREE_SEGMENT = 0xff,
};

uint64_t vm_read_named(const struct vm *vm, uint64_t object, const char *name)
{
    return vm_read(vm->memory, object, vmstructs_find(&vm->structs, name));
}

struct error *vm_open(const struct runtime_target *target, struct buffer *release, struct vm *vm)
{
    *vm = (struct vm){ .memory = target->memory };
    TRY(vmstructs_read(target, &vm->structs));
    /* The call stub is made just after the code cache. */
    if (!vm_read_named(vm, 0, "StubRoutines::_call_stub_return_address"))
        return error_new(ERROR_BUSY, "the JVM is starting");
    /* The library's constructors may have been filling the tables in while they were read. */
    vmstructs_release(&vm->structs);
    remote_forget(vm->memory, vm->memory->fd);
    TRY(vmstructs_read(target, &vm->structs));
    vm->version = vm_read_named(vm, 0, "Abstract_VM_Version::_vm_major_version");
    /* Until Java 9 the VM had version numbers of its own, and 25 was that of Java 8. */
    if (vmstructs_find(&vm->structs, "CodeCache::_heap").bytes)
        vm->version = vm->version == 25 ? 8 : 7;
    buffer_printf(release, "%u", vm->version);
    return NULL;
}

void vm_release(struct vm *vm)
{
    vmstructs_release(&vm->structs);
}

static struct vm_field flag_field(const struct vm *vm, const char *member)
{
    char name[VM_LABEL_BYTES];
    snprintf(name, sizeof(name), "%s%s", vm->version < 11 ? "Flag" : "JVMFlag", member);
    return vmstructs_find(&vm->structs, name);
}

enum vm_flag vm_flag(const struct vm *vm, const char *name)
{
    struct vm_field name_field = flag_field(vm, "::_name"), value = flag_field(vm, "::_addr");
    uint64_t flag = vm_read(vm->memory, 0, flag_field(vm, "::flags")),
             count = vm_read(vm->memory, 0, flag_field(vm, "::numFlags")),
             stride = flag_field(vm, "").place;
    for (size_t i = 0; i < count && i < MAX_FLAGS; i++, flag += stride) {
        char found[VM_LABEL_BYTES];
        uint64_t text = vm_read(vm->memory, flag, name_field);
        uint8_t on;
        if (text && remote_string(vm->memory, text, found, sizeof(found)) &&
            text_equal(found, name) &&
            remote_read(vm->memory, vm_read(vm->memory, flag, value), &on, 1))
            return on ? VM_FLAG_ON : VM_FLAG_OFF;
    }
    return VM_FLAG_UNKNOWN;
}

static bool read_heap(const struct vm *vm, uint64_t heap, struct code_heap *out)
{
    __auto_type at = &vm->layout.heap;
    *out = (struct code_heap){
        .start = vm_read(vm->memory, heap + at->memory.place, at->low),
        .end = vm_read(vm->memory, heap + at->memory.place, at->limit),
        .segment_map = vm_read(vm->memory, heap + at->segment_map.place, at->low),
        .segment_shift = vm_read(vm->memory, heap, at->segment_shift),
    };
    return out->start < out->end && out->segment_shift < 16;
}

struct error *vm_survey(struct vm *vm)
{
    TRY(hotspot_layout_find(&vm->structs, vm->version, &vm->layout));
    const struct hotspot_layout *at = &vm->layout;
    vm->call_stub_return = vm_read(vm->memory, 0, at->call_stub_return);
    uint64_t list = at->only_heap.place, count = 1;
    if (at->heaps.bytes) {
        uint64_t array = vm_read(vm->memory, 0, at->heaps);
        list = vm_read(vm->memory, array, at->array.items);
        count = vm_read(vm->memory, array, at->array.length);
    }
    while (vm->heap_count < count && vm->heap_count < VM_MAX_HEAPS &&
           read_heap(vm, remote_u64(vm->memory, list + vm->heap_count * sizeof(uint64_t)),
                     &vm->heaps[vm->heap_count]))
        vm->heap_count++;
    if (vm->heap_count != count || !vm_heap_at(vm, vm->call_stub_return))
        return error_new(ERROR_UNSUPPORTED, "its code cache is not laid out as expected");
    return NULL;
}

const struct code_heap *vm_heap_at(const struct vm *vm, uint64_t pc)
{
    for (const struct code_heap *heap = vm->heaps; heap < vm->heaps + vm->heap_count; heap++)
        if (pc >= heap->start && pc < heap->end)
            return heap;
    return NULL;
}

/* Each segment's byte in the map says how far back to look for the first one of its block. */
static uint64_t block_at(const struct vm *vm, const struct code_heap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->start) >> heap->segment_shift;
    for (int hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t back;
        if (!remote_read(vm->memory, heap->segment_map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            break;
        if (!back)
            return heap->start + (segment << heap->segment_shift);
        segment -= back;
    }
    return 0;
}

bool vm_blob_at(const struct vm *vm, uint64_t pc, struct blob *out)
{
    const struct hotspot_layout *at = &vm->layout;
    struct remote *memory = vm->memory;
    const struct code_heap *heap = vm_heap_at(vm, pc);
    uint64_t block = heap ? block_at(vm, heap, pc) : 0;
    if (!block || !vm_read(memory, block, at->heap.block_used))
        return false;
    uint64_t blob = block + at->heap.block_bytes.place;
    uint64_t frame_words = vm_read(memory, blob, at->blob.frame_words);
    *out = (struct blob){
        .address = blob,
        .end = blob + vm_read(memory, blob, at->blob.size),
        .code = at->blob.code_begin.bytes ? vm_read(memory, blob, at->blob.code_begin)
                                          : blob + vm_read(memory, blob, at->blob.code_offset),
        .frame_bytes = frame_words < MAX_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0,
    };
    out->frame_complete = out->code + vm_read(memory, blob, at->blob.frame_complete);
    if (!remote_string(memory, vm_read(memory, blob, at->blob.name), out->name, sizeof(out->name)))
        return false;
    out->is_method = text_equal(out->name, "nmethod") || text_equal(out->name, "native nmethod");
    if (out->is_method)
        out->compile_id = vm_read(memory, blob, at->nmethod.compile_id);
    return blob < out->code && out->code <= pc && pc < out->end;
}

bool vm_codelet_at(const struct vm *vm, uint64_t pc, struct codelet *out)
{
    __auto_type at = &vm->layout.queue;
    uint64_t queue = vm_read(vm->memory, 0, vm->layout.interpreter);
    out->end = vm_read(vm->memory, queue, at->buffer);
    if (pc - out->end >= vm_read(vm->memory, queue, at->end))
        return false;
    for (int i = 0; i < MAX_CODELETS; i++) {
        out->start = out->end;
        out->end += vm_read(vm->memory, out->start, at->codelet_size);
        if (pc < out->end)
            return remote_string(vm->memory,
                                 vm_read(vm->memory, out->start, at->codelet_description),
                                 out->description, sizeof(out->description));
    }
    return false;
}

const char *vm_routine_name(const struct vm *vm, uint64_t entry)
{
    static const char prefix[] = "StubRoutines::_";
    for (name_id id = 1; entry && id <= vm->structs.fields.count; id++) {
        const char *name = names_text(vm->structs.names, id);
        if (text_starts_with(name, prefix) &&
            vm_read(vm->memory, 0, vm->structs.fields.items[id - 1]) == entry)
            return name + strlen(prefix);
    }
    return NULL;
}

bool vm_symbol(const struct vm *vm, uint64_t symbol, char *out, size_t size)
{
    size_t length = vm_read(vm->memory, symbol, vm->layout.symbol.length);
    length = MIN(length, size - 1);
    out[length] = '\0';
    /* Java's flavour of UTF-8 has no zero byte. */
    return remote_read(vm->memory, symbol + vm->layout.symbol.body.place, out, length) && length &&
           strlen(out) == length;
}

bool vm_constant(const struct vm *vm, uint64_t pool, uint64_t index, char *out, size_t size)
{
    uint64_t slot = pool + vm->layout.pool.header_bytes.place + index * sizeof(uint64_t);
    /* Older versions tag an entry in its lowest bit. */
    return index && index < vm_read(vm->memory, pool, vm->layout.pool.length) &&
           vm_symbol(vm, remote_u64(vm->memory, slot) & ~1ULL, out, size);
}

uint32_t vm_coded_number(const struct vm *vm, struct cursor *stream)
{
    enum {
        MAX_BYTES = 5,
        BITS_PER_BYTE = 6,
        FIRST_CONTINUING_BYTE = 192,
    };
    uint32_t sum = 0;
    for (int i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = cursor_u8(stream);
        sum += (byte - vm->layout.lowest_coded_byte) << (BITS_PER_BYTE * i);
        if (byte < FIRST_CONTINUING_BYTE)
            break;
    }
    return sum;
}
