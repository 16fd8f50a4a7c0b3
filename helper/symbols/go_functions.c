#include "symbols/go_functions.h"

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    TABLE_INLINED_CALL = 2, /* PCDATA_InlTreeIndex */
    DATA_INLINED_CALLS = 3, /* FUNCDATA_InlTree */
    NO_VALUE = -1,
};

/* The runtime's `_func`. A table is an offset into `value_tables`. */
struct function_entry {
    const struct go_module *module;
    uint64_t start;
    const char *name;
    uint32_t frame_table, file_table, line_table, unit;
    uint32_t first_line; /* 0 before Go 1.20 */
    uint8_t flags;
    struct cursor more_tables, data;
};

static uint32_t u32_at(struct cursor numbers, uint64_t index, uint32_t absent)
{
    cursor_seek(&numbers, index * sizeof(uint32_t));
    uint32_t number = cursor_u32(&numbers);
    return numbers.overrun ? absent : number;
}

/* Before Go 1.18 these offsets were addresses. */
static size_t offset_bytes(const struct go_module *module)
{
    return module->format == GO_1_16 && module->file->wide ? 8 : 4;
}

static uint64_t read_offset(const struct go_module *module, struct cursor *in)
{
    return offset_bytes(module) == 8 ? cursor_u64(in) : cursor_u32(in);
}

/* The index is of pairs: where a function starts, and where its record is. */
static uint64_t index_field(const struct go_module *module, uint64_t row, unsigned field)
{
    struct cursor in = module->functions;
    cursor_seek(&in, (2 * row + field) * offset_bytes(module));
    return read_offset(module, &in);
}

/* A table gives a value to each run of instructions: pairs of a change and a length. */
static int32_t value_at(const struct function_entry *function, uint32_t table, uint64_t address)
{
    struct cursor in = function->module->value_tables;
    cursor_seek(&in, table);
    uint32_t value = NO_VALUE;
    for (uint64_t end = function->start; table && cursor_left(&in);) {
        uint32_t change = cursor_varint(&in);
        if (!change && end != function->start)
            break;
        value += -(change & 1) ^ change >> 1;
        end += cursor_varint(&in) * function->module->instruction_bytes;
        if (address < end)
            return value;
    }
    return NO_VALUE;
}

static bool read_function(const struct go_module *module, uint64_t offset,
                          struct function_entry *out)
{
    struct cursor in = module->functions;
    cursor_seek(&in, offset);
    out->module = module;
    out->start = module->text + read_offset(module, &in);
    out->name = string_table_at(module->names, cursor_u32(&in));
    cursor_bytes(&in, 8); /* arguments' size, place of deferreturn */
    out->frame_table = cursor_u32(&in);
    out->file_table = cursor_u32(&in);
    out->line_table = cursor_u32(&in);
    uint32_t table_count = cursor_u32(&in);
    out->unit = cursor_u32(&in);
    out->first_line = module->format == GO_1_20 ? cursor_u32(&in) : 0;
    cursor_u8(&in); /* id */
    out->flags = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t data_count = cursor_u8(&in);
    out->more_tables = cursor_slice(&in, table_count, sizeof(uint32_t));
    cursor_bytes(&in, data_count ? -in.offset & (offset_bytes(module) - 1) : 0);
    out->data = cursor_slice(&in, data_count, offset_bytes(module));
    return !in.overrun && *out->name;
}

/* The table of frame sizes ends with the function, and C code among Go's has none. */
static bool function_around(const struct go_module *module, uint64_t address,
                            struct function_entry *out)
{
    uint64_t low = 0, high = module->function_count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (module->text + index_field(module, middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_function(module, index_field(module, low - 1, 1), out) &&
           value_at(out, out->frame_table, address) >= 0;
}

bool go_functions_describe(const struct go_module *module, uint64_t address,
                           struct go_function *out)
{
    struct function_entry function;
    if (!function_around(module, address, &function))
        return false;
    *out = (struct go_function){
        .name = function.name,
        .frame_bytes = value_at(&function, function.frame_table, address),
        .top_frame = function.flags & FLAG_TOP_FRAME,
        .switches_stack = function.flags & FLAG_WRITES_SP,
    };
    return true;
}

bool go_functions_bounds(const struct go_module *module, const char *name, uint64_t *start,
                         uint64_t *end)
{
    struct function_entry function;
    for (uint64_t row = 0; row < module->function_count; row++) {
        if (read_function(module, index_field(module, row, 1), &function) &&
            strcmp(function.name, name) == 0) {
            *start = function.start;
            *end = module->text + index_field(module, row + 1, 0);
            return true;
        }
    }
    return false;
}

static struct chained_call place_of(const struct function_entry *function, uint64_t address)
{
    int32_t file = value_at(function, function->file_table, address);
    int32_t line = value_at(function, function->line_table, address);
    uint32_t offset = u32_at(function->module->unit_files, (uint64_t)function->unit + file, ~0U);
    const char *name = string_table_at(function->module->file_names, offset);
    if (file < 0 || line < 0 || !*name)
        return (struct chained_call){ 0 };
    return (struct chained_call){ .file = name, .line = line };
}

static struct cursor function_data(const struct function_entry *function, unsigned index)
{
    const struct go_module *module = function->module;
    struct cursor offsets = function->data, data = module->function_data;
    cursor_seek(&offsets, index * offset_bytes(module));
    uint64_t offset = read_offset(module, &offsets);
    if (module->format == GO_1_16 && offset)
        return elf_file_bytes_at(module->file, offset);
    cursor_seek(&data, offsets.overrun ? UINT64_MAX : offset);
    return data;
}

/* If *address is in inlined code, returns its name, gives its first line, and moves to an
 * instruction of the caller. */
static const char *leave_inlined_call(const struct function_entry *function, uint64_t *address,
                                      unsigned *first_line)
{
    const struct go_module *module = function->module;
    uint32_t table = u32_at(function->more_tables, TABLE_INLINED_CALL, 0);
    int32_t index = value_at(function, table, *address);
    if (index < 0)
        return NULL;
    /* In words: the size of the runtime's `inlinedCall`, and where its name and caller are. */
    uint64_t words = module->format == GO_1_20 ? 4 : 5, name = module->format == GO_1_20 ? 1 : 3;
    struct cursor calls = function_data(function, DATA_INLINED_CALLS);
    cursor_slice(&calls, index * words + name, sizeof(uint32_t));
    uint32_t name_offset = cursor_u32(&calls), caller = cursor_u32(&calls);
    *first_line = module->format == GO_1_20 ? cursor_u32(&calls) : 0;
    if (calls.overrun)
        return NULL;
    *address = function->start + caller;
    return string_table_at(module->names, name_offset);
}

bool go_functions_find(const struct go_module *module, uint64_t address, bool lines,
                       call_chain *chain)
{
    struct function_entry function;
    if (!function_around(module, address, &function))
        return false;
    for (bool inlined = true; inlined;) {
        struct chained_call frame =
            lines ? place_of(&function, address) : (struct chained_call){ 0 };
        frame.name = leave_inlined_call(&function, &address, &frame.first_line);
        if (frame.name && chain->count == CALL_CHAIN_MAX) { /* a damaged table may go in a circle */
            *ARRAY_PUSH(chain) = (struct chained_call){ .name = MORE_INLINED_CALLS };
            frame = (struct chained_call){ 0 };
        }
        inlined = frame.name != NULL;
        if (!inlined) {
            frame.name = function.name;
            frame.first_line = function.first_line;
        }
        if (!frame.file)
            frame.first_line = 0;
        *ARRAY_PUSH(chain) = frame;
    }
    return true;
}
