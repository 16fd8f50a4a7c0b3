#include "runtimes/dotnet/code.h"

#include "runtimes/dotnet/metadata.h"
#include "runtimes/dotnet/methods.h"

enum {
    /* The map of sections is a tree, indexed by the bytes of an address from this bit up. */
    MAP_LEVELS = 5,
    MAP_LOWEST_BIT = 17,
    MAP_FANOUT = 256,
    MAP_COLLECTIBLE = 1, /* a flag in its pointers */
    MAX_FRAGMENTS = 1024,
    MAX_MAP_STEPS = 1 << 16,

    SECTION_COLLECTIBLE = 1,
    SECTION_OF_JIT = 2,
    SECTION_OF_STUBS = 4,

    /* A heap's map has a nibble for each 32 bytes: 0, or 1 + where a method starts, in steps of 4.
     */
    NIBBLE_SPAN = 32,
    NIBBLES_IN_WORD = 8,
    CODE_ALIGNMENT = 4,
    FIRST_POINTER_NIBBLE = 9,
    MAX_METHOD_BYTES = 16 << 20,

    BUCKET_SLOTS = 4,
    MAX_PROBES = 256,
    MAX_HANDLERS = 1024,
};

/* Offsets from a base, as in a PE file's table of exceptions. */
struct runtime_function {
    uint32_t start, end, unwind_info;
};

struct function_table {
    uint64_t base, entries;
    uint32_t count;
};

static uint64_t map_pointer_at(struct remote *memory, uint64_t address)
{
    return remote_u64(memory, address) & ~(uint64_t)MAP_COLLECTIBLE;
}

static uint64_t section_at(const struct dotnet_vm *vm, uint64_t address)
{
    const struct dotnet_layout *layout = &vm->layout;
    uint64_t at = vm->code_map;
    for (unsigned level = MAP_LEVELS; at && level--;)
        at = map_pointer_at(
            vm->memory, at + sizeof(at) * ((address >> (MAP_LOWEST_BIT + 8 * level)) % MAP_FANOUT));
    for (int passed = 0; at && passed < MAX_FRAGMENTS; passed++) {
        if (address >= remote_u64(vm->memory, at + layout->fragment.start) &&
            address < remote_u64(vm->memory, at + layout->fragment.end))
            return remote_u64(vm->memory, at + layout->fragment.section);
        at = map_pointer_at(vm->memory, at + layout->fragment.next);
    }
    return 0;
}

static struct runtime_function function_of(struct remote *memory, struct function_table table,
                                           uint32_t index)
{
    struct runtime_function function;
    remote_read(memory, table.entries + index * sizeof(function), &function, sizeof(function));
    return function;
}

/* Fills in all but the method. Returns the entry's index, or -1. */
static int64_t find_function(struct remote *memory, struct function_table table, uint64_t address,
                             struct dotnet_code *out)
{
    for (uint32_t low = 0, high = table.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct runtime_function function = function_of(memory, table, middle);
        if (address < table.base + function.start) {
            high = middle;
        } else if (address >= table.base + function.end) {
            low = middle + 1;
        } else {
            out->start = table.base + function.start;
            out->end = table.base + function.end;
            out->unwind_info = table.base + function.unwind_info;
            return middle;
        }
    }
    return -1;
}

/* Gives the offset of the last method that starts at or before that one. From .NET 10 on, a word
 * that one method covers holds that offset itself. */
static bool find_start(struct remote *memory, uint64_t map, uint64_t offset, uint64_t *start)
{
    for (uint64_t nibble = offset / NIBBLE_SPAN + 1;
         nibble-- && offset - nibble * NIBBLE_SPAN < MAX_METHOD_BYTES && !memory->failed;) {
        uint32_t word = remote_u32(memory, map + nibble / NIBBLES_IN_WORD * sizeof(word));
        if ((word & 0xf) >= FIRST_POINTER_NIBBLE) {
            *start = (word & ~0xfU) + ((word & 0xf) - FIRST_POINTER_NIBBLE) * CODE_ALIGNMENT;
            return true;
        }
        uint64_t place = word >> 4 * (NIBBLES_IN_WORD - 1 - nibble % NIBBLES_IN_WORD) & 0xf;
        *start = nibble * NIBBLE_SPAN + (place - 1) * CODE_ALIGNMENT;
        if (place && *start <= offset)
            return true;
    }
    return false;
}

static bool find_compiled(const struct dotnet_vm *vm, uint64_t section, uint64_t address,
                          struct dotnet_code *out)
{
    const struct dotnet_layout *layout = &vm->layout;
    struct remote *memory = vm->memory;
    uint64_t heap = remote_u64(memory, section + layout->section.heap);
    uint64_t base = remote_u64(memory, heap + layout->heap.base), start;
    if (address < base ||
        !find_start(memory, remote_u64(memory, heap + layout->heap.map), address - base, &start))
        return false;
    uint64_t header = remote_u64(memory, base + start - sizeof(header));
    if (header <= (uint64_t)layout->heap.last_stub_kind)
        return false;
    struct function_table table = { remote_u64(memory, section + layout->section.start),
                                    header + layout->header.functions,
                                    remote_u32(memory, header + layout->header.function_count) };
    int64_t index = find_function(memory, table, address, out);
    out->is_handler = index > 0;
    out->method = remote_u64(memory, header + layout->header.method);
    return index >= 0;
}

