/* How much of a file a thread dirtied. The kernel tells only where each folio starts, and since
 * Linux 5.18 a folio may have many pages.
 *
 * The gap to the start of the next one gives a guess. But a thread may also have skipped pages, so
 * the guesses are checked against the bytes that /proc says it wrote. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dirtied {
    uint64_t inode, index; /* of its first page */
    uint64_t stands_for;   /* so many folios */
};

/* The mean number of pages in those folios. `next` is NULL if none followed, and `before` is the
 * guess for the ones that led up to them, or 0. */
double folio_guess_pages(const struct dirtied *folios, const struct dirtied *next, double before);

/* All zeros believes every guess. */
struct folio_belief {
    double guessed, found; /* pages beyond each folio's first */
};

/* So many folios, with so many pages by the guesses, had so many in truth. */
void folio_belief_check(struct folio_belief *belief, double folios, double guessed, double found);

double folio_belief_pages(const struct folio_belief *belief, double guess);
