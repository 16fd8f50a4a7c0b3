/* CPython's strings and dicts, and the attributes of its instances. */
#pragma once

#include "base/buffer.h"
#include "runtimes/python/layout.h"
#include "runtimes/remote.h"

/* Appends it in UTF-8 and with a NUL, cut to fit a name. False if it is no string. */
bool python_text_add(const struct python_layout *layout, struct remote *memory, uint64_t text,
                     struct buffer *out);

bool python_text_is(const struct python_layout *layout, struct remote *memory, uint64_t text,
                    const char *word);

enum {
    PYTHON_TYPE_NAME_BYTES = 40
};

/* As C knows it, such as "_thread.lock". False if that is no object. */
bool python_type_name(const struct python_layout *layout, struct remote *memory, uint64_t object,
                      char out[PYTHON_TYPE_NAME_BYTES]);

bool python_type_is(const struct python_layout *layout, struct remote *memory, uint64_t object,
                    const char *name);

/* The entries of a dict, some of which may be empty. */
struct python_items {
    uint64_t count;
    uint64_t keys, key_stride, values, value_stride;
};

struct python_items python_dict_items(const struct python_layout *layout, struct remote *memory,
                                      uint64_t dict);

static inline uint64_t python_item_key(const struct python_items *items, struct remote *memory,
                                       uint64_t index)
{
    return remote_u64(memory, items->keys + index * items->key_stride);
}

static inline uint64_t python_item_value(const struct python_items *items, struct remote *memory,
                                         uint64_t index)
{
    return remote_u64(memory, items->values + index * items->value_stride);
}

/* The value of a key that is a string, or 0. It looks at each in turn. */
uint64_t python_dict_find(const struct python_layout *layout, struct remote *memory, uint64_t dict,
                          const char *key);

/* An attribute's name, and the interned string for it once that has been seen. */
struct python_key {
    const char *name;
    _Atomic uint64_t address;
};

/* The value of an attribute of an instance of a class that is written in Python, or 0. */
uint64_t python_attribute(const struct python_layout *layout, struct remote *memory,
                          uint64_t object, struct python_key *key);
