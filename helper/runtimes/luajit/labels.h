/* Turns captured frames into the profile's names. */
#pragma once

#include "runtimes/luajit/names.h"
#include "runtimes/luajit/record.h"

/* All zeros is empty. */
struct lua_labels {
    struct lua_names names;
    struct map by_identity;
    size_t line_table_bytes;
};

void lua_labels_release(struct lua_labels *labels);

/* Learns what it must to name the functions in a capture. */
void lua_labels_prepare(struct lua_labels *labels, struct lua_heap heap, struct walk *walk,
                        struct cursor capture);

/* For a frame of that capture. */
frame_id lua_labels_get(struct lua_labels *labels, struct lua_heap heap, struct walk *walk,
                        const struct lua_frame *frame);
