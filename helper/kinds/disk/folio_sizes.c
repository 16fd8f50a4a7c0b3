#include "kinds/disk/folio_sizes.h"

#include <math.h>

enum {
    MOST_PAGES = 512
};

#define KEPT_OF_EARLIER 0.8

static bool can_start_at(uint64_t pages, uint64_t index)
{
    return pages && !(pages & (pages - 1)) && index % pages == 0;
}

double folio_guess_pages(const struct dirtied *folios, const struct dirtied *next, double before)
{
    uint64_t gap = next && next->inode == folios->inode ? next->index - folios->index : 0;
    /* Folios are aligned to their sizes, which are powers of two. */
    if (folios->stands_for == 1 && gap <= MOST_PAGES && can_start_at(gap, folios->index))
        return (double)gap;
    if (folios->stands_for > 1 && gap >= folios->stands_for &&
        gap <= folios->stands_for * MOST_PAGES)
        return (double)gap / (double)folios->stands_for;
    return folios->stands_for > 1 || can_start_at((uint64_t)before, folios->index) ? fmax(before, 1)
                                                                                   : 1;
}

void folio_belief_check(struct folio_belief *belief, double folios, double guessed, double found)
{
    if (guessed <= folios)
        return;
    belief->guessed = belief->guessed * KEPT_OF_EARLIER + guessed - folios;
    belief->found = belief->found * KEPT_OF_EARLIER + found - folios;
}

double folio_belief_pages(const struct folio_belief *belief, double guess)
{
    double believed = belief->guessed > 0 ? fmin(fmax(belief->found / belief->guessed, 0), 1) : 1;
    return 1 + (guess - 1) * believed;
}
