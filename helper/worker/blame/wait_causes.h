/* The other side of a wait: the stacks that held a lock or ended a sleep, each with a weight, and
 * the division of the wait's time among them. */
#pragma once

#include "worker/blame/shared_stack.h"

struct cause {
    struct shared_stack *stack; /* if NULL, `word` says why there is none */
    const char *word;
    enum charge_reason reason; /* what its thread was doing */
    double weight;
};

/* It is a user of its stacks. */
typedef ARRAY(struct cause) cause_list;

void cause_list_add(cause_list *list, struct cause cause);
void cause_list_release(cause_list *list);
DEFINE_AUTO_VALUE(cause_list_release, cause_list)

double cause_list_weight(const cause_list *list);

/* Adds all of `from`, scaled so that they weigh so much together. */
void cause_list_add_scaled(cause_list *list, const cause_list *from, double weight);

/* The time that one thread waited with one stack. */
struct waited {
    const struct shared_stack *waiter;
    uint64_t from_ns, to_ns;
    uint64_t weight; /* in nanoseconds that make whole microseconds */
    uint32_t count;
};

void waited_add(struct waited *waited, const struct feed_charge *charge);

/* Whether the thread spent the whole of the charge's time so. */
static inline bool charge_is_continuous(const struct feed_charge *charge)
{
    return !charge->is_spread && charge->to_ns > charge->from_ns;
}

/* Set the first two, and leave the rest zero. */
struct causes {
    void (*output)(void *context, const struct waited *part, const struct cause *cause);
    void *context;
    struct map usual; /* by the waiters' place */
    unsigned short random[3];
};

void causes_forget(struct causes *causes);

/* Outputs parts that add up to the wait. Of very many causes it takes a fair sample. */
void causes_divide(struct causes *causes, const struct waited *waited, cause_list *list);

/* Notes that so much of a wait in that place had that cause. */
void causes_learn(struct causes *causes, uint64_t place, struct cause cause);

/* What has been learnt of that place, or NULL. It lasts until the next call. */
const cause_list *causes_usual(struct causes *causes, uint64_t place);

/* Call it every second: what was learnt earlier counts for less, and is forgotten in the end. */
void causes_age(struct causes *causes);
