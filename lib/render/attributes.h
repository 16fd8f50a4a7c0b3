/* The file of --nameattr: links, tooltips and XML attributes for functions. A line is a name, and
 * then `key=value` fields, all separated by tabs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/names.h"

struct frame_attributes {
    char *title, *href; /* NULL unless given */
    struct buffer xml;  /* for the frame's element, each after a blank */
};

/* All zeros is empty. */
struct attributes {
    struct names *functions;
    ARRAY(struct frame_attributes) of_function;
};

struct error *attributes_load(struct attributes *attributes, const char *path);
void attributes_release(struct attributes *attributes);
DEFINE_AUTO_VALUE(attributes_release, struct attributes)

/* NULL if the file does not name the function. */
const struct frame_attributes *attributes_find(struct attributes *attributes, const char *function,
                                               size_t length);
