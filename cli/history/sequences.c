#include "history/sequences.h"

#include <stdlib.h>
#include <string.h>

void sequences_release(struct sequences *sequences)
{
    free(sequences->runs.items);
}

/* The number of runs that end before `number`. */
static size_t count_before(const struct sequences *sequences, uint64_t number)
{
    size_t low = 0, high = sequences->runs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sequences->runs.items[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sequences_add(struct sequences *sequences, uint64_t number, uint64_t time_ns)
{
    size_t at = count_before(sequences, number), after = sequences->runs.count - at;
    struct sequence_run *runs = sequences->runs.items;
    if (after && runs[at].first <= number)
        return false;
    bool ends_previous = at && runs[at - 1].last + 1 == number;
    bool starts_next = after && runs[at].first - 1 == number;
    if (ends_previous && starts_next) {
        runs[at - 1].last = runs[at].last;
        runs[at - 1].last_ns = runs[at].last_ns;
        memmove(&runs[at], &runs[at + 1], (after - 1) * sizeof(*runs));
        sequences->runs.count--;
    } else if (ends_previous) {
        runs[at - 1].last = number;
        runs[at - 1].last_ns = time_ns;
    } else if (starts_next) {
        runs[at].first = number;
        runs[at].first_ns = time_ns;
    } else {
        runs = ARRAY_PUSH(&sequences->runs) - after - at;
        memmove(&runs[at + 1], &runs[at], after * sizeof(*runs));
        runs[at] = (struct sequence_run){ number, number, time_ns, time_ns };
    }
    return true;
}

void sequences_add_run(struct sequences *sequences, struct sequence_run run)
{
    sequences_add(sequences, run.first, run.first_ns);
    struct sequence_run *runs = sequences->runs.items, *end = runs + sequences->runs.count;
    struct sequence_run *own = runs + count_before(sequences, run.first), *next = own;
    for (; next < end && next->first - 1 <= run.last; next++) {
        if (next->last > run.last) {
            run.last = next->last;
            run.last_ns = next->last_ns;
        }
    }
    own->last = run.last;
    own->last_ns = run.last_ns;
    memmove(own + 1, next, (end - next) * sizeof(*next));
    sequences->runs.count -= next - own - 1;
}

bool sequences_have_any(const struct sequences *sequences, uint64_t first, uint64_t last)
{
    size_t at = count_before(sequences, first);
    return at < sequences->runs.count && sequences->runs.items[at].first <= last;
}