/* In the runtime's HashMap, the first bucket holds the number of the others. Values are halved, and
 * the top bit of a bucket's first one says that the search goes on. */
static uint64_t method_of_entry(struct remote *memory, uint64_t buckets, uint64_t entry)
{
    struct {
        uint64_t key[BUCKET_SLOTS], value[BUCKET_SLOTS];
    } bucket;
    uint32_t count = remote_u32(memory, buckets), seed = entry >> 2;
    for (int probes = 0; count > 1 && probes < MAX_PROBES; probes++) {
        remote_read(memory, buckets + (1ULL + seed % count) * sizeof(bucket), &bucket,
                    sizeof(bucket));
        for (size_t i = 0; i < BUCKET_SLOTS; i++)
            if (bucket.key[i] == entry)
                return bucket.value[i] << 1;
        if (!(bucket.value[0] >> 63))
            break;
        seed += 1 + ((uint32_t)(entry >> 5) + 1) % (count - 1);
    }
    return 0;
}

static uint64_t precompiled_info(const struct dotnet_vm *vm, uint64_t section)
{
    uint64_t module = remote_u64(vm->memory, section + vm->layout.section.module);
    return remote_u64(vm->memory, module + vm->layout.module.precompiled);
}

static uint64_t buckets_of(const struct dotnet_vm *vm, uint64_t info)
{
    const struct dotnet_layout *layout = &vm->layout;
    return remote_u64(vm->memory, remote_u64(vm->memory, info + layout->precompiled.composite) +
                                      layout->precompiled.methods + layout->precompiled.buckets);
}

static struct function_table precompiled_table(const struct dotnet_vm *vm, uint64_t section,
                                               uint64_t info)
{
    const struct dotnet_layout *layout = &vm->layout;
    return (
        struct function_table){ remote_u64(vm->memory, section + layout->section.start),
                                remote_u64(vm->memory, info + layout->precompiled.functions),
                                remote_u32(vm->memory, info + layout->precompiled.function_count) };
}

/* The runtime notes each method's entry before its first call. Handlers follow their method. */
static bool find_precompiled(const struct dotnet_vm *vm, uint64_t section, uint64_t address,
                             struct dotnet_code *out)
{
    uint64_t info = precompiled_info(vm, section), buckets = buckets_of(vm, info);
    struct function_table table = precompiled_table(vm, section, info);
    int64_t found = find_function(vm->memory, table, address, out);
    for (int64_t index = found; !out->method && index >= 0 && found - index < MAX_HANDLERS;
         index--) {
        out->is_handler = index < found;
        out->method = method_of_entry(vm->memory, buckets,
                                      table.base + function_of(vm->memory, table, index).start);
    }
    return found >= 0;
}

bool dotnet_code_at(const struct dotnet_vm *vm, uint64_t address, struct dotnet_code *out)
{
    vm->memory->failed = false;
    uint64_t section = section_at(vm, address);
    if (!section)
        return false;
    uint32_t flags = remote_u32(vm->memory, section + vm->layout.section.flags);
    *out = (struct dotnet_code){ .may_be_freed = flags & SECTION_COLLECTIBLE };
    return !(flags & SECTION_OF_STUBS) &&
           (flags & SECTION_OF_JIT ? find_compiled(vm, section, address, out)
                                   : find_precompiled(vm, section, address, out)) &&
           !vm->memory->failed;
}

struct survey {
    size_t steps;
    uint64_t precompiled; /* a section */
    bool has_compiled;
};

/* NOLINTNEXTLINE(misc-no-recursion): `level` bounds it */
static void survey_map(const struct dotnet_vm *vm, uint64_t at, unsigned level,
                       struct survey *survey)
{
    const struct dotnet_layout *layout = &vm->layout;
    if (!at || survey->precompiled || survey->steps++ > MAX_MAP_STEPS)
        return;
    if (level) {
        for (size_t i = 0; i < MAP_FANOUT; i++)
            survey_map(vm, map_pointer_at(vm->memory, at + i * sizeof(at)), level - 1, survey);
        return;
    }
    uint64_t section = remote_u64(vm->memory, at + layout->fragment.section);
    uint32_t flags = remote_u32(vm->memory, section + layout->section.flags);
    survey->has_compiled |= flags & SECTION_OF_JIT;
    if (!(flags & (SECTION_OF_JIT | SECTION_OF_STUBS)))
        survey->precompiled = section;
}

/* The offsets that differ between versions all lead from a precompiled assembly back to itself. */
struct error *dotnet_code_check(const struct dotnet_vm *vm)
{
    struct survey survey = { 0 };
    survey_map(vm, vm->code_map, MAP_LEVELS, &survey);
    if (!survey.precompiled)
        return survey.has_compiled ? NULL : error_new(ERROR_BUSY, "it has not started yet");
    uint64_t info = precompiled_info(vm, survey.precompiled);
    struct function_table table = precompiled_table(vm, survey.precompiled, info);
    uint64_t module = remote_u64(vm->memory, survey.precompiled + vm->layout.section.module);
    struct dotnet_metadata metadata;
    if (table.entries - table.base > UINT32_MAX || !remote_u32(vm->memory, buckets_of(vm, info)) ||
        !dotnet_metadata_open(vm->memory, dotnet_module_base(vm, module), &metadata))
        return error_new(ERROR_UNSUPPORTED, "its modules are laid out differently");
    return NULL;
}
