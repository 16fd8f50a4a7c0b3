#include "analysis/wait_pairs.h"

#include "analysis/amount.h"
#include "analysis/owners.h"
#include "base/map.h"
#include "base/text.h"
#include "model/spelling.h"

#include <sys/param.h>

enum {
    CALLS_SHOWN = 2 /* of the other side's own code */
};

struct pair {
    name_id waiter, lock, marker;
    name_id first; /* the other side's process, or a word */
    name_id calls[CALLS_SHOWN];
    double weight;
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return a->weight != b->weight ? a->weight < b->weight ? 1 : -1
                                  : memcmp(a, b, offsetof(struct pair, weight));
}

/* False if the stack has no other side. */
static bool find_pair(const struct profile *profile, const struct name_facts *facts,
                      const node_id *owners, const node_id *others, node_id leaf, struct pair *out)
{
    const struct node *nodes = profile->nodes.items;
    node_id first = leaf;
    while (first && !facts[nodes[nodes[first].parent].name].starts_other_side)
        first = nodes[first].parent;
    if (!first)
        return false;
    node_id marker = nodes[first].parent, before = nodes[marker].parent;
    memset(out, 0, sizeof(*out));
    out->waiter = nodes[owners[leaf]].name;
    out->marker = nodes[marker].name;
    out->first = nodes[first].name;
    if (text_starts_with(names_text(profile->names, nodes[before].name), FRAME_LOCK))
        out->lock = nodes[before].name;
    /* The last is often a helper that many share, and its caller tells them apart. */
    node_id call = *names_text(profile->names, out->first) == '[' ? 0 : others[leaf];
    for (size_t i = CALLS_SHOWN; i-- && call > first; call = others[nodes[call].parent])
        out->calls[i] = nodes[call].name;
    return true;
}

static void add_name(const struct profile *profile, const char *before, name_id name,
                     struct buffer *out)
{
    const char *text = names_text(profile->names, name);
    AUTO(free)
    char *unmarked =
        xstrndup(text, spelling_of(text, names_length(profile->names, name)).unmarked_length);
    buffer_add_text(out, before);
    text_add_printable(out, unmarked);
}

static void add_row(const struct profile *profile, const struct pair *pair, int width,
                    struct buffer *out)
{
    AUTO(buffer_release) struct buffer number = { 0 };
    spell_weight(&number, &profile->info, pair->weight);
    buffer_printf(out, "%6.2f%%  %*s", 100 * pair->weight / profile_total_weight(profile), width,
                  buffer_text(&number));
    add_name(profile, "  ", pair->waiter, out);
    if (pair->lock)
        add_name(profile, "  ", pair->lock, out);
    buffer_printf(out, "\n%*s", width + (int)strlen("100.00%  "), "");
    add_name(profile, "    ", pair->marker, out);
    add_name(profile, " ", pair->first, out);
    for (size_t i = 0; i < CALLS_SHOWN; i++)
        if (pair->calls[i])
            add_name(profile, i && pair->calls[i - 1] ? " > " : ": ", pair->calls[i], out);
    buffer_add_char(out, '\n');
}

void wait_pairs_add_table(const struct profile *profile, size_t limit, struct buffer *out)
{
    if (!names_find(profile->names, FRAME_HELD_BY, strlen(FRAME_HELD_BY)) &&
        !names_find(profile->names, FRAME_WOKEN_BY, strlen(FRAME_WOKEN_BY)))
        return;
    AUTO(free) struct name_facts *facts = owners_facts(profile);
    AUTO(free) node_id *owners = owners_of(profile), *others = owners_callers(profile, facts);
    AUTO(names_free) struct names *keys = names_new();
    ARRAY(struct pair) pairs = { 0 };
    for (node_id id = 1; id < profile->nodes.count; id++) {
        struct pair pair;
        if (profile->nodes.items[id].weight <= 0 ||
            !find_pair(profile, facts, owners, others, id, &pair))
            continue;
        name_id key = names_intern(keys, (const char *)&pair, offsetof(struct pair, weight));
        if (!pairs.items || key > pairs.count)
            *ARRAY_PUSH(&pairs) = pair;
        pairs.items[key - 1].weight += profile->nodes.items[id].weight;
    }
    if (!pairs.count)
        return;
    qsort(pairs.items, pairs.count, sizeof(*pairs.items), compare_pairs);
    AUTO(buffer_release) struct buffer widest = { 0 };
    int width = (int)strlen("waited");
    for (size_t i = 0; i < MIN(pairs.count, limit); i++) {
        widest.size = 0;
        spell_weight(&widest, &profile->info, pairs.items[i].weight);
        width = MAX(width, (int)widest.size);
    }
    buffer_printf(out, "  share  %*s  function, and what kept it waiting\n", width, "waited");
    for (size_t i = 0; i < MIN(pairs.count, limit); i++)
        add_row(profile, &pairs.items[i], width, out);
    free(pairs.items);
}
