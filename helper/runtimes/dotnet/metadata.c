#include "runtimes/dotnet/metadata.h"

#include "base/memory.h"
#include "base/text.h"

enum {
    /* Offsets in a PE file. */
    DOS_HEADER_NEXT = 0x3c,
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_BYTES = 20,
    PE_OPTIONAL = 24,
    PE_WIDE_MAGIC = 0x20b,
    PE_CLI_DIRECTORY = 208,
    PE_WIDE_CLI_DIRECTORY = 224,
    CLI_HEADER_BYTES = 72,
    CLI_METADATA = 8,
    MAX_SECTIONS = 96,

    ROOT_MAGIC = 0x424a5342,
    ROOT_VERSION_BYTES = 12,
    MAX_STREAMS = 16,
    STREAM_NAME_BYTES = 32,
    TABLES_WIDE_HEAPS = 6,
    TABLES_PRESENT = 8,
    TABLES_ROW_COUNTS = 24,

    MAX_COLUMNS = 9,
    MAX_NESTING = 16,
    MAX_NAME_BYTES = 512,
};

enum table {
    MODULE,
    TYPE_REF,
    TYPE_DEF,
    FIELD_POINTER,
    FIELD,
    METHOD_POINTER,
    METHOD_DEF,
    PARAM_POINTER,
    PARAM,
    INTERFACE_IMPL,
    MEMBER_REF,
    CONSTANT,
    CUSTOM_ATTRIBUTE,
    FIELD_MARSHAL,
    DECL_SECURITY,
    CLASS_LAYOUT,
    FIELD_LAYOUT,
    STAND_ALONE_SIG,
    EVENT_MAP,
    EVENT_POINTER,
    EVENT,
    PROPERTY_MAP,
    PROPERTY_POINTER,
    PROPERTY,
    METHOD_SEMANTICS,
    METHOD_IMPL,
    MODULE_REF,
    TYPE_SPEC,
    IMPL_MAP,
    FIELD_RVA,
    ENC_LOG,
    ENC_MAP,
    ASSEMBLY,
    ASSEMBLY_PROCESSOR,
    ASSEMBLY_OS,
    ASSEMBLY_REF,
    ASSEMBLY_REF_PROCESSOR,
    ASSEMBLY_REF_OS,
    FILE_REF,
    EXPORTED_TYPE,
    MANIFEST_RESOURCE,
    NESTED_CLASS,
    GENERIC_PARAM,
    METHOD_SPEC,
    GENERIC_PARAM_CONSTRAINT,
};

/* A column has a fixed size, or is an index into a heap or into one of some tables. An index takes
 * 2 bytes where that is enough, and else 4. */
struct column {
    uint8_t bytes, heap, tag_bits;
    uint64_t tables;
};

/* clang-format off */
#define BYTES(count) { .bytes = (count) }
#define STRING { .heap = 1 }
#define GUID { .heap = 2 }
#define BLOB { .heap = 4 }
#define IN(table) (1ULL << (table))
#define ROW(table) { .tables = IN(table) }
#define CODED(bits, set) { .tag_bits = (bits), .tables = (set) }
#define ANY_TYPE CODED(2, IN(TYPE_DEF) | IN(TYPE_REF) | IN(TYPE_SPEC))
#define ANY_METHOD CODED(1, IN(METHOD_DEF) | IN(MEMBER_REF))
#define IMPLEMENTATION CODED(2, IN(FILE_REF) | IN(ASSEMBLY_REF) | IN(EXPORTED_TYPE))
#define ATTRIBUTED CODED(5, IN(METHOD_DEF) | IN(FIELD) | IN(TYPE_REF) | IN(TYPE_DEF) | IN(PARAM) | \
    IN(INTERFACE_IMPL) | IN(MEMBER_REF) | IN(MODULE) | IN(DECL_SECURITY) | IN(PROPERTY) | \
    IN(EVENT) | IN(STAND_ALONE_SIG) | IN(MODULE_REF) | IN(TYPE_SPEC) | IN(ASSEMBLY) | \
    IN(ASSEMBLY_REF) | IN(FILE_REF) | IN(EXPORTED_TYPE) | IN(MANIFEST_RESOURCE) | \
    IN(GENERIC_PARAM) | IN(GENERIC_PARAM_CONSTRAINT) | IN(METHOD_SPEC))

