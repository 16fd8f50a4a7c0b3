#include "runtimes/hotspot/method.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    HAS_LINE_TABLE = 1,
    MAX_LINE_TABLE_BYTES = 64 << 10,
    LONG_LINE_ENTRY = 0xff,
};

/* A hidden class, such as a lambda's, is named after its address, which would keep the profiles of
 * two runs from merging. */
static void spell_class(char *name)
{
    char *address = strstr(name, "+0x");
    if (address)
        *address = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
}

bool method_class_name(const struct vm *vm, uint64_t class, char *out, size_t size)
{
    static const char *const primitives[] = { "Bbyte", "Cchar", "Ddouble", "Ffloat",
                                              "Iint",  "Jlong", "Sshort",  "Zboolean" };
    char symbol[512];
    if (!vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), symbol, sizeof(symbol)))
        return false;
    symbol[strcspn(symbol, ";")] = '\0';
    spell_class(symbol);
    size_t dimensions = strspn(symbol, "[");
    const char *element = symbol + dimensions + (dimensions && symbol[dimensions]);
    for (size_t i = 0; dimensions && i < COUNT_OF(primitives); i++)
        element = symbol[dimensions] == *primitives[i] ? primitives[i] + 1 : element;
    for (size_t length = snprintf(out, size, "%s", element); dimensions-- && length < size;)
        length += snprintf(out + length, size - length, "[]");
    return true;
}

static uint32_t signed_number(const struct vm *vm, struct cursor *stream)
{
    uint32_t coded = vm_coded_number(vm, stream);
    return coded >> 1 ^ -(coded & 1);
}

/* The table holds differences from one entry to the next, in no particular order. */
static unsigned line_of(const struct vm *vm, const struct method *method, uint32_t bytecode_index)
{
    size_t size = MIN(method->lines_end - method->code_end, MAX_LINE_TABLE_BYTES);
    AUTO(free) uint8_t *bytes = xmalloc(size + 1);
    remote_read(vm->memory, method->code_end, bytes, size);
    struct cursor table = cursor_over(bytes, size);
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint8_t entry; (entry = cursor_u8(&table));) {
        index += entry == LONG_LINE_ENTRY ? signed_number(vm, &table) : entry >> 3U;
        line += entry == LONG_LINE_ENTRY ? signed_number(vm, &table) : entry & 7U;
        if (index == bytecode_index)
            return line;
        if (index < bytecode_index && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}

bool method_read(const struct vm *vm, uint64_t address, struct method *out)
{
    const struct hotspot_layout *at = &vm->layout;
    struct remote *memory = vm->memory;
    uint64_t part = vm_read(memory, address, at->method.constant_part),
             pool = vm_read(memory, part, at->method.pool),
             class = vm_read(memory, pool, at->pool.holder),
             end = part + vm_read(memory, part, at->method.words) * sizeof(uint64_t);
    out->code = part + at->method.header_bytes.place;
    out->code_end = out->code + vm_read(memory, part, at->method.code_size);
    out->lines_end = vm_read(memory, part, at->method.flags) & HAS_LINE_TABLE ? end : out->code_end;
    if (end < out->code_end ||
        !vm_symbol(vm, vm_read(memory, class, at->class.name), out->name, sizeof(out->name) / 2))
        return false;
    out->first_line = line_of(vm, out, 0);
    spell_class(out->name);
    size_t length = strlen(out->name);
    out->name[length++] = '.';

    uint64_t file = at->pool.file_index.bytes ? vm_read(memory, pool, at->pool.file_index)
                                              : vm_read(memory, class, at->class.file_index);
    if (!vm_constant(vm, pool, file, out->file, sizeof(out->file)))
        *out->file = '\0';
    return vm_constant(vm, pool, vm_read(memory, part, at->method.name_index), out->name + length,
                       sizeof(out->name) - length);
}

frame_id method_frame(const struct vm *vm, const struct method *method, uint32_t bytecode_index,
                      bool inlined, struct walk *walk)
{
    struct source_frame frame = { .name = method->name,
                                  .file = method->file,
                                  .line = line_of(vm, method, bytecode_index),
                                  .first_line = method->first_line };
    return walk_script_frame(walk, frame, inlined);
}
