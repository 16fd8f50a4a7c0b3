/* What the reader and the writer of blocks agree on. See docs/contributing/blocks.md. */
#pragma once

#include "blocks/block.h"

#define BLOCK_MAGIC "FGB"

/* Like values lie together, so that each column compresses by its own statistics. */
enum block_column {
    COLUMN_NAMES,
    COLUMN_FRAMES,
    COLUMN_BRANCHES,
    COLUMN_THREADS,
    COLUMN_TIMES,
    COLUMN_THREAD_REFS,
    COLUMN_STACK_REFS,
    COLUMN_COUNTS,
    COLUMN_WEIGHTS,
    COLUMN_ORIGINS,
    COLUMN_NOTES,
    /* The first release's end here, and its reader skips the rest. */
    COLUMN_DETAIL_VERSION,
    COLUMN_VARIANTS,
    COLUMN_RUNS,
    COLUMN_FLAGS,
    COLUMN_SOURCE_REFS,
    COLUMN_FIRST_LINES,
    COLUMN_LINES,
    COLUMN_SOURCES,
    /* The detail ends here. */
    COLUMN_CONTAINERS,
    COLUMN_SECOND_VALUES,
    COLUMN_COUNT
};

enum {
    DETAIL_VERSION = 1,
    /* A frame is taken to have these flags if its name says so. */
    SPELLED_FLAGS = FRAME_IS_INLINED | FRAME_IS_UNNAMED | FRAME_IS_UNMARKED,
};

/* Where a function's `file` comes from. */
enum file_form {
    FILE_NONE,
    FILE_AS_SPELLED,
    FILE_OF_PATH, /* its last part */
    FILE_GIVEN,
};

/* A reference is the number of an earlier item, counted from 1, or this. */
enum {
    REFERENCE_NEW = 0
};

static inline uint64_t zigzag_encode(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}