static const struct column columns[NESTED_CLASS + 1][MAX_COLUMNS] = {
    [MODULE] = { BYTES(2), STRING, GUID, GUID, GUID },
    [TYPE_REF] = { CODED(2, IN(MODULE) | IN(MODULE_REF) | IN(ASSEMBLY_REF) | IN(TYPE_REF)), STRING,
                   STRING },
    [TYPE_DEF] = { BYTES(4), STRING, STRING, ANY_TYPE, ROW(FIELD), ROW(METHOD_DEF) },
    [FIELD_POINTER] = { ROW(FIELD) },
    [FIELD] = { BYTES(2), STRING, BLOB },
    [METHOD_POINTER] = { ROW(METHOD_DEF) },
    [METHOD_DEF] = { BYTES(8), STRING, BLOB, ROW(PARAM) },
    [PARAM_POINTER] = { ROW(PARAM) },
    [PARAM] = { BYTES(4), STRING },
    [INTERFACE_IMPL] = { ROW(TYPE_DEF), ANY_TYPE },
    [MEMBER_REF] = { CODED(3, IN(TYPE_DEF) | IN(TYPE_REF) | IN(MODULE_REF) | IN(METHOD_DEF) |
                              IN(TYPE_SPEC)), STRING, BLOB },
    [CONSTANT] = { BYTES(2), CODED(2, IN(FIELD) | IN(PARAM) | IN(PROPERTY)), BLOB },
    [CUSTOM_ATTRIBUTE] = { ATTRIBUTED, CODED(3, IN(METHOD_DEF) | IN(MEMBER_REF)), BLOB },
    [FIELD_MARSHAL] = { CODED(1, IN(FIELD) | IN(PARAM)), BLOB },
    [DECL_SECURITY] = { BYTES(2), CODED(2, IN(TYPE_DEF) | IN(METHOD_DEF) | IN(ASSEMBLY)), BLOB },
    [CLASS_LAYOUT] = { BYTES(6), ROW(TYPE_DEF) },
    [FIELD_LAYOUT] = { BYTES(4), ROW(FIELD) },
    [STAND_ALONE_SIG] = { BLOB },
    [EVENT_MAP] = { ROW(TYPE_DEF), ROW(EVENT) },
    [EVENT_POINTER] = { ROW(EVENT) },
    [EVENT] = { BYTES(2), STRING, ANY_TYPE },
    [PROPERTY_MAP] = { ROW(TYPE_DEF), ROW(PROPERTY) },
    [PROPERTY_POINTER] = { ROW(PROPERTY) },
    [PROPERTY] = { BYTES(2), STRING, BLOB },
    [METHOD_SEMANTICS] = { BYTES(2), ROW(METHOD_DEF), CODED(1, IN(EVENT) | IN(PROPERTY)) },
    [METHOD_IMPL] = { ROW(TYPE_DEF), ANY_METHOD, ANY_METHOD },
    [MODULE_REF] = { STRING },
    [TYPE_SPEC] = { BLOB },
    [IMPL_MAP] = { BYTES(2), CODED(1, IN(FIELD) | IN(METHOD_DEF)), STRING, ROW(MODULE_REF) },
    [FIELD_RVA] = { BYTES(4), ROW(FIELD) },
    [ENC_LOG] = { BYTES(8) },
    [ENC_MAP] = { BYTES(4) },
    [ASSEMBLY] = { BYTES(16), BLOB, STRING, STRING },
    [ASSEMBLY_PROCESSOR] = { BYTES(4) },
    [ASSEMBLY_OS] = { BYTES(12) },
    [ASSEMBLY_REF] = { BYTES(12), BLOB, STRING, STRING, BLOB },
    [ASSEMBLY_REF_PROCESSOR] = { BYTES(4), ROW(ASSEMBLY_REF) },
    [ASSEMBLY_REF_OS] = { BYTES(12), ROW(ASSEMBLY_REF) },
    [FILE_REF] = { BYTES(4), STRING, BLOB },
    [EXPORTED_TYPE] = { BYTES(8), STRING, STRING, IMPLEMENTATION },
    [MANIFEST_RESOURCE] = { BYTES(8), STRING, IMPLEMENTATION },
    [NESTED_CLASS] = { ROW(TYPE_DEF), ROW(TYPE_DEF) },
};
/* clang-format on */

