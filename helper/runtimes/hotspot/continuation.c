#include "runtimes/hotspot/continuation.h"

#include "base/clock.h"
#include "runtimes/stack_copy.h"

#include <sys/param.h>

enum {
    FIRST_VERSION = 21,
    CHECK_MS = 50,
    CLASS_BEING_INITIALIZED = 4, /* or later, by the version */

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

static bool read_layout(struct continuations *all, const struct vm *vm)
{
    uint64_t chunk = all->chunk_class;
    all->at.tail = heap_field_offset(vm, all->continuation_class, "tail");
    all->at.parent = heap_field_offset(vm, chunk, "parent");
    all->at.size = heap_field_offset(vm, chunk, "size");
    all->at.sp = heap_field_offset(vm, chunk, "sp");
    all->at.bottom = heap_field_offset(vm, chunk, "bottom");
    all->at.argument_words = heap_field_offset(vm, chunk, "argsize");
    /* The stack follows the fields. The lowest bits of their size are flags. */
    all->at.stack = vm_read_named(vm, chunk, "Klass::_layout_helper") & ~7U;
    all->heap = heap_of(vm);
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
        all->continuation_class = heap_well_known_class(vm, "jdk/internal/vm/Continuation");
        all->chunk_class = heap_well_known_class(vm, "jdk/internal/vm/StackChunk");
    }
    return all->continuation_class && all->chunk_class &&
           vm_read_named(vm, all->continuation_class, "InstanceKlass::_init_state") >=
               CLASS_BEING_INITIALIZED &&
           read_layout(all, vm);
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

bool continuations_copy_chunks(const struct continuations *all, struct remote *memory,
                               uint64_t continuation, size_t room, struct buffer *out)
{
    uint64_t chunk = heap_reference(&all->heap, memory, continuation + all->at.tail);
    size_t end = out->size + room, count = 0;
    for (; chunk && count < MAX_CHUNKS &&
           add_chunk(all, memory, chunk, end - MIN(end, out->size), out);
         count++)
        chunk = heap_reference(&all->heap, memory, chunk + all->at.parent);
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
        if (continuations_copy_chunks(all, memory, entry.continuation, MAX_COPIED_BYTES, out))
            return;
        out->size = start;
    }
}
