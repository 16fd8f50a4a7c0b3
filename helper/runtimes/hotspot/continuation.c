#include "runtimes/hotspot/continuation.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtimes/stack_copy.h"

#include <sys/param.h>

enum {
    FIRST_VERSION = 21,
    CHECK_MS = 50,
    MAX_WELL_KNOWN_CLASSES = 256,
    CLASS_BEING_INITIALIZED = 4, /* or later, by the version */
    MAX_FIELD_STREAM_BYTES = 2048,
    /* Each of these flags of a field adds a number to its description. */
    FIELD_OPTIONS = 1 << 0 | 1 << 2 | 1 << 4,

    MAX_CHUNKS = 64,
    MAX_CHUNK_WORDS = 1 << 24,
    MAX_COPIED_BYTES = 96 << 10,
    MAX_ARGUMENT_WORDS = 256,
    RECORD_BYTES = 16,
};

/* The start of HotSpot's ContinuationEntry, which it does not describe. */
struct entry {
    uint64_t empty, parent, continuation, chunk;
    uint32_t flags, argument_words;
    uint8_t rest[CONTINUATION_ENTRY_BYTES - 40];
    uint64_t frame_pointer, return_address;
};

/* One of those that the VM itself knows, or 0. */
static uint64_t find_class(const struct vm *vm, const char *wanted)
{
    uint64_t first =
        vmstructs_find(&vm->structs,
                       "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")
            .place;
    for (size_t i = 0; first && i < MAX_WELL_KNOWN_CLASSES; i++) {
        char name[VM_LABEL_BYTES];
        uint64_t class = remote_u64(vm->memory, first + i * sizeof(class));
        if (vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), name, sizeof(name)) &&
            text_equal(name, wanted))
            return class;
    }
    return 0;
}

/* 0 if the class declares no such field. */
static uint32_t field_offset(const struct vm *vm, uint64_t class, const char *wanted)
{
    uint64_t array = vm_read_named(vm, class, "InstanceKlass::_fieldinfo_stream"),
             pool = vm_read_named(vm, class, "InstanceKlass::_constants");
    uint8_t bytes[MAX_FIELD_STREAM_BYTES];
    size_t size = remote_u32(vm->memory, array);
    size = MIN(size, sizeof(bytes));
    remote_read(vm->memory, array + sizeof(uint32_t), bytes, size);
    struct cursor stream = cursor_over(bytes, size);
    uint32_t declared = vm_coded_number(vm, &stream);
    vm_coded_number(vm, &stream); /* how many the VM adds */
    for (uint32_t i = 0; i < declared && !stream.overrun; i++) {
        uint32_t name_index = vm_coded_number(vm, &stream);
        vm_coded_number(vm, &stream); /* its type */
        uint32_t offset = vm_coded_number(vm, &stream);
        vm_coded_number(vm, &stream); /* its access */
        for (int more = __builtin_popcount(vm_coded_number(vm, &stream) & FIELD_OPTIONS); more--;)
            vm_coded_number(vm, &stream);
        char name[VM_LABEL_BYTES];
        if (vm_constant(vm, pool, name_index, name, sizeof(name)) && text_equal(name, wanted))
            return offset;
    }
    return 0;
}

static bool read_layout(struct continuations *all, const struct vm *vm)
{
    uint64_t chunk = all->chunk_class;
    all->at.tail = field_offset(vm, all->continuation_class, "tail");
    all->at.parent = field_offset(vm, chunk, "parent");
    all->at.size = field_offset(vm, chunk, "size");
    all->at.sp = field_offset(vm, chunk, "sp");
    all->at.bottom = field_offset(vm, chunk, "bottom");
    all->at.argument_words = field_offset(vm, chunk, "argsize");
    /* The stack follows the fields. The lowest bits of their size are flags. */
    all->at.stack = vm_read_named(vm, chunk, "Klass::_layout_helper") & ~7U;
    all->compressed = vm_flag(vm, "UseCompressedOops") == VM_FLAG_ON;
    all->coloured = vm_flag(vm, "UseZGC") == VM_FLAG_ON &&
                    (vm->version >= 24 || vm_flag(vm, "ZGenerational") == VM_FLAG_ON);
    all->base = vm_read_named(vm, 0, "CompressedOops::_narrow_oop._base") |
                vm_read_named(vm, 0, "CompressedOops::_base");
    all->shift = (vm_read_named(vm, 0, "CompressedOops::_narrow_oop._shift") |
                  vm_read_named(vm, 0, "CompressedOops::_shift")) &
                 31;
    return all->at.tail && all->at.parent && all->at.size && all->at.sp && all->at.stack &&
           (all->at.bottom || all->at.argument_words);
}

