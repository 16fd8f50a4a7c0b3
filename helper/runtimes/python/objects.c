#include "runtimes/python/objects.h"

#include "base/text.h"
#include "runtimes/interpreter/captured_stack.h"

#include <sys/param.h>

enum {
    TEXT_WIDTH = 7,
    TEXT_COMPACT = 1 << 3,
    TEXT_ASCII = 1 << 4,
    /* Bytes of a path that are no UTF-8 are kept as these surrogates. */
    FIRST_ESCAPED_BYTE = 0xdc80,
    LAST_ESCAPED_BYTE = 0xdcff,

    /* From 3.11 on these lie before an instance. */
    DICT_BEFORE = -24,
    GIL_FREE_DICT_BEFORE = -8,
    VALUES_BEFORE = -32,

    OLD_KEYS_SLOTS = 8, /* where their number is kept */
    KEYS_WITH_HASHES = 0,
    MAX_ATTRIBUTES = 64,
    MAX_DICT_ITEMS = 1 << 16,
};

bool python_text_add(const struct python_layout *layout, struct remote *memory, uint64_t text,
                     struct buffer *out)
{
    uint64_t length = remote_u64(memory, text + layout->text.length);
    unsigned state =
        remote_u16(memory, text + layout->text.kind_bit / 8) >> layout->text.kind_bit % 8;
    size_t width = state & TEXT_WIDTH;
    if (!(state & TEXT_COMPACT) || (width != 1 && width != 2 && width != 4))
        return false;
    uint8_t raw[CAPTURED_STACK_MAX_NAME_BYTES];
    size_t size = MIN(length, sizeof(raw) / width) * width;
    text += state & TEXT_ASCII ? layout->text.ascii : layout->text.compact;
    remote_read(memory, text, raw, size);
    for (size_t at = 0; at < size; at += width) {
        uint32_t character = 0;
        memcpy(&character, raw + at, width);
        if (character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE)
            buffer_add_char(out, (char)character);
        else if (character)
            text_add_utf8(out, character);
    }
    buffer_add_char(out, '\0');
    return true;
}

/* Without `values`, they are in the entries of `keys`. */
struct attributes {
    uint64_t keys, values;
};

/* An instance has a dict, or from 3.11 on only values, for the keys that its class keeps. */
static struct attributes attributes_of(const struct python_layout *layout, struct remote *memory,
                                       uint64_t object)
{
    uint64_t type = remote_u64(memory, object + layout->object.type), values = 0;
    int64_t place = (int64_t)remote_u64(memory, type + layout->type.dict);
    if (place <= 0)
        place = layout_has(layout->object.gil_free_owner) ? GIL_FREE_DICT_BEFORE : DICT_BEFORE;
    uint64_t dict = remote_u64(memory, object + place);
    if (layout_has(layout->dict.tagged_with_values) && dict & 1)
        values = dict + 1;
    else if (dict)
        return (struct attributes){ remote_u64(memory, dict + layout->dict.keys),
                                    remote_u64(memory, dict + layout->dict.values) };
    else if (layout_has(layout->values.valid))
        values = object + remote_u64(memory, type + layout->type.object_size);
    else
        values = remote_u64(memory, object + VALUES_BEFORE);
    return (struct attributes){ remote_u64(memory, type + layout->type.shared_keys), values };
}

static uint64_t index_bytes(const struct python_layout *layout, struct remote *memory,
                            uint64_t keys)
{
    if (layout_has(layout->keys.index_log))
        return 1ULL << (remote_u8(memory, keys + layout->keys.index_log) & 31);
    uint64_t slots = remote_u64(memory, keys + OLD_KEYS_SLOTS);
    return slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
}

bool python_text_is(const struct python_layout *layout, struct remote *memory, uint64_t text,
                    const char *word)
{
    AUTO(buffer_release) struct buffer copy = { 0 };
    return text && python_text_add(layout, memory, text, &copy) && text_equal(copy.data, word);
}

bool python_type_name(const struct python_layout *layout, struct remote *memory, uint64_t object,
                      char out[PYTHON_TYPE_NAME_BYTES])
{
    uint64_t type =
        object && object % 8 == 0 ? remote_u64(memory, object + layout->object.type) : 0;
    uint64_t name = type && type % 8 == 0 ? remote_u64(memory, type + layout->type.name) : 0;
    return name && remote_string(memory, name, out, PYTHON_TYPE_NAME_BYTES);
}

bool python_type_is(const struct python_layout *layout, struct remote *memory, uint64_t object,
                    const char *name)
{
    char its_name[PYTHON_TYPE_NAME_BYTES];
    return python_type_name(layout, memory, object, its_name) && text_equal(its_name, name);
}

static struct python_items items_of(const struct python_layout *layout, struct remote *memory,
                                    struct attributes all)
{
    const uint64_t word = sizeof(uint64_t),
                   count = remote_u64(memory, all.keys + layout->keys.count);
    /* An entry is a key and a value, and may have a hash before them. */
    bool hashed = !layout_has(layout->keys.kind) ||
                  remote_u8(memory, all.keys + layout->keys.kind) == KEYS_WITH_HASHES;
    uint64_t keys =
        all.keys + layout->keys.index + index_bytes(layout, memory, all.keys) + hashed * word;
    return (struct python_items){ MIN(count, MAX_DICT_ITEMS), keys, (2 + hashed) * word,
                                  all.values ? all.values + layout->values.items : keys + word,
                                  all.values ? word : (2 + hashed) * word };
}

struct python_items python_dict_items(const struct python_layout *layout, struct remote *memory,
                                      uint64_t dict)
{
    return items_of(layout, memory,
                    (struct attributes){ remote_u64(memory, dict + layout->dict.keys),
                                         remote_u64(memory, dict + layout->dict.values) });
}

uint64_t python_dict_find(const struct python_layout *layout, struct remote *memory, uint64_t dict,
                          const char *key)
{
    struct python_items items = python_dict_items(layout, memory, dict);
    for (uint64_t i = 0; i < items.count; i++) {
        uint64_t name = python_item_key(&items, memory, i);
        if (name && remote_u64(memory, name + layout->text.length) == strlen(key) &&
            python_text_is(layout, memory, name, key))
            return python_item_value(&items, memory, i);
    }
    return 0;
}

uint64_t python_attribute(const struct python_layout *layout, struct remote *memory,
                          uint64_t object, struct python_key *key)
{
    struct python_items items = items_of(layout, memory, attributes_of(layout, memory, object));
    uint64_t known = key->address;
    for (uint64_t i = 0; i < MIN(items.count, MAX_ATTRIBUTES) && !memory->failed; i++) {
        uint64_t name = python_item_key(&items, memory, i);
        if (known ? name != known : !python_text_is(layout, memory, name, key->name))
            continue;
        key->address = name;
        return python_item_value(&items, memory, i);
    }
    key->address = 0; /* another interpreter has a string of its own */
    return 0;
}
