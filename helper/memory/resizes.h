/* By how much realloc() has grown each stack's blocks in bursts.
 *
 * A block that keeps growing keeps moving and changing, so it looks like a series of temporaries.
 * What it has gained is counted here instead. A temporary that grows looks the same, so this is
 * believed only where it fits the process's growth and nothing else does. */
#pragma once

#include "memory/survivors.h"

#include <sys/types.h>

struct resized_group {
    uint32_t stack;
    uint64_t count;
    double bytes;
};

/* All zeros is empty. */
struct resizes {
    struct map groups;
    pid_t tid; /* that is within realloc(), with this block */
    struct survivor block;
};

/* `block` is NULL if it is from before the burst. */
void resizes_begin(struct resizes *resizes, pid_t tid, const struct survivor *block);

/* Sets the `grown_bytes` of the block that realloc() has returned. */
void resizes_end(struct resizes *resizes, pid_t tid, struct survivor *block);

/* Takes back what a block of this burst had gained. */
void resizes_free(struct resizes *resizes, const struct survivor *block);

/* 0 unless that stack was seen to grow its blocks often enough to be believed. */
double resized_bytes(const struct resized_group *group);

void resizes_release(struct resizes *resizes);
