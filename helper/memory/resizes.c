#include "memory/resizes.h"

#include <math.h>

enum {
    FEWEST_BELIEVED = 8
};

void resizes_begin(struct resizes *resizes, pid_t tid, const struct survivor *block)
{
    resizes->tid = block ? tid : 0;
    if (block)
        resizes->block = *block;
}

void resizes_free(struct resizes *resizes, const struct survivor *block)
{
    struct resized_group *group = map_pointer(&resizes->groups, block->group);
    if (group)
        group->bytes -= block->grown_bytes;
}

void resizes_end(struct resizes *resizes, pid_t tid, struct survivor *block)
{
    if (resizes->tid != tid || block->times == 1)
        return;
    resizes->tid = 0;
    struct resized_group *group = map_pointer(&resizes->groups, block->group);
    if (!group)
        map_set_pointer(&resizes->groups, block->group, group = xcalloc(1, sizeof(*group)));
    double gain = ((double)block->bytes - (double)resizes->block.bytes) * block->times;
    block->grown_bytes = resizes->block.grown_bytes + gain;
    resizes_free(resizes, &resizes->block);
    group->stack = block->stack;
    group->count += gain > 0;
    group->bytes += block->grown_bytes;
}

double resized_bytes(const struct resized_group *group)
{
    return group->count >= FEWEST_BELIEVED ? fmax(group->bytes, 0) : 0;
}

void resizes_release(struct resizes *resizes)
{
    MAP_EACH (entry, &resizes->groups)
        free(entry->value.pointer);
    map_release(&resizes->groups);
}
