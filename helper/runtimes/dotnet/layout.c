/* From .NET 9 on, the runtime describes its types in JSON, and from 10 on that has all that we
 * need. The format is in dotnet/runtime's docs/design/datacontracts/. No headers are installed, so
 * what 8 and 9 leave out is listed here. */
#include "runtimes/dotnet/layout.h"

#include "base/memory.h"
#include "base/text.h"

#include <jansson.h>

#define LAYOUT struct dotnet_layout

/* A number after the name is that of 8, 9 and 10. */
static const struct layout_field fields[] = {
    LAYOUT_FIELD(fragment.next, "RangeSectionFragment.Next|=0"),
    LAYOUT_FIELD(fragment.start, "RangeSectionFragment.RangeBegin|=8"),
    LAYOUT_FIELD(fragment.end, "RangeSectionFragment.RangeEndOpen|=16"),
    LAYOUT_FIELD(fragment.section, "RangeSectionFragment.RangeSection|=24"),

    LAYOUT_FIELD(section.start, "RangeSection.RangeBegin|=0"),
    LAYOUT_FIELD(section.flags, "RangeSection.Flags|=16"),
    LAYOUT_FIELD(section.module, "RangeSection.R2RModule|=32"),
    LAYOUT_FIELD(section.heap, "RangeSection.HeapList|=40"),

    LAYOUT_FIELD(heap.base, "CodeHeapListNode.MapBase|=32"),
    LAYOUT_FIELD(heap.map, "CodeHeapListNode.HeaderMap|=40"),
    LAYOUT_FIELD(heap.last_stub_kind, "StubCodeBlockLast|=15"),

    LAYOUT_FIELD(header.method, "RealCodeHeader.MethodDesc|=24"),
    LAYOUT_FIELD(header.function_count, "RealCodeHeader.NumUnwindInfos|=32"),
    LAYOUT_FIELD(header.functions, "RealCodeHeader.UnwindInfos|=36"),

    LAYOUT_FIELD(precompiled.composite, "ReadyToRunInfo.CompositeInfo|=40"),
    LAYOUT_FIELD(precompiled.functions, "ReadyToRunInfo.RuntimeFunctions|=80"),
    LAYOUT_FIELD(precompiled.function_count, "ReadyToRunInfo.NumRuntimeFunctions|=88"),
    LAYOUT_FIELD(precompiled.methods, "ReadyToRunInfo.EntryPointToMethodDescMap"),
    LAYOUT_FIELD(precompiled.buckets, "HashMap.Buckets|=16"),

    LAYOUT_FIELD(method.token, "MethodDesc.Flags3AndTokenRemainder|=0"),
    LAYOUT_FIELD(method.token_bits, "MethodDescTokenRemainderBitCount|=12"),
    LAYOUT_FIELD(method.place_in_chunk, "MethodDesc.ChunkIndex|=2"),
    LAYOUT_FIELD(method.alignment, "MethodDescAlignment|=8"),
    LAYOUT_FIELD(method.flags, "MethodDesc.Flags|=6"),
    LAYOUT_FIELD(method.dynamic_name, "DynamicMethodDesc.MethodName"),

    LAYOUT_FIELD(chunk.size, "MethodDescChunk.!|=24"),
    LAYOUT_FIELD(chunk.type, "MethodDescChunk.MethodTable|=0"),
    LAYOUT_FIELD(chunk.token, "MethodDescChunk.FlagsAndTokenRange|=18"),

    LAYOUT_FIELD(type.flags, "MethodTable.MTFlags2|=8"),
    LAYOUT_FIELD(type.token_shift, "TypeTokenShift|=8"),
    LAYOUT_FIELD(type.module, "MethodTable.Module|=24"),
    LAYOUT_OPTIONAL(type.virtual_count, "NumVirtualsBeforeModule"),

    LAYOUT_FIELD(module.precompiled, "Module.ReadyToRunInfo"),
    LAYOUT_FIELD(module.assembly, "Module.PEAssembly"),
    LAYOUT_FIELD(module.image, "PEAssembly.PEImage|=8"),
    LAYOUT_FIELD(module.layout, "PEImage.LoadedImageLayout"),
    LAYOUT_FIELD(module.base, "PEImageLayout.Base|=8"),
};

static const struct layout_spec spec = { .fields = fields, .field_count = COUNT_OF(fields) };

