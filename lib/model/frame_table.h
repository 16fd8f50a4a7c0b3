/* Interned frames: equal ones get one small number, counted up from 1. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"
#include "model/frame.h"

typedef uint32_t frame_id;
typedef ARRAY(frame_id) frame_list;

/* All zeros is empty. */
struct frame_table {
    ARRAY(struct frame) all; /* by id. Equal strings in them are at one address. */
    struct names *strings;
    struct map id_of_hash;
};

void frame_table_release(struct frame_table *table);

/* Copies the frame and its strings, unless it is there. Addresses of frames may move. */
frame_id frame_table_add(struct frame_table *table, const struct frame *frame);

/* 0 if it is not there. */
frame_id frame_table_find(const struct frame_table *table, const struct frame *frame);

/* Adds the frame that is spelled so. */
frame_id frame_table_parse(struct frame_table *table, const char *text, size_t length);

static inline const struct frame *frame_table_get(const struct frame_table *table, frame_id id)
{
    return &table->all.items[id];
}

size_t frame_table_bytes(const struct frame_table *table);

/* Equal for equal functions. Of a million different ones, two share a hash once in 30 million. */
uint64_t function_hash(const struct function *function);