bool continuations_appear(struct continuations *all, const struct vm *vm, uint64_t time_ns)
{
    if (vm->version < FIRST_VERSION ||
        (time_ns && time_ns < all->checked_ns + CHECK_MS * NS_PER_MS))
        return false;
    all->checked_ns = time_ns;
    if (!all->continuation_class || !all->chunk_class) {
        all->continuation_class = find_class(vm, "jdk/internal/vm/Continuation");
        all->chunk_class = find_class(vm, "jdk/internal/vm/StackChunk");
    }
    return all->continuation_class && all->chunk_class &&
           vm_read_named(vm, all->continuation_class, "InstanceKlass::_init_state") >=
               CLASS_BEING_INITIALIZED &&
           read_layout(all, vm);
}

static uint64_t read_reference(const struct continuations *all, struct remote *memory,
                               uint64_t address)
{
    if (all->compressed) {
        uint64_t narrow = remote_u32(memory, address);
        return narrow ? all->base + (narrow << all->shift) : 0;
    }
    uint64_t word = remote_u64(memory, address);
    /* The generational ZGC keeps its marks below the address. On x86-64 the highest that is set
     * lies just below it. */
    if (all->coloured)
        word >>= BY_ARCHITECTURE(13 + __builtin_ctzll(word >> 12 | 8), 16);
    return word;
}

/* False if that is no chunk. */
static bool add_chunk(const struct continuations *all, struct remote *memory, uint64_t chunk,
                      size_t room, struct buffer *out)
{
    uint64_t size = remote_u32(memory, chunk + all->at.size),
             sp = remote_u32(memory, chunk + all->at.sp),
             bottom = all->at.bottom ? remote_u32(memory, chunk + all->at.bottom)
                                     : size - remote_u32(memory, chunk + all->at.argument_words);
    if (!size || size > MAX_CHUNK_WORDS || sp > size || bottom > size)
        return false;
    if (sp >= bottom)
        return true;
    size_t bytes = (bottom - sp) * sizeof(uint64_t) + RECORD_BYTES;
    uint64_t start = chunk + all->at.stack + sp * sizeof(uint64_t) - RECORD_BYTES;
    return bytes <= room && stack_copy_write(memory, start, bytes, out).size == bytes;
}

static bool add_chunks(const struct continuations *all, struct remote *memory,
                       uint64_t continuation, struct buffer *out)
{
    uint64_t chunk = read_reference(all, memory, continuation + all->at.tail);
    size_t end = out->size + MAX_COPIED_BYTES, count = 0;
    for (; chunk && count < MAX_CHUNKS &&
           add_chunk(all, memory, chunk, end - MIN(end, out->size), out);
         count++)
        chunk = read_reference(all, memory, chunk + all->at.parent);
    return count && !chunk;
}

static bool looks_like_entry(const struct vm *vm, const struct entry *entry)
{
    return !entry->parent && entry->continuation && entry->continuation % sizeof(uint64_t) == 0 &&
           entry->flags <= 1 && entry->argument_words <= MAX_ARGUMENT_WORDS &&
           vm_heap_at(vm, return_address_plain(entry->return_address));
}

/* Nothing can be unwound in the hold, so the entry is known by its looks. The search is from the
 * outermost frame in, as the frames of a thaw lie over what earlier ones have left. */
void continuations_capture(const struct continuations *all, const struct vm *vm,
                           const struct sample *sample, struct remote *memory, struct buffer *out)
{
    struct entry entry;
    uint64_t sp = sample->user.value[REGISTER_SP];
    size_t start = out->size;
    for (uint64_t at = (sp + sample->stack_bytes - sizeof(entry)) & -RECORD_BYTES;
         at - sp < sample->stack_bytes && memory->reads < MAX_CHUNKS; at -= RECORD_BYTES) {
        memcpy(&entry, sample_stack(sample) + (at - sp), sizeof(entry));
        if (!looks_like_entry(vm, &entry))
            continue;
        buffer_add(out, &at, sizeof(at));
        if (add_chunks(all, memory, entry.continuation, out))
            return;
        out->size = start;
    }
}
