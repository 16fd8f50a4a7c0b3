#include "runtimes/ruby/code.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    PARENT_TAGS = 3,
    MAX_NESTED_BLOCKS = 64,
};

static uint64_t body_field(const struct ruby_code *code, layout_value offset)
{
    uint64_t body = remote_u64(code->memory, code->iseq + code->classes->layout->iseq.body);
    return remote_u64(code->memory, body + offset);
}

/* How many words of the code lie before the pc. False if it is not in the code. */
static bool find_position(const struct ruby_code *code, uint64_t *words)
{
    const struct ruby_layout *layout = code->classes->layout;
    *words = (code->pc - body_field(code, layout->body.code)) / sizeof(uint64_t);
    return *words <= (uint32_t)body_field(code, layout->body.code_words);
}

bool ruby_code_is_sound(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->classes->layout;
    uint64_t words, count = (uint32_t)body_field(code, layout->body.line_count);
    return find_position(code, &words) && count &&
           count <= (uint32_t)body_field(code, layout->body.code_words) &&
           remote_u32(code->memory, body_field(code, layout->body.lines)) <= INT32_MAX &&
           !code->memory->failed;
}

/* It is a string, or a pair: the path as it was given, and the real one. */
static uint64_t path_of(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->classes->layout;
    uint64_t path = body_field(code, layout->body.path);
    bool is_pair = (ruby_flags_of(code->memory, path) & RUBY_OBJECT_TYPE) == RUBY_TYPE_ARRAY;
    return is_pair ? ruby_array_item(layout, code->memory, path, 0) : path;
}

/* It is 0 for a whole file, and before 3.2 a tagged integer. */
static uint32_t first_line_of(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->classes->layout;
    int32_t line = (int32_t)body_field(code, layout->body.first_line);
    return MAX(layout->body.first_line_size == sizeof(uint64_t) ? line >> 1 : line, 1);
}

/* The class or module of the method that the code is, or is written in; else 0. */
static uint64_t owner_of(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->classes->layout;
    struct remote *memory = code->memory;
    uint64_t environment = code->environment;
    for (int depth = 0; environment && !(remote_u64(memory, environment) & RUBY_FRAME_IS_LOCAL);)
        environment =
            ++depth < MAX_NESTED_BLOCKS
                ? remote_u64(memory, environment + RUBY_ENVIRONMENT_PARENT) & ~(uint64_t)PARENT_TAGS
                : 0;
    uint64_t method = environment ? remote_u64(memory, environment + RUBY_ENVIRONMENT_METHOD) : 0;
    if ((ruby_flags_of(memory, method) & RUBY_INTERNAL_TYPE) == RUBY_TYPE_SPECIALS)
        method = remote_u64(memory, method + layout->method.in_specials);
    return (ruby_flags_of(memory, method) & RUBY_INTERNAL_TYPE) == RUBY_TYPE_METHOD
               ? remote_u64(memory, method + layout->method.owner)
               : 0;
}

/* A label ends with its method, as "block (2 levels) in pay" does. */
static const char *method_in(const char *label)
{
    const char *blank = strrchr(label, ' ');
    return blank ? blank + 1 : label;
}

bool ruby_code_describe(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct ruby_code *code = function;
    const struct ruby_layout *layout = code->classes->layout;
    struct ruby_text text;
    if (!ruby_text_read(layout, code->memory, body_field(code, layout->body.label), &text))
        return false;
    const char *method = method_in(text.bytes);
    buffer_add(out, text.bytes, method - text.bytes);
    ruby_classes_add_prefix(code->classes, code->memory, owner_of(code), out);
    buffer_add_string(out, method);
    *first_line = first_line_of(code);
    if (!ruby_text_read(layout, code->memory, path_of(code), &text))
        return false;
    buffer_add_string(out, text.bytes);
    return true;
}

bool ruby_native_method_describe(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct ruby_native_method *method = function;
    const struct ruby_layout *layout = method->classes->layout;
    struct remote *memory = method->memory;
    struct ruby_text name;
    uint64_t definition = remote_u64(memory, method->entry + layout->method.definition);
    if ((ruby_flags_of(memory, method->entry) & RUBY_INTERNAL_TYPE) != RUBY_TYPE_METHOD ||
        !ruby_symbols_read(method->symbols, memory,
                           remote_u64(memory, definition + layout->method.id), &name))
        return false;
    ruby_classes_add_prefix(method->classes, memory,
                            remote_u64(memory, method->entry + layout->method.owner), out);
    buffer_add_string(out, name.bytes);
    buffer_add_string(out, "");
    *first_line = 0;
    return true;
}

static bool is_code_of(const struct ruby_code *code, const struct source_frame *frame)
{
    const struct ruby_layout *layout = code->classes->layout;
    struct ruby_text text;
    return first_line_of(code) == frame->first_line &&
           ruby_text_read(layout, code->memory, body_field(code, layout->body.label), &text) &&
           text_ends_with(frame->name, method_in(text.bytes)) &&
           ruby_text_read(layout, code->memory, path_of(code), &text) &&
           text_equal(text.bytes, frame->file);
}

/* How many line entries start at or before that word. The index gives the first words' counts
 * outright. For the rest it has a bit for each word, in blocks that begin with running counts. */
static uint64_t rank_of(struct remote *memory, uint64_t index, uint64_t word)
{
    enum {
        DIRECT_WORDS = 54,
        DIRECT_PER_SLOT = 9,
        DIRECT_BITS = 7,
        BLOCK_WORDS = 512,
        BLOCK_BYTES = 80,
        BLOCK_PART_COUNTS = 8,
        BLOCK_PARTS = 16,
        PART_COUNT_BITS = 9,
    };
    if (word < DIRECT_WORDS) {
        uint64_t slot = remote_u64(memory, index + word / DIRECT_PER_SLOT * sizeof(slot));
        return slot >> word % DIRECT_PER_SLOT * DIRECT_BITS & ((1 << DIRECT_BITS) - 1);
    }
    word -= DIRECT_WORDS;
    uint64_t block = index + DIRECT_WORDS / DIRECT_PER_SLOT * sizeof(uint64_t) +
                     word / BLOCK_WORDS * BLOCK_BYTES;
    uint64_t part = word % BLOCK_WORDS / 64, rank = remote_u32(memory, block);
    if (part)
        rank += remote_u64(memory, block + BLOCK_PART_COUNTS) >> (part - 1) * PART_COUNT_BITS &
                ((1 << PART_COUNT_BITS) - 1);
    uint64_t bits = remote_u64(memory, block + BLOCK_PARTS + part * sizeof(bits));
    return rank + __builtin_popcountll(bits << (63 - word % 64));
}

unsigned ruby_code_line(const struct ruby_code *code, const struct source_frame *frame)
{
    const struct ruby_layout *layout = code->classes->layout;
    struct remote *memory = code->memory;
    uint64_t count = (uint32_t)body_field(code, layout->body.line_count), rank = count, words;
    if (!find_position(code, &words))
        return 0;
    /* The pc is past the instruction that is running. */
    if (count > 1)
        rank = rank_of(memory, body_field(code, layout->body.line_index), words - (words > 0));
    if (!rank || rank > count)
        return 0;
    uint64_t lines = body_field(code, layout->body.lines);
    int32_t line = (int32_t)remote_u32(memory, lines + (rank - 1) * layout->body.line_size);
    return line > 0 && is_code_of(code, frame) ? line : 0;
}
