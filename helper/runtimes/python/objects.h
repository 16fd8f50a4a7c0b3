/* CPython's strings, and the attributes of its instances. */
#pragma once

#include "base/buffer.h"
#include "runtimes/python/layout.h"
#include "runtimes/remote.h"

/* Appends it in UTF-8 and with a NUL, cut to fit a name. False if it is no string. */
bool python_text_add(const struct python_layout *layout, struct remote *memory, uint64_t text,
                     struct buffer *out);

/* An attribute's name, and the interned string for it once that has been seen. */
struct python_key {
    const char *name;
    _Atomic uint64_t address;
};

/* The value of an attribute of an instance of a class that is written in Python, or 0. */
uint64_t python_attribute(const struct python_layout *layout, struct remote *memory,
                          uint64_t object, struct python_key *key);
