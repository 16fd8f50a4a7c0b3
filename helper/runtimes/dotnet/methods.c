#include "runtimes/dotnet/methods.h"

#include "base/text.h"
#include "runtimes/dotnet/metadata.h"

enum {
    CLASSIFICATION_MASK = 7,
    CLASSIFICATION_DYNAMIC = 7,
    ROW_BITS = 24,
    MAX_NAME_BYTES = 512,

    /* .NET 8's types have slots that a flag each says are there. The first two have fixed places,
     * and the others follow a pointer for each 8 virtual methods. */
    TYPE_HAS_OWN_MODULE = 0x10,
    TYPE_EARLIER_SLOTS = 0xf,
    TYPE_HAS_ONLY_SECOND_SLOT = 2,
    TYPE_FIXED_SLOTS = 2,
    TYPE_FIRST_SLOT = 48,
    VIRTUALS_IN_CHUNK = 8,
    TYPE_ROW_OVERFLOW = 0xffff,
};

uint64_t dotnet_module_base(const struct dotnet_vm *vm, uint64_t module)
{
    const struct dotnet_layout *layout = &vm->layout;
    uint64_t assembly = remote_u64(vm->memory, module + layout->module.assembly);
    uint64_t image = remote_u64(vm->memory, assembly + layout->module.image);
    if (!image)
        return 0;
    uint64_t loaded = remote_u64(vm->memory, image + layout->module.layout);
    return remote_u64(vm->memory, loaded + layout->module.base);
}

/* The one that defines it. List<Cart> is loaded by Cart's. */
static uint64_t module_of(const struct dotnet_vm *vm, uint64_t type, uint32_t flags)
{
    const struct dotnet_layout *layout = &vm->layout;
    if (!layout_has(layout->type.virtual_count) || !(flags & TYPE_HAS_OWN_MODULE))
        return remote_u64(vm->memory, type + layout->type.module);
    uint32_t earlier = flags & TYPE_EARLIER_SLOTS;
    uint64_t slot = earlier == TYPE_HAS_ONLY_SECOND_SLOT ? 0 : __builtin_popcount(earlier);
    if (slot >= TYPE_FIXED_SLOTS)
        slot +=
            (remote_u16(vm->memory, type + layout->type.virtual_count) + VIRTUALS_IN_CHUNK - 1) /
            VIRTUALS_IN_CHUNK;
    return remote_u64(vm->memory, type + TYPE_FIRST_SLOT + slot * sizeof(type));
}

static enum dotnet_method_kind name_dynamic(const struct dotnet_vm *vm, uint64_t method,
                                            struct buffer *out)
{
    char name[MAX_NAME_BYTES];
    if (!remote_string(vm->memory, remote_u64(vm->memory, method + vm->layout.method.dynamic_name),
                       name, sizeof(name)))
        return DOTNET_METHOD_UNREADABLE;
    buffer_add_text(out, *name ? name : "(anonymous)");
    return text_starts_with(name, "IL_STUB_") ? DOTNET_METHOD_STUB : DOTNET_METHOD_EMITTED;
}

enum dotnet_method_kind dotnet_method_name(const struct dotnet_vm *vm, uint64_t method,
                                           struct buffer *out)
{
    const struct dotnet_layout *layout = &vm->layout;
    struct remote *memory = vm->memory;
    memory->failed = false;
    if ((remote_u16(memory, method + layout->method.flags) & CLASSIFICATION_MASK) ==
        CLASSIFICATION_DYNAMIC)
        return name_dynamic(vm, method, out);

    /* Methods lie in chunks, which hold what they share: their type, and the top of their row. */
    uint64_t chunk =
        method - layout->chunk.size -
        remote_u8(memory, method + layout->method.place_in_chunk) * layout->method.alignment;
    unsigned low_bits = layout->method.token_bits % ROW_BITS;
    uint32_t row = ((uint32_t)remote_u16(memory, chunk + layout->chunk.token) << low_bits |
                    (remote_u16(memory, method + layout->method.token) & ((1U << low_bits) - 1))) &
                   ((1U << ROW_BITS) - 1);
    uint64_t type = remote_u64(memory, chunk + layout->chunk.type);
    uint32_t flags = remote_u32(memory, type + layout->type.flags);
    uint64_t base = dotnet_module_base(vm, module_of(vm, type, flags));
    if (memory->failed)
        return DOTNET_METHOD_UNREADABLE;
    if (!base) {
        buffer_add_text(out, "(emitted assembly)");
        return DOTNET_METHOD_EMITTED;
    }

    /* The type's own row shows that the right assembly was found. */
    struct dotnet_metadata metadata;
    uint32_t type_row = flags >> (layout->type.token_shift & 31);
    uint32_t owner =
        dotnet_metadata_open(memory, base, &metadata) ? dotnet_metadata_owner(&metadata, row) : 0;
    if (!owner || (owner != type_row && (type_row != TYPE_ROW_OVERFLOW || owner < type_row)))
        return DOTNET_METHOD_UNREADABLE;
    dotnet_metadata_add_name(&metadata, owner, row, out);
    return memory->failed ? DOTNET_METHOD_UNREADABLE : DOTNET_METHOD_DEFINED;
}
