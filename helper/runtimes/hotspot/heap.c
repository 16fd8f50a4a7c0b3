#include "runtimes/hotspot/heap.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_WELL_KNOWN_CLASSES = 256,
    MAX_FIELD_TABLE_BYTES = 4096,
    /* Each of these flags of a field adds a number to its description. */
    FIELD_OPTIONS = 1 << 0 | 1 << 2 | 1 << 4,

    MARK_BYTES = 8,
    COMPACT_CLASS_SHIFT = 42, /* within the mark */
};

/* Before Java 21. */
struct field_record {
    uint16_t access, name, type, initial_value, low, high;
};

/* The same variable has had these homes. */
static uint64_t read_setting(const struct vm *vm, const char *owner, const char *old,
                             const char *member)
{
    char name[2 * VM_LABEL_BYTES];
    snprintf(name, sizeof(name), "Universe::%s.%s", old, member);
    uint64_t value = vm_read_named(vm, 0, name);
    snprintf(name, sizeof(name), "%s::%s.%s", owner, old, member);
    value |= vm_read_named(vm, 0, name);
    snprintf(name, sizeof(name), "%s::%s", owner, member);
    return value | vm_read_named(vm, 0, name);
}

struct heap heap_of(const struct vm *vm)
{
    return (struct heap){
        .compressed = vm_flag(vm, "UseCompressedOops") == VM_FLAG_ON,
        .coloured = vm_flag(vm, "UseZGC") == VM_FLAG_ON &&
                    (vm->version >= 24 || vm_flag(vm, "ZGenerational") == VM_FLAG_ON),
        .base = read_setting(vm, "CompressedOops", "_narrow_oop", "_base"),
        .shift = read_setting(vm, "CompressedOops", "_narrow_oop", "_shift") & 31,
        .compressed_classes = vm_flag(vm, "UseCompressedClassPointers") != VM_FLAG_OFF,
        .compact_headers = vm_flag(vm, "UseCompactObjectHeaders") == VM_FLAG_ON,
        .class_base = read_setting(vm, "CompressedKlassPointers", "_narrow_klass", "_base"),
        .class_shift = read_setting(vm, "CompressedKlassPointers", "_narrow_klass", "_shift") & 31,
        .aligns_arrays = vm->version < 23,
    };
}

uint64_t heap_root(const struct heap *heap, struct remote *memory, uint64_t address)
{
    uint64_t word = remote_u64(memory, address);
    /* The generational ZGC keeps its marks below the address. On x86-64 the highest that is set
     * lies just below it. */
    if (heap->coloured)
        word >>= BY_ARCHITECTURE(13 + __builtin_ctzll(word >> 12 | 8), 16);
    return word;
}

uint64_t heap_reference(const struct heap *heap, struct remote *memory, uint64_t address)
{
    if (!heap->compressed)
        return heap_root(heap, memory, address);
    uint64_t narrow = remote_u32(memory, address);
    return narrow ? heap->base + (narrow << heap->shift) : 0;
}

uint64_t heap_handle(const struct heap *heap, struct remote *memory, uint64_t address)
{
    uint64_t slot = remote_u64(memory, address);
    return slot ? heap_root(heap, memory, slot) : 0;
}

uint64_t heap_class_of(const struct heap *heap, struct remote *memory, uint64_t object)
{
    if (!object)
        return 0;
    if (!heap->compressed_classes)
        return remote_u64(memory, object + MARK_BYTES);
    uint64_t narrow = heap->compact_headers ? remote_u64(memory, object) >> COMPACT_CLASS_SHIFT
                                            : remote_u32(memory, object + MARK_BYTES);
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

struct heap_array heap_array(const struct heap *heap, struct remote *memory, uint64_t array,
                             size_t item_bytes)
{
    size_t length_at = MARK_BYTES + (heap->compact_headers ? 0 : heap->compressed_classes ? 4 : 8);
    size_t items_at = roundup(length_at + sizeof(uint32_t), heap->aligns_arrays ? 8 : item_bytes);
    return (struct heap_array){ array + items_at,
                                array ? remote_u32(memory, array + length_at) : 0 };
}

uint64_t heap_well_known_class(const struct vm *vm, const char *name)
{
    uint64_t first =
        vmstructs_find(&vm->structs,
                       "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")
            .place;
    for (size_t i = 0; first && i < MAX_WELL_KNOWN_CLASSES; i++) {
        char its[VM_LABEL_BYTES];
        uint64_t class = remote_u64(vm->memory, first + i * sizeof(class));
        if (vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), its, sizeof(its)) &&
            text_equal(its, name))
            return class;
    }
    return 0;
}

static bool is_named(const struct vm *vm, uint64_t pool, uint32_t index, const char *wanted)
{
    char name[VM_LABEL_BYTES];
    return wanted && vm_constant(vm, pool, index, name, sizeof(name)) && text_equal(name, wanted);
}

static uint32_t search_stream(const struct vm *vm, uint64_t pool, struct cursor stream,
                              const char *wanted)
{
    uint32_t declared = vm_coded_number(vm, &stream), added = vm_coded_number(vm, &stream);
    for (uint64_t i = 0; i < (uint64_t)declared + added && !stream.overrun; i++) {
        uint32_t name_index = vm_coded_number(vm, &stream);
        vm_coded_number(vm, &stream); /* its type */
        uint32_t offset = vm_coded_number(vm, &stream);
        vm_coded_number(vm, &stream); /* its access */
        for (int more = __builtin_popcount(vm_coded_number(vm, &stream) & FIELD_OPTIONS); more--;)
            vm_coded_number(vm, &stream);
        if (i < declared ? is_named(vm, pool, name_index, wanted)
                         : !wanted && i + 1 - declared == added)
            return offset;
    }
    return 0;
}

static uint32_t search_records(const struct vm *vm, uint64_t pool, struct cursor records,
                               size_t count, const char *wanted)
{
    for (struct field_record field; count-- && cursor_left(&records);) {
        cursor_copy(&records, &field, sizeof(field));
        /* The lowest bits are tags. */
        if (is_named(vm, pool, field.name, wanted))
            return ((uint32_t)field.high << 16 | field.low) >> 2;
    }
    return 0;
}

uint32_t heap_field_offset(const struct vm *vm, uint64_t class, const char *name)
{
    uint64_t stream = vm_read_named(vm, class, "InstanceKlass::_fieldinfo_stream"),
             array = stream ?: vm_read_named(vm, class, "InstanceKlass::_fields"),
             pool = vm_read_named(vm, class, "InstanceKlass::_constants");
    uint8_t bytes[MAX_FIELD_TABLE_BYTES];
    size_t size = (size_t)remote_u32(vm->memory, array) * (stream ? 1 : sizeof(uint16_t));
    size = MIN(size, sizeof(bytes));
    remote_read(vm->memory, array + sizeof(uint32_t), bytes, size);
    struct cursor table = cursor_over(bytes, size);
    return stream ? search_stream(vm, pool, table, name)
                  : search_records(vm, pool, table,
                                   vm_read_named(vm, class, "InstanceKlass::_java_fields_count"),
                                   name);
}
