#include "runtimes/hotspot/vmstructs.h"

#include "base/text.h"

enum {
    MAX_ENTRIES = 4096,
    MAX_NAME_BYTES = 128,
};

/* The tables' own layout is in variables such as gHotSpotVMStructEntryArrayStride. */
static uint64_t exported(const struct runtime_target *target, const char *name)
{
    char symbol[MAX_NAME_BYTES];
    snprintf(symbol, sizeof(symbol), "gHotSpotVM%s", name);
    return remote_u64(target->memory, runtime_symbol(target, symbol));
}

/* Reads the string that is pointed to from `address`. False for a null pointer. */
static bool read_name(struct remote *memory, uint64_t address, char out[MAX_NAME_BYTES])
{
    uint64_t text = remote_u64(memory, address);
    *out = '\0';
    return text && remote_string(memory, text, out, MAX_NAME_BYTES);
}

static uint8_t bytes_of_type(const char *type)
{
    static const struct {
        const char *type;
        uint8_t bytes;
    } narrow[] = {
        { "bool", 1 },
        { "u2", 2 },
        { "int16_t", 2 },
        { "uint16_t", 2 },
        { "unsigned short", 2 },
        { "int", 4 },
        { "u4", 4 },
        { "uint32_t", 4 },
        { "jint", 4 },
        { "InstanceKlass::ClassState", 1 },
    };
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        if (text_equal(type, narrow[i].type))
            return narrow[i].bytes;
    return sizeof(uint64_t);
}

static void add(struct vmstructs *structs, const char *name, struct vm_field field)
{
    if (names_intern_text(structs->names, name) > structs->fields.count)
        *ARRAY_PUSH(&structs->fields) = field;
}

static void read_fields(const struct runtime_target *target, struct vmstructs *out)
{
    struct remote *memory = target->memory;
    uint64_t entry = exported(target, "Structs"),
             stride = exported(target, "StructEntryArrayStride"),
             owner_at = exported(target, "StructEntryTypeNameOffset"),
             name_at = exported(target, "StructEntryFieldNameOffset"),
             type_at = exported(target, "StructEntryTypeStringOffset"),
             is_static_at = exported(target, "StructEntryIsStaticOffset"),
             offset_at = exported(target, "StructEntryOffsetOffset"),
             address_at = exported(target, "StructEntryAddressOffset");
    char owner[MAX_NAME_BYTES], name[MAX_NAME_BYTES], type[MAX_NAME_BYTES];
    char whole[2 * MAX_NAME_BYTES + 2];
    for (int i = 0; i < MAX_ENTRIES && read_name(memory, entry + owner_at, owner);
         i++, entry += stride) {
        read_name(memory, entry + name_at, name);
        read_name(memory, entry + type_at, type);
        snprintf(whole, sizeof(whole), "%s::%s", owner, name);
        uint64_t place_at = remote_u32(memory, entry + is_static_at) ? address_at : offset_at;
        add(out, whole,
            (struct vm_field){ remote_u64(memory, entry + place_at), bytes_of_type(type) });
    }
}

static void read_sizes(const struct runtime_target *target, struct vmstructs *out)
{
    uint64_t entry = exported(target, "Types"), stride = exported(target, "TypeEntryArrayStride"),
             name_at = exported(target, "TypeEntryTypeNameOffset"),
             size_at = exported(target, "TypeEntrySizeOffset");
    char name[MAX_NAME_BYTES];
    for (int i = 0; i < MAX_ENTRIES && read_name(target->memory, entry + name_at, name);
         i++, entry += stride)
        add(out, name, (struct vm_field){ remote_u64(target->memory, entry + size_at), 1 });
}

struct error *vmstructs_read(const struct runtime_target *target, struct vmstructs *out)
{
    *out = (struct vmstructs){ .names = names_new() };
    read_fields(target, out);
    size_t field_count = out->fields.count;
    read_sizes(target, out);
    /* The tables are filled in by the library's constructors. */
    if (target->memory->failed || !field_count || out->fields.count == field_count)
        return error_new(ERROR_BUSY, "the JVM is being loaded");
    return NULL;
}

void vmstructs_release(struct vmstructs *structs)
{
    names_free(structs->names);
    free(structs->fields.items);
}

struct vm_field vmstructs_find(const struct vmstructs *structs, const char *name)
{
    name_id id = names_find(structs->names, name, strlen(name));
    return id ? structs->fields.items[id - 1] : (struct vm_field){ 0 };
}
