#include "history/seen_blocks.h"

#include <sys/param.h>

bool seen_blocks_add(struct seen_blocks *seen_blocks, const struct block_head *head,
                     struct stretch *earlier)
{
    struct stretch added = { head->number, head->first_sequence, head->entries, head->start_ns,
                             head->end_ns, head->before,         head->after };
    size_t at = seen_blocks->all.count;
    while (at && seen_blocks->all.items[at - 1].number > added.number)
        at--;
    if (at && seen_blocks->all.items[at - 1].number == added.number) {
        *earlier = seen_blocks->all.items[at - 1];
        bool grown = added.entries > earlier->entries ||
                     (added.entries == earlier->entries && added.end_ns > earlier->end_ns);
        if (grown)
            seen_blocks->all.items[at - 1] = added;
        return grown;
    }
    *earlier = (struct stretch){ .after = head->before };
    struct stretch *end = ARRAY_PUSH(&seen_blocks->all), *place = &seen_blocks->all.items[at];
    memmove(place + 1, place, (end - place) * sizeof(*place));
    *place = added;
    return true;
}

static uint64_t growth(uint64_t from, uint64_t to)
{
    return to - MIN(from, to);
}

static void add_losses(const struct quality *from, const struct quality *to, struct quality *sum)
{
    sum->lost += growth(from->lost, to->lost);
}

static void add_gap(struct window window, const struct stretch *from, const struct stretch *to,
                    struct quality *sum)
{
    uint64_t start_ns = MIN(from->end_ns, to->start_ns), length_ns = to->start_ns - start_ns;
    if (!window_meets(window, start_ns, to->start_ns))
        return;
    struct quality gap = { .lost = growth(from->after.samples, to->before.samples) };
    add_losses(&from->after, &to->before, &gap);
    uint64_t shared_ns = growth(MAX(start_ns, window.start_ns), MIN(to->start_ns, window.end_ns));
    sum->lost += length_ns ? (unsigned __int128)gap.lost * shared_ns / length_ns : gap.lost;
}

struct quality seen_blocks_losses(const struct seen_blocks *seen_blocks, struct window window,
                                  struct stretch first, const struct stretch *last)
{
    struct quality sum = { 0 };
    const struct stretch *previous = &first;
    ARRAY_EACH (stretch, &seen_blocks->all) {
        add_gap(window, previous, stretch, &sum);
        if (window_meets(window, stretch->start_ns, stretch->end_ns))
            add_losses(&stretch->before, &stretch->after, &sum);
        previous = stretch;
    }
    if (last)
        add_gap(window, previous, last, &sum);
    return sum;
}
