#include "runtimes/php/code.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    TYPE_MASK = 0xf,
    TYPE_STRING = 6,
};

static const char CLOSURE[] = "{closure";

bool php_string(const struct php_layout *layout, struct remote *memory, uint64_t address, char *out,
                size_t size)
{
    if ((remote_u8(memory, address + layout->string.type) & TYPE_MASK) != TYPE_STRING)
        return false;
    uint64_t length = remote_u64(memory, address + layout->string.length);
    length = MIN(length, size - 1);
    out[length] = '\0';
    return remote_read(memory, address + layout->string.text, out, length);
}

static uint64_t member(const struct php_function *function, layout_value offset)
{
    return remote_u64(function->memory, function->address + offset);
}

bool php_is_builtin(const struct php_function *function)
{
    return remote_u8(function->memory, function->address + function->layout->function.type) ==
           function->layout->function.is_builtin;
}

bool php_has_instruction(const struct php_function *function, uint64_t instruction)
{
    const struct php_layout *layout = function->layout;
    uint64_t offset = instruction - member(function, layout->function.code);
    return offset % layout->instruction.size == 0 &&
           offset / layout->instruction.size <
               remote_u32(function->memory, function->address + layout->function.code_length);
}

static bool add_name(const struct php_function *function, struct buffer *out)
{
    const struct php_layout *layout = function->layout;
    struct remote *memory = function->memory;
    uint64_t name = member(function, layout->function.name);
    if (!name) {
        /* An included file has the class of its includer, which says nothing of the file. */
        buffer_add_text(out, php_is_builtin(function) ? "{builtin}"
                             : function->outermost    ? "{main}"
                                                      : "{include}");
        return true;
    }
    char text[CAPTURED_STACK_MAX_NAME_BYTES];
    uint64_t owner = member(function, layout->function.owner);
    if (owner) {
        if (!php_string(layout, memory, remote_u64(memory, owner + layout->class_name), text,
                        sizeof(text)))
            return false;
        buffer_add_text(out, text);
        buffer_add_text(out, "::");
    }
    if (!php_string(layout, memory, name, text, sizeof(text)))
        return false;
    /* Versions differ in what else a closure's name has: its namespace, or its place. */
    buffer_add_text(out, strstr(text, CLOSURE) ? "{closure}" : text);
    return true;
}

static bool describe(const void *context, struct buffer *out, uint32_t *first_line)
{
    const struct php_function *function = context;
    const struct php_layout *layout = function->layout;
    if (!add_name(function, out))
        return false;
    buffer_add_char(out, '\0');
    char file[CAPTURED_STACK_MAX_NAME_BYTES] = "";
    *first_line = 0;
    if (!php_is_builtin(function)) {
        if (!php_string(layout, function->memory, member(function, layout->function.file), file,
                        sizeof(file)))
            return false;
        *first_line = remote_u32(function->memory, function->address + layout->function.first_line);
    }
    buffer_add_string(out, file);
    return true;
}

struct captured_stack_frame php_frame(const struct php_function *function, uint64_t instruction)
{
    /* Closures and files come and go at the same few addresses, but their code does not. */
    return (struct captured_stack_frame){
        .identity = { function->address, instruction, function->outermost },
        .position = { function->address, instruction },
        .describe = describe,
        .function = function,
    };
}

unsigned php_find_line(const struct php_layout *layout, struct remote *memory,
                       struct code_position position, const struct source_frame *frame)
{
    struct php_function function = { layout, memory, position.code,
                                     text_equal(frame->name, "{main}") };
    return *frame->file && php_has_instruction(&function, position.instruction) &&
                   captured_stack_describes(describe, &function, frame)
               ? remote_u32(memory, position.instruction + layout->instruction.line)
               : 0;
}
