#include "runtimes/python/code.h"

#include "runtimes/python/objects.h"

#include <sys/param.h>

enum {
    MAX_LINE_TABLE_BYTES = 1 << 20
};

static bool add_text(const struct python_code *code, layout_value field, struct buffer *out)
{
    return python_text_add(code->layout, code->memory,
                           remote_u64(code->memory, code->address + field), out);
}

bool python_code_describe(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct python_code *code = function;
    *first_line = remote_u32(code->memory, code->address + code->layout->code.first_line);
    return remote_u64(code->memory, code->address + code->layout->object.type) == code->type &&
           add_text(code, code->layout->code.name, out) &&
           add_text(code, code->layout->code.file, out);
}

struct line_table {
    struct remote *memory;
    uint64_t next, end;
};

static uint8_t next_byte(struct line_table *table)
{
    if (table->memory->failed)
        table->end = table->next;
    return table->next < table->end ? remote_u8(table->memory, table->next++) : 0;
}

/* Pairs: the bytes of code until the line changes, and by how much. */
static unsigned search_lnotab(struct line_table *table, uint64_t offset, unsigned line)
{
    for (uint64_t start = 0; table->next < table->end;) {
        start += next_byte(table);
        if (start > offset)
            break;
        line += (int8_t)next_byte(table);
    }
    return line;
}

/* Pairs: a range's bytes of code, and its line less the one before. Code of no line, here and
 * below, is put down to the line before it. */
static unsigned search_linetable(struct line_table *table, uint64_t offset, unsigned line)
{
    for (uint64_t end = 0; end <= offset && table->next < table->end;) {
        end += next_byte(table);
        int8_t change = (int8_t)next_byte(table);
        line += change == INT8_MIN ? 0 : change;
    }
    return line;
}

static int next_signed_varint(struct line_table *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0, more = 1; more && shift < 32; shift += 6) {
        uint8_t byte = next_byte(table);
        value |= (uint32_t)(byte & 63) << shift;
        more = byte & 64;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Only an entry's first byte has the top bit. It gives the entry's form and its number of 2-byte
 * code units. What follows the change of line is columns. */
static unsigned search_locations(struct line_table *table, uint64_t offset, unsigned line)
{
    enum {
        SAME_LINE = 10,
        TWO_LINES_ON = 12,
        NO_COLUMNS = 13,
        LONG_FORM = 14
    };
    for (uint64_t end = 0; end <= offset && table->next < table->end;) {
        uint8_t byte = next_byte(table), form = byte >> 3 & 15;
        if (!(byte & 0x80))
            continue;
        end += 2UL * ((byte & 7) + 1);
        if (form >= SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
        else if (form == NO_COLUMNS || form == LONG_FORM)
            line += next_signed_varint(table);
    }
    return line;
}

unsigned python_code_line(const struct python_code *code, uint64_t offset)
{
    const struct python_layout *layout = code->layout;
    uint64_t bytes = remote_u64(code->memory, code->address + layout->code.lines);
    uint64_t size = remote_u64(code->memory, bytes + layout->bytes.length);
    uint64_t start = bytes + layout->bytes.data, allowed = MIN(size, MAX_LINE_TABLE_BYTES);
    struct line_table table = { code->memory, start, start + allowed };
    unsigned line = remote_u32(code->memory, code->address + layout->code.first_line);
    line = layout_has(layout->code.bytecode) ? search_locations(&table, offset, line)
           : layout_has(layout->code.lnotab) ? search_lnotab(&table, offset, line)
                                             : search_linetable(&table, offset, line);
    return allowed < size && table.next == table.end ? 0 : line;
}