static const struct {
    const char *name;
    layout_value in_8, in_9;
} undescribed[] = {
    { "DynamicMethodDesc.MethodName", 24, 32 },
    { "Module.PEAssembly", 272, 280 },
    { "Module.ReadyToRunInfo", 1152, 984 },
    { "NumVirtualsBeforeModule", 12, LAYOUT_ABSENT },
    { "PEImage.LoadedImageLayout", 120, 120 },
    { "ReadyToRunInfo.EntryPointToMethodDescMap", 432, 432 },
    { "TypeTokenShift", 16, 8 },
};

enum {
    OLDEST_VERSION = 8,
    MAX_DESCRIPTION_BYTES = 1 << 20,
};

struct descriptor {
    char magic[8];
    uint32_t flags, text_bytes;
    uint64_t text;
    uint32_t pointer_count, padding;
    uint64_t pointers;
};

struct sources {
    unsigned major;
    json_t *description; /* may be NULL */
    struct dotnet_vm *vm;
    struct error *(*check)(const struct dotnet_vm *vm);
};

/* A number may be in text, and in a list with its type. */
static bool number_in(const json_t *value, layout_value *out)
{
    while (json_is_array(value))
        value = json_array_get(value, 0);
    if (json_is_string(value))
        *out = strtoll(json_string_value(value), NULL, 0);
    else if (json_is_integer(value))
        *out = json_integer_value(value);
    else
        return false;
    return *out >= 0 && *out <= UINT16_MAX;
}

static const json_t *described(const json_t *description, const char *name)
{
    const char *dot = strchr(name, '.');
    if (!dot)
        return json_object_get(json_object_get(description, "globals"), name);
    AUTO(free) char *type = xstrndup(name, dot - name);
    return json_object_get(json_object_get(json_object_get(description, "types"), type), dot + 1);
}

static bool look_up(void *context, const char *name, layout_value *value)
{
    const struct sources *sources = context;
    if (number_in(described(sources->description, name), value))
        return true;
    for (size_t i = 0; sources->major <= OLDEST_VERSION + 1 && i < COUNT_OF(undescribed); i++)
        if (text_equal(undescribed[i].name, name))
            return layout_has(*value = sources->major == OLDEST_VERSION ? undescribed[i].in_8
                                                                        : undescribed[i].in_9);
    return false;
}

static json_t *read_description(struct remote *memory, const struct descriptor *descriptor)
{
    if (memcmp(descriptor->magic, "DNCCDAC", sizeof(descriptor->magic)) != 0 ||
        descriptor->text_bytes > MAX_DESCRIPTION_BYTES)
        return NULL;
    AUTO(free) char *text = xmalloc(descriptor->text_bytes + 1);
    remote_read(memory, descriptor->text, text, descriptor->text_bytes);
    return json_loadb(text, strnlen(text, descriptor->text_bytes), 0, NULL);
}

static struct error *check_candidate(void *context, const void *layout)
{
    (void)layout; /* it is the vm's */
    const struct sources *sources = context;
    return sources->check(sources->vm);
}

struct error *dotnet_vm_open(const struct runtime_target *target, const char *version,
                             struct error *(*check)(const struct dotnet_vm *vm),
                             struct dotnet_vm *vm)
{
    struct sources sources = { strtoul(version, NULL, 10), .vm = vm, .check = check };
    if (sources.major < OLDEST_VERSION)
        return error_new(ERROR_UNSUPPORTED, "only .NET %d and later can be read", OLDEST_VERSION);
    struct remote *memory = vm->memory = target->memory;
    struct descriptor descriptor;
    remote_read(memory, runtime_symbol(target, "DotNetRuntimeContractDescriptor"), &descriptor,
                sizeof(descriptor));
    sources.description = read_description(memory, &descriptor);

    layout_value index;
    vm->code_map = remote_u64(
        memory,
        number_in(described(sources.description, "ExecutionManagerCodeRangeMapAddress"), &index)
            ? descriptor.pointers + index * sizeof(uint64_t)
            : runtime_symbol(target, "g_dacTable"));
    struct error *err =
        layout_resolve(&(struct layout_query){ &spec, version, .look_up = look_up,
                                               .check = check_candidate, .context = &sources },
                       &vm->layout);
    json_decref(sources.description);
    return err;
}
