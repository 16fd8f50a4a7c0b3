/* Random stacks for property tests. A seed gives the same ones on every machine. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

enum {
    INVENTED_MAX_STACKS = 40,
    INVENTED_MAX_DEPTH = 8,
    INVENTED_NAMES = 10,
};

/* Frames are indexes into the names, root first. So few names make stacks repeat and recurse. */
struct invented_stack {
    unsigned depth, frames[INVENTED_MAX_DEPTH];
    unsigned count;
};

struct invention {
    unsigned count;
    struct invented_stack stacks[INVENTED_MAX_STACKS];
    char names[INVENTED_NAMES][256];
};

/* Runs its body once for each of $QA_SEEDS seeds, or `usually`. A failed test tells the seed. */
#define FOR_EACH_SEED(usually) for (invent_from(0); invent_next_seed(usually);)
void invent_from(unsigned first);
bool invent_next_seed(unsigned usually);

/* From 0 to below `limit`. */
unsigned invent_number(unsigned limit);

/* Markup, quotes, controls, broken UTF-8 and the marks of frames; never `;`, CR, LF or NUL. */
void invent_hostile_text(char *out, size_t size);

/* The names are f0 to f9, unless `hostile`. */
struct invention invent_stacks(bool hostile);

void invention_add_stack(const struct invention *invention, const struct invented_stack *stack,
                         struct buffer *out);
double invention_total(const struct invention *invention);

/* With steps, and each count weighing `weight_per_count`. */
struct profile *invention_profile(const struct invention *invention, double weight_per_count);