/* The columns that are read. */
enum {
    TYPE_NAME = 1,
    TYPE_NAMESPACE = 2,
    TYPE_FIRST_METHOD = 5,
    METHOD_NAME = 1,
    NESTED_TYPE = 0,
    ENCLOSING_TYPE = 1,
};

static unsigned column_bytes(const struct dotnet_metadata *metadata, const struct column *column)
{
    if (!column->heap && !column->tables)
        return column->bytes;
    bool wide = metadata->wide_heaps & column->heap;
    for (uint64_t left = column->tables; left; left &= left - 1)
        wide |= metadata->row_count[__builtin_ctzll(left)] >> (16 - column->tag_bits) != 0;
    return wide ? 4 : 2;
}

static uint64_t bytes_before(const struct dotnet_metadata *metadata, enum table table,
                             size_t column)
{
    uint64_t bytes = 0;
    while (column--)
        bytes += column_bytes(metadata, &columns[table][column]);
    return bytes;
}

static uint32_t cell(const struct dotnet_metadata *metadata, enum table table, uint32_t row,
                     size_t column)
{
    uint64_t at = metadata->table[table] + (row - 1) * bytes_before(metadata, table, MAX_COLUMNS) +
                  bytes_before(metadata, table, column);
    return column_bytes(metadata, &columns[table][column]) == 2 ? remote_u16(metadata->memory, at)
                                                                : remote_u32(metadata->memory, at);
}

