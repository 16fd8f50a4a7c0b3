#include "runtimes/perl/code.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_OPS_BEFORE_STATEMENT = 8,
    OP_TYPE_MASK = 0x1ff,
    FILE_GLOB_PREFIX_BYTES = 2, /* "_<" */
};

/* A hash key is in Latin-1 wherever that will do. */
static void add_key(const struct perl_layout *layout, struct remote *memory, uint64_t key,
                    struct buffer *out)
{
    uint32_t length = remote_u32(memory, key + layout->key.length);
    bool is_utf8 = remote_u8(memory, key + layout->key.text + length + 1) & layout->key.is_utf8;
    uint8_t text[CAPTURED_STACK_MAX_NAME_BYTES];
    length = MIN(length, sizeof(text));
    remote_read(memory, key + layout->key.text, text, length);
    for (size_t i = 0; i < length && text[i]; i++) {
        if (is_utf8)
            buffer_add_char(out, (char)text[i]);
        else
            text_add_utf8(out, text[i]);
    }
}

void perl_add_package(const struct perl_layout *layout, struct remote *memory, uint64_t package,
                      struct buffer *out)
{
    uint64_t body = package ? remote_u64(memory, package) : 0;
    if (!body)
        return;
    uint64_t extra = body + layout->package.extra;
    if (!layout_has(layout->package.extra))
        extra = remote_u64(memory, package + layout->value.buckets) +
                (remote_u64(memory, body + layout->package.last_bucket) + 1) * sizeof(uint64_t);
    uint64_t name = remote_u64(memory, extra + layout->package.name);
    if (name && remote_u32(memory, extra + layout->package.name_count))
        name = remote_u64(memory, name);
    if (!name)
        return;
    add_key(layout, memory, name, out);
    buffer_add_text(out, "::");
}

static void add_sub_name(const struct perl_code *code, uint64_t sub_body, struct buffer *out)
{
    const struct perl_layout *layout = code->layout;
    struct remote *memory = code->memory;
    uint64_t glob = remote_u64(memory, sub_body + layout->sub.glob);
    if (!glob) {
        buffer_add_text(out, "__ANON__");
    } else if (remote_u32(memory, sub_body + layout->sub.flags) & layout->sub.has_no_glob) {
        perl_add_package(layout, memory, remote_u64(memory, sub_body + layout->sub.package), out);
        add_key(layout, memory, glob, out);
    } else {
        uint64_t body = remote_u64(memory, glob);
        perl_add_package(layout, memory, remote_u64(memory, body + layout->glob.package), out);
        add_key(layout, memory, remote_u64(memory, body + layout->glob.name), out);
    }
    buffer_add_char(out, '\0');
}

static void add_file(struct remote *memory, uint64_t address, struct buffer *out)
{
    char file[CAPTURED_STACK_MAX_NAME_BYTES] = "";
    if (address)
        remote_string(memory, address, file, sizeof(file));
    buffer_add_string(out, file);
}

/* The address of the name of a statement's file, or 0. */
static uint64_t file_of(const struct perl_layout *layout, struct remote *memory, uint64_t statement)
{
    if (layout_has(layout->op.file))
        return remote_u64(memory, statement + layout->op.file);
    uint64_t glob = remote_u64(memory, statement + layout->op.file_glob);
    return glob ? remote_u64(memory, remote_u64(memory, glob) + layout->glob.name) +
                      layout->key.text + FILE_GLOB_PREFIX_BYTES
                : 0;
}

/* Perl keeps no line for a sub itself. */
static uint64_t first_statement(const struct perl_code *code, uint64_t sub_body)
{
    const struct perl_layout *layout = code->layout;
    uint64_t op = remote_u64(code->memory, sub_body + layout->sub.first_op);
    for (int passed = 0; op && passed < MAX_OPS_BEFORE_STATEMENT; passed++) {
        layout_value type =
            remote_u16(code->memory, op + layout->op.type_bit / 8) >> layout->op.type_bit % 8 &
            OP_TYPE_MASK;
        if (type == layout->op_type.statement || type == layout->op_type.debugged_statement)
            return op;
        op = remote_u64(code->memory, op + layout->op.next);
    }
    return 0;
}

static bool describe_sub(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct perl_code *code = function;
    const struct perl_layout *layout = code->layout;
    struct remote *memory = code->memory;
    uint64_t body = perl_sub_body(layout, memory, code->address);
    if (!body)
        return false;
    uint64_t statement = first_statement(code, body);
    *first_line = statement ? remote_u32(memory, statement + layout->op.line) : 0;
    add_sub_name(code, body, out);
    add_file(memory,
             statement ? file_of(layout, memory, statement)
                       : remote_u64(memory, body + layout->sub.file),
             out);
    return true;
}

struct captured_stack_frame perl_sub_frame(const struct perl_code *code, uint64_t statement)
{
    /* Without a statement the address alone would be too little: closures share a few. */
    if (!statement)
        statement = first_statement(code, perl_sub_body(code->layout, code->memory, code->address));
    return (struct captured_stack_frame){
        .identity = { code->address, statement },
        .describe = describe_sub,
        .function = code,
    };
}

static bool describe_file(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct perl_code *code = function;
    *first_line = 1;
    buffer_add_string(out, code->label);
    add_file(code->memory, file_of(code->layout, code->memory, code->address), out);
    return true;
}

struct captured_stack_frame perl_file_frame(const struct perl_code *code)
{
    layout_value file = MAX(code->layout->op.file, code->layout->op.file_glob);
    return (struct captured_stack_frame){
        .identity = { code->address, (uintptr_t)code->label,
                      remote_u64(code->memory, code->address + file) },
        .describe = describe_file,
        .function = code,
    };
}

unsigned perl_statement_line(const struct perl_layout *layout, struct remote *memory,
                             uint64_t statement, const char *file)
{
    if (!statement)
        return 0;
    AUTO(buffer_release) struct buffer its_file = { 0 };
    add_file(memory, file_of(layout, memory, statement), &its_file);
    return text_equal(buffer_text(&its_file), file)
               ? remote_u32(memory, statement + layout->op.line)
               : 0;
}
