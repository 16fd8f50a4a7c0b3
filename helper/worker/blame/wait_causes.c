#include "worker/blame/wait_causes.h"

#include "base/clock.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_CAUSES = 48, /* of one wait, or of one place */
    UNMERGED_CAUSES = 512,
    REMEMBERED_SECONDS = 60,
};

#define KEPT_EACH_SECOND 0.85

struct usual_causes {
    cause_list list;
    unsigned idle_seconds;
};

void cause_list_add(cause_list *list, struct cause cause)
{
    if (cause.weight <= 0)
        return;
    shared_stack_use(cause.stack);
    *ARRAY_PUSH(list) = cause;
}

void cause_list_release(cause_list *list)
{
    ARRAY_EACH (cause, list)
        shared_stack_free(cause->stack);
    free(list->items);
    *list = (cause_list){ 0 };
}

double cause_list_weight(const cause_list *list)
{
    double weight = 0;
    ARRAY_EACH (cause, list)
        weight += cause->weight;
    return weight;
}

void cause_list_add_scaled(cause_list *list, const cause_list *from, double weight)
{
    double scale = weight / cause_list_weight(from);
    ARRAY_EACH (cause, from) {
        struct cause scaled = *cause;
        scaled.weight *= scale;
        cause_list_add(list, scaled);
    }
}

void waited_add(struct waited *waited, const struct feed_charge *charge)
{
    waited->from_ns = waited->weight ? MIN(waited->from_ns, charge->from_ns) : charge->from_ns;
    waited->to_ns = MAX(waited->to_ns, charge->to_ns);
    waited->weight += charge->weight;
    waited->count += charge->count;
}

static uint64_t key_of(const struct cause *cause)
{
    return hash_combine(cause->stack ? cause->stack->hash : (uintptr_t)cause->word, cause->reason);
}

static void merge_equal(cause_list *list)
{
    AUTO(map_release) struct map place_of_key = { 0 };
    size_t kept = 0;
    ARRAY_EACH (cause, list) {
        size_t place = map_number(&place_of_key, key_of(cause));
        if (place) {
            list->items[place - 1].weight += cause->weight;
            shared_stack_free(cause->stack);
        } else {
            list->items[kept++] = *cause;
            map_set_number(&place_of_key, key_of(cause), kept);
        }
    }
    list->count = kept;
}

/* Light causes are kept by chance, with weights that leave each one's expected share as it was. */
static void shorten(struct causes *causes, cause_list *list)
{
    merge_equal(list);
    if (list->count <= MOST_CAUSES)
        return;
    double step = cause_list_weight(list) / MOST_CAUSES, carried = erand48(causes->random) * step;
    size_t kept = 0;
    ARRAY_EACH (cause, list) {
        if (cause->weight < step && (carried += cause->weight) < step) {
            shared_stack_free(cause->stack);
            continue;
        }
        carried -= cause->weight < step ? step : 0;
        cause->weight = fmax(cause->weight, step);
        list->items[kept++] = *cause;
    }
    list->count = kept;
}

void causes_divide(struct causes *causes, const struct waited *waited, cause_list *list)
{
    shorten(causes, list);
    uint64_t microseconds = waited->weight / NS_PER_US;
    double all = cause_list_weight(list), so_far = 0, offset = erand48(causes->random);
    struct waited part = *waited, given = { 0 };
    ARRAY_EACH (cause, list) {
        so_far += cause->weight;
        bool is_last = cause == list->items + list->count - 1;
        uint64_t up_to = (uint64_t)((double)microseconds * so_far / all + offset) * NS_PER_US;
        uint32_t count = (uint32_t)(waited->count * so_far / all);
        part.weight = (is_last ? waited->weight : MIN(up_to, waited->weight)) - given.weight;
        part.count = MAX(count, given.count + 1) - given.count;
        if (!part.weight)
            continue;
        given.weight += part.weight;
        given.count += part.count;
        causes->output(causes->context, &part, cause);
    }
}

void causes_learn(struct causes *causes, uint64_t place, struct cause cause)
{
    if (cause.weight <= 0)
        return;
    struct usual_causes *usual = map_pointer(&causes->usual, place);
    if (!usual)
        map_set_pointer(&causes->usual, place, usual = xcalloc(1, sizeof(*usual)));
    usual->idle_seconds = 0;
    cause_list_add(&usual->list, cause);
    if (usual->list.count > UNMERGED_CAUSES)
        shorten(causes, &usual->list);
}

const cause_list *causes_usual(struct causes *causes, uint64_t place)
{
    struct usual_causes *usual = map_pointer(&causes->usual, place);
    if (usual && usual->list.count > MOST_CAUSES + 1)
        shorten(causes, &usual->list);
    return usual ? &usual->list : NULL;
}

static void forget(struct usual_causes *usual)
{
    cause_list_release(&usual->list);
    free(usual);
}

void causes_age(struct causes *causes)
{
    struct map kept = { 0 };
    MAP_EACH (entry, &causes->usual) {
        struct usual_causes *usual = entry->value.pointer;
        ARRAY_EACH (cause, &usual->list)
            cause->weight *= KEPT_EACH_SECOND;
        if (usual->idle_seconds++ < REMEMBERED_SECONDS)
            map_set_pointer(&kept, entry->key, usual);
        else
            forget(usual);
    }
    map_release(&causes->usual);
    causes->usual = kept;
}

void causes_forget(struct causes *causes)
{
    MAP_EACH (entry, &causes->usual)
        forget(entry->value.pointer);
    map_release(&causes->usual);
}
