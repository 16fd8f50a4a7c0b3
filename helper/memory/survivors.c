#include "memory/survivors.h"

#include <math.h>

struct survivor *survivors_find(const struct survivors *survivors, uint64_t address)
{
    uint64_t number = map_number(&survivors->by_address, address);
    return number ? &survivors->all.items[number - 1] : NULL;
}

void survivors_remove(struct survivors *survivors, uint64_t address, uint32_t watch, double times)
{
    struct survivor *gone = survivors_find(survivors, address);
    if (!gone)
        return;
    if (gone->times > 0 && (!watch || gone->watch != watch)) {
        struct survivor_group *group = survivors_group(survivors, gone);
        group->unseen_bytes += gone->times * (double)gone->bytes * fmax(times - 1, 0);
        group->late_releases++;
        survivors->late_releases++;
    }
    *gone = survivors->all.items[--survivors->all.count];
    map_set_number(&survivors->by_address, gone->address, gone - survivors->all.items + 1);
    map_remove(&survivors->by_address, address);
}

void survivors_add(struct survivors *survivors, struct survivor added, double sighting_times)
{
    survivors_remove(survivors, added.address, added.watch, sighting_times);
    survivors->was_full |= survivors->all.count == SURVIVORS_MAX;
    if (survivors->all.count == SURVIVORS_MAX)
        return;
    struct survivor_group *group = survivors_group(survivors, &added);
    if (!group)
        map_set_pointer(&survivors->groups, added.group, group = xcalloc(1, sizeof(*group)));
    group->stack = added.stack;
    group->entered_bytes += added.times * (double)added.bytes;
    *ARRAY_PUSH(&survivors->all) = added;
    map_set_number(&survivors->by_address, added.address, survivors->all.count);
}

void survivors_sum(struct survivors *survivors, uint32_t certain_watch)
{
    MAP_EACH (entry, &survivors->groups) {
        struct survivor_group *group = entry->value.pointer;
        group->bytes = 0;
        group->count = group->marked = group->overwritten = 0;
    }
    ARRAY_EACH (survivor, &survivors->all) {
        if (!survivor->is_resident || survivor->times == 0 ||
            (certain_watch && survivor->watch == certain_watch))
            continue;
        struct survivor_group *group = survivors_group(survivors, survivor);
        group->bytes += survivor->times * (double)survivor->bytes;
        group->count++;
        group->marked += survivor->marks != 0;
        group->overwritten += survivor->is_overwritten;
    }
    MAP_EACH (entry, &survivors->groups) {
        struct survivor_group *group = entry->value.pointer;
        /* One deviation more than was seen, so that chance does not make a culprit. */
        double unseen = group->unseen_bytes * (1 + 1 / sqrt(fmax((double)group->late_releases, 1)));
        group->believed = group->bytes > unseen ? 1 - unseen / group->bytes : 0;
    }
}

void survivors_clear(struct survivors *survivors)
{
    survivors->all.count = 0;
    map_release(&survivors->by_address);
}

void survivors_release(struct survivors *survivors)
{
    survivors_clear(survivors);
    free(survivors->all.items);
    MAP_EACH (entry, &survivors->groups)
        free(entry->value.pointer);
    map_release(&survivors->groups);
}
