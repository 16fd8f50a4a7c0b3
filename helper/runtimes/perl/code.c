#include "runtimes/perl/code.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_OPS_BEFORE_STATEMENT = 8
};

/* A hash key is in Latin-1 wherever that will do. */
static void add_key(struct remote *memory, uint64_t key, struct buffer *out)
{
    uint32_t length = remote_u32(memory, key + PERL_KEY_LENGTH);
    bool is_utf8 = remote_u8(memory, key + PERL_KEY_TEXT + length + 1) & PERL_KEY_IS_UTF8;
    uint8_t text[CAPTURED_STACK_MAX_NAME_BYTES];
    length = MIN(length, sizeof(text));
    remote_read(memory, key + PERL_KEY_TEXT, text, length);
    for (size_t i = 0; i < length && text[i]; i++) {
        if (is_utf8)
            buffer_add_char(out, (char)text[i]);
        else
            text_add_utf8(out, text[i]);
    }
}

static void add_package(const struct perl_code *code, uint64_t package, struct buffer *out)
{
    struct remote *memory = code->memory;
    uint64_t body = package ? remote_u64(memory, package) : 0;
    uint64_t name = body ? remote_u64(memory, body + code->layout->package.name) : 0;
    if (name && remote_u32(memory, body + code->layout->package.name_count))
        name = remote_u64(memory, name);
    if (!name)
        return;
    add_key(memory, name, out);
    buffer_add_text(out, "::");
}

static void add_sub_name(const struct perl_code *code, uint64_t sub_body, struct buffer *out)
{
    const struct perl_layout *layout = code->layout;
    struct remote *memory = code->memory;
    uint64_t glob = remote_u64(memory, sub_body + layout->sub.glob);
    if (!glob) {
        buffer_add_text(out, "__ANON__");
    } else if (remote_u32(memory, sub_body + layout->sub.flags) & PERL_SUB_HAS_NO_GLOB) {
        add_package(code, remote_u64(memory, sub_body + layout->sub.package), out);
        add_key(memory, glob, out);
    } else {
        uint64_t body = remote_u64(memory, glob);
        add_package(code, remote_u64(memory, body + layout->glob.package), out);
        add_key(memory, remote_u64(memory, body + layout->glob.name), out);
    }
    buffer_add_char(out, '\0');
}

static void add_file(struct remote *memory, uint64_t field, struct buffer *out)
{
    char file[CAPTURED_STACK_MAX_NAME_BYTES] = "";
    uint64_t address = remote_u64(memory, field);
    if (address)
        remote_string(memory, address, file, sizeof(file));
    buffer_add_string(out, file);
}

/* Perl keeps no line for a sub itself. */
static uint64_t first_statement(const struct perl_code *code, uint64_t sub_body)
{
    const struct perl_layout *layout = code->layout;
    uint64_t op = remote_u64(code->memory, sub_body + layout->sub.first_op);
    for (int passed = 0; op && passed < MAX_OPS_BEFORE_STATEMENT; passed++) {
        uint64_t function = remote_u64(code->memory, op + layout->op.function);
        if (function == code->statement_functions[0] || function == code->statement_functions[1])
            return op;
        op = remote_u64(code->memory, op + layout->op.next);
    }
    return 0;
}

static bool describe_sub(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct perl_code *code = function;
    const struct perl_layout *layout = code->layout;
    uint64_t body = perl_sub_body(code->memory, code->address);
    if (!body)
        return false;
    uint64_t statement = first_statement(code, body);
    *first_line = statement ? remote_u32(code->memory, statement + layout->op.line) : 0;
    add_sub_name(code, body, out);
    add_file(code->memory, statement ? statement + layout->op.file : body + layout->sub.file, out);
    return true;
}

struct captured_stack_frame perl_sub_frame(const struct perl_code *code, uint64_t statement)
{
    /* Without a statement the address alone would be too little: closures share a few. */
    return (struct captured_stack_frame){
        .identity = { code->address,
                      statement
                          ? statement
                          : first_statement(code, perl_sub_body(code->memory, code->address)) },
        .describe = describe_sub,
        .function = code,
    };
}

static bool describe_file(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct perl_code *code = function;
    *first_line = 1;
    buffer_add_string(out, code->label);
    add_file(code->memory, code->address + code->layout->op.file, out);
    return true;
}

struct captured_stack_frame perl_file_frame(const struct perl_code *code)
{
    return (struct captured_stack_frame){
        .identity = { code->address, (uintptr_t)code->label,
                      remote_u64(code->memory, code->address + code->layout->op.file) },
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
    add_file(memory, statement + layout->op.file, &its_file);
    return text_equal(buffer_text(&its_file), file)
               ? remote_u32(memory, statement + layout->op.line)
               : 0;
}