/* The last row whose cell in a sorted column is at most `value`, or 0. */
static uint32_t last_row_up_to(const struct dotnet_metadata *metadata, enum table table,
                               size_t column, uint32_t value)
{
    uint32_t low = 0;
    for (uint32_t high = metadata->row_count[table]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (cell(metadata, table, middle + 1, column) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t file_offset(struct remote *memory, uint64_t header, uint32_t relative)
{
    struct {
        char name[8];
        uint32_t size, start, file_size, file_start, rest[4];
    } section;
    uint64_t at = header + PE_OPTIONAL + remote_u16(memory, header + PE_OPTIONAL_BYTES);
    unsigned count = remote_u16(memory, header + PE_SECTION_COUNT);
    for (unsigned i = 0; i < count && i < MAX_SECTIONS; i++) {
        remote_read(memory, at + i * sizeof(section), &section, sizeof(section));
        if (relative - section.start < section.file_size)
            return (uint64_t)section.file_start + (relative - section.start);
    }
    return 0;
}

static uint64_t find_root(struct remote *memory, uint64_t base, bool as_file)
{
    uint64_t header = base + remote_u32(memory, base + DOS_HEADER_NEXT);
    bool wide = remote_u16(memory, header + PE_OPTIONAL) == PE_WIDE_MAGIC;
    uint32_t relative = remote_u32(memory, header + PE_OPTIONAL +
                                               (wide ? PE_WIDE_CLI_DIRECTORY : PE_CLI_DIRECTORY));
    uint64_t cli = base + (as_file ? file_offset(memory, header, relative) : relative);
    if (remote_u32(memory, cli) != CLI_HEADER_BYTES)
        return 0;
    relative = remote_u32(memory, cli + CLI_METADATA);
    uint64_t root = base + (as_file ? file_offset(memory, header, relative) : relative);
    return remote_u32(memory, root) == ROOT_MAGIC ? root : 0;
}

static uint64_t find_stream(struct remote *memory, uint64_t root, const char *wanted)
{
    uint64_t at = root + ROOT_VERSION_BYTES;
    at += sizeof(uint32_t) + remote_u32(memory, at) + sizeof(uint16_t);
    unsigned count = remote_u16(memory, at);
    at += sizeof(uint16_t);
    for (unsigned i = 0; i < count && i < MAX_STREAMS; i++) {
        char name[STREAM_NAME_BYTES];
        remote_string(memory, at + 2 * sizeof(uint32_t), name, sizeof(name));
        if (text_equal(name, wanted))
            return root + remote_u32(memory, at);
        at += 2 * sizeof(uint32_t) + (strlen(name) / 4 + 1) * 4;
    }
    return 0;
}

bool dotnet_metadata_open(struct remote *memory, uint64_t base, struct dotnet_metadata *out)
{
    uint64_t root = find_root(memory, base, true) ?: find_root(memory, base, false);
    memory->failed = false;
    uint64_t tables = root ? find_stream(memory, root, "#~") : 0;
    if (!tables)
        return false;
    *out = (struct dotnet_metadata){ .memory = memory,
                                     .strings = find_stream(memory, root, "#Strings"),
                                     .wide_heaps = remote_u8(memory, tables + TABLES_WIDE_HEAPS) };
    uint64_t at = tables + TABLES_ROW_COUNTS;
    for (uint64_t left = remote_u64(memory, tables + TABLES_PRESENT); left; left &= left - 1) {
        out->row_count[__builtin_ctzll(left)] = remote_u32(memory, at);
        at += sizeof(uint32_t);
    }
    for (size_t table = 0; table < COUNT_OF(columns); table++) {
        out->table[table] = at;
        at += out->row_count[table] * bytes_before(out, table, MAX_COLUMNS);
    }
    return out->strings && !memory->failed;
}

uint32_t dotnet_metadata_owner(const struct dotnet_metadata *metadata, uint32_t method)
{
    return method && method <= metadata->row_count[METHOD_DEF]
               ? last_row_up_to(metadata, TYPE_DEF, TYPE_FIRST_METHOD, method)
               : 0;
}

/* Adds the separator too, unless the string is empty. */
static void add_string(const struct dotnet_metadata *metadata, uint32_t index,
                       const char *separator, struct buffer *out)
{
    char text[MAX_NAME_BYTES];
    if (remote_string(metadata->memory, metadata->strings + index, text, sizeof(text)) && *text)
        buffer_printf(out, "%s%s", text, separator);
}

void dotnet_metadata_add_name(const struct dotnet_metadata *metadata, uint32_t type,
                              uint32_t method, struct buffer *out)
{
    uint32_t types[MAX_NESTING] = { type };
    size_t count = 1;
    for (; count < MAX_NESTING; count++) {
        uint32_t row = last_row_up_to(metadata, NESTED_CLASS, NESTED_TYPE, types[count - 1]);
        if (!row || cell(metadata, NESTED_CLASS, row, NESTED_TYPE) != types[count - 1])
            break;
        types[count] = cell(metadata, NESTED_CLASS, row, ENCLOSING_TYPE);
    }
    add_string(metadata, cell(metadata, TYPE_DEF, types[count - 1], TYPE_NAMESPACE), ".", out);
    while (count--)
        add_string(metadata, cell(metadata, TYPE_DEF, types[count], TYPE_NAME), count ? "+" : ".",
                   out);
    add_string(metadata, cell(metadata, METHOD_DEF, method, METHOD_NAME), "", out);
}
