#include "runtimes/ruby/symbols.h"

#include "base/text.h"
#include "runtimes/ruby/variables.h"

enum {
    BUCKET_ENTRIES = 512,
    ENTRY_BYTES = 16,
    /* An operator's id is its number. Other ids have flags below theirs. */
    OPERATOR_IDS = 256,
    ID_FLAG_BITS = 4,
    OBJECT_HEADER_BYTES = 16,
    MIN_OBJECT_BYTES = 40,
    MAX_NAME_OFFSET = 24,
};

static bool read_name(const struct ruby_symbols *symbols, struct remote *memory, uint64_t buckets,
                      uint64_t id, struct ruby_text *out)
{
    uint64_t number = id < OPERATOR_IDS ? id : id >> ID_FLAG_BITS;
    uint64_t bucket = ruby_array_item(symbols->layout, memory, buckets, number / BUCKET_ENTRIES);
    uint64_t entry =
        remote_u64(memory, bucket + symbols->entries) + number % BUCKET_ENTRIES * ENTRY_BYTES;
    return ruby_text_read(symbols->layout, memory, remote_u64(memory, entry + symbols->in_entry),
                          out);
}

static bool holds_names(void *context, struct remote *memory, uint64_t buckets)
{
    struct ruby_symbols *symbols = context;
    struct ruby_text text;
    if ((ruby_flags_of(memory, buckets) & RUBY_OBJECT_TYPE) != RUBY_TYPE_ARRAY)
        return false;
    for (symbols->entries = OBJECT_HEADER_BYTES; symbols->entries < MIN_OBJECT_BYTES;
         symbols->entries += sizeof(uint64_t))
        for (symbols->in_entry = 0; symbols->in_entry <= MAX_NAME_OFFSET;
             symbols->in_entry += sizeof(uint64_t))
            if (read_name(symbols, memory, buckets, '+', &text) && text_equal(text.bytes, "+"))
                return true;
    return false;
}

void ruby_symbols_find(const struct runtime_target *target, const struct ruby_layout *layout,
                       struct ruby_symbols *symbols)
{
    static uint64_t hint;
    symbols->layout = layout;
    symbols->variable = ruby_variable_search(target, holds_names, symbols, &hint);
}

bool ruby_symbols_read(const struct ruby_symbols *symbols, struct remote *memory, uint64_t id,
                       struct ruby_text *out)
{
    return read_name(symbols, memory, remote_u64(memory, symbols->variable), id, out);
}
