#include "runtimes/ruby/code.h"

#include <sys/param.h>

static bool add_string(const struct ruby_code *code, uint64_t string, struct buffer *out)
{
    const struct ruby_layout *layout = code->layout;
    struct remote *memory = code->memory;
    uint64_t flags = remote_u64(memory, string);
    if ((flags & RUBY_OBJECT_TYPE) != RUBY_TYPE_STRING)
        return false;
    uint64_t text = string + layout->string.embedded;
    uint64_t length =
        (flags & layout->string.embedded_length_mask) >> layout->string.embedded_length_shift;
    if (flags & layout->string.is_outside) {
        text = remote_u64(memory, string + layout->string.pointer);
        length = remote_u64(memory, string + layout->string.length);
    }
    char copy[CAPTURED_STACK_MAX_NAME_BYTES] = "";
    remote_read(memory, text, copy, MIN(length, sizeof(copy) - 1));
    buffer_add_string(out, copy);
    return true;
}

static uint64_t body_field(const struct ruby_code *code, unsigned offset)
{
    return remote_u64(code->memory,
                      remote_u64(code->memory, code->iseq + code->layout->iseq.body) + offset);
}

/* How many words of the code lie before the pc. False if it is not in the code. */
static bool find_position(const struct ruby_code *code, uint64_t *words)
{
    *words = (code->pc - body_field(code, code->layout->body.code)) / sizeof(uint64_t);
    return *words <= (uint32_t)body_field(code, code->layout->body.code_words);
}

/* It is a string, or a pair: the path as it was given, and the real one. */
static uint64_t path_of(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->layout;
    uint64_t path = body_field(code, layout->body.path);
    uint64_t flags = remote_u64(code->memory, path);
    if ((flags & RUBY_OBJECT_TYPE) != RUBY_TYPE_ARRAY)
        return path;
    return remote_u64(code->memory, flags & layout->array.is_embedded
                                        ? path + layout->array.embedded
                                        : remote_u64(code->memory, path + layout->array.pointer));
}

bool ruby_code_describe(const void *function, struct buffer *out, uint32_t *first_line)
{
    const struct ruby_code *code = function;
    const struct ruby_layout *layout = code->layout;
    /* A tagged integer, which is 0 for a whole file. */
    int64_t line = (int64_t)body_field(code, layout->body.first_line) >> 1;
    *first_line = MAX(line, 1);
    uint64_t words;
    return find_position(code, &words) &&
           add_string(code, body_field(code, layout->body.label), out) &&
           add_string(code, path_of(code), out);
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

unsigned ruby_code_line(const struct ruby_code *code)
{
    const struct ruby_layout *layout = code->layout;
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
    return MAX(line, 0);
}
