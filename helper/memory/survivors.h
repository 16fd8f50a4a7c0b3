/* Blocks or pages that were seen to come into use and not to leave it, and how far the survivors of
 * each stack can be believed.
 *
 * While only some events are watched, most of those that are released go unseen. But the few that
 * are seen give their stack away: if one release in 200 is watched, each that is seen stands for
 * 200. What a stack has leaked is never seen to be released. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

enum {
    SURVIVORS_MAX = 1 << 21
};

struct survivor {
    uint64_t address, bytes;
    double times;   /* how many it stands for */
    uint32_t stack; /* with its thread */
    uint32_t group; /* the same without its thread */
    uint32_t watch; /* the stretch of unbroken watching in which it came; 0 if there is none */
    union {
        uint32_t fingerprint; /* of a block, or 0 */
        uint32_t forks;       /* that the process had made when a page last faulted */
    };
    union {
        uint64_t marks;     /* of a page when it was first read: see heap_account_marks() */
        double grown_bytes; /* of a block: see resizes.h */
    };
    bool is_overwritten; /* since then */
    bool is_resident;    /* for a block: it has not been found changed */
    uint8_t checks_left; /* for which a page is awaited, as its fault may still be under way */
};

struct survivor_group {
    uint32_t stack;       /* its latest */
    double entered_bytes; /* of all that have come */
    double unseen_bytes;  /* that are thought to have been released unseen */
    uint64_t late_releases;
    uint64_t crowded;   /* survivors that share a page with one of another burst */
    bool is_allocators; /* it touches pages that an allocator hands out */

    /* Of its survivors, as of survivors_sum(). */
    double bytes;
    uint64_t count;
    uint64_t marked, overwritten; /* of that count */
    double believed;              /* the part of them that is taken to be in use */
};

/* All zeros is empty. */
struct survivors {
    ARRAY(struct survivor) all;
    struct map by_address; /* the index + 1 */
    struct map groups;
    uint64_t late_releases; /* after the watch in which they came */
    bool was_full;
};

/* Any earlier one at that address is released. */
void survivors_add(struct survivors *survivors, struct survivor added, double sighting_times);

/* `times` is how many releases this one stands for. It moves the last survivor to the gap. */
void survivors_remove(struct survivors *survivors, uint64_t address, uint32_t watch, double times);

/* NULL if there is none. It lasts until the next change. */
struct survivor *survivors_find(const struct survivors *survivors, uint64_t address);

static inline struct survivor_group *survivors_group(const struct survivors *survivors,
                                                     const struct survivor *survivor)
{
    return map_pointer(&survivors->groups, survivor->group);
}

/* Sums up each group's resident survivors, but for those of `certain_watch`. */
void survivors_sum(struct survivors *survivors, uint32_t certain_watch);

/* Keeps the groups. */
void survivors_clear(struct survivors *survivors);
void survivors_release(struct survivors *survivors);
