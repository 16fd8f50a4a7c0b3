#include "analysis/owners.h"

#include "base/text.h"
#include "model/spelling.h"

#include <sys/param.h>

static struct name_facts facts_of(const struct profile *profile, const struct frame *frame)
{
    const struct function *function = &frame->function;
    const char *name = function->name;
    enum code_origin origin = code_origin_of(function);
    return (struct name_facts){
        origin,
        .is_language =
            origin != CODE_NONE &&
            (function->kind == FUNCTION_KIND_SCRIPT || function->kind == FUNCTION_KIND_JIT ||
             (function->kind == FUNCTION_KIND_WAKER && function->file)),
        .is_inlined = frame->flags & FRAME_IS_INLINED,
        .is_unnamed = frame->flags & FRAME_IS_UNNAMED,
        .is_entry = code_is_entry(name),
        .is_wrapper = profile_kind_is_memory(profile->info.kind) ? code_is_means_of_allocating(name)
                                                                 : code_is_means_of_waiting(name),
        .has_file = function->file,
        .ends_a_wait =
            frame_is_waiting(name) || frame_is_transfer(name) || frame_starts_other_side(name),
        .starts_other_side = frame_starts_other_side(name),
        .is_other_side =
            frame->flags & FRAME_IS_OTHER_SIDE || function->kind == FUNCTION_KIND_WAKER,
    };
}

/* The mark of a wait's other side takes the place of the kernel's, so text tells those frames only
 * by what they follow. */
static void find_other_sides_kernel(const struct profile *profile, struct name_facts *facts)
{
    AUTO(free) bool *in_kernel = xcalloc(profile->nodes.count, sizeof(*in_kernel));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        const char *name = names_text(profile->names, node->name);
        if (!facts[node->name].is_other_side)
            continue;
        in_kernel[id] = in_kernel[node->parent] || code_enters_kernel(name);
        facts[node->name].origin = in_kernel[id] ? CODE_KERNEL : facts[node->name].origin;
    }
}

struct name_facts *owners_facts(const struct profile *profile)
{
    const struct names *names = profile->names;
    struct name_facts *facts = xcalloc(names_count(names), sizeof(*facts));
    AUTO(free) bool *is_known = xcalloc(names_count(names), sizeof(*is_known));
    AUTO(buffer_release) struct buffer text = { 0 };
    /* A recording knows modules and paths, which names do not tell. */
    const struct frame_table *frames = profile->recording ? &profile->recording->frames : NULL;
    for (frame_id id = 1; frames && id < frames->all.count; id++) {
        text.size = 0;
        spelling_add(&text, frame_table_get(frames, id));
        name_id name = names_find(names, buffer_text(&text), text.size);
        if (name && !is_known[name])
            facts[name] = facts_of(profile, frame_table_get(frames, id));
        is_known[name] = true;
    }
    for (name_id name = 1; name < names_count(names); name++) {
        if (is_known[name])
            continue;
        text.size = 0;
        buffer_add_text(&text, names_text(names, name));
        struct frame frame = spelling_parse(buffer_text(&text));
        facts[name] = facts_of(profile, &frame);
    }
    find_other_sides_kernel(profile, facts);
    return facts;
}

enum {
    LANGUAGE_RANK = 2 * CODE_OWN
};

/* Of a stack's frames, the last of the highest rank is the caller. */
static uint8_t rank_of(struct name_facts facts, bool of_wait)
{
    uint8_t rank = MIN(facts.origin, CODE_PACKAGE);
    if (!facts.is_language)
        return facts.is_wrapper ? MIN(rank, CODE_STANDARD) : rank;
    /* All work is below the entry, and a function without a file is built in. */
    bool says_little = (facts.is_entry && !of_wait) || !facts.has_file;
    return LANGUAGE_RANK + (says_little ? MIN(rank, CODE_STANDARD) : rank);
}

static node_id *find_callers(const struct profile *profile, const struct name_facts *facts,
                             bool of_wait, uint8_t *ranks)
{
    const struct node *nodes = profile->nodes.items;
    node_id *callers = xcalloc(profile->nodes.count, sizeof(*callers));
    AUTO(free) bool *in_language = xcalloc(profile->nodes.count, sizeof(*in_language));
    AUTO(free) bool *in_means = xcalloc(profile->nodes.count, sizeof(*in_means));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        node_id parent = nodes[id].parent;
        struct name_facts own = facts[nodes[id].name];
        /* Text does not say in which language an inlined function is, but its caller does. */
        in_language[id] = own.is_language |= own.is_inlined && in_language[parent];
        /* A function without a name is a wrapper if one of those calls it. */
        in_means[id] = own.is_wrapper |= own.is_unnamed && in_means[parent];
        uint8_t rank = rank_of(own, of_wait);
        uint8_t best = facts[nodes[parent].name].starts_other_side ? 0 : ranks[parent];
        callers[id] = rank >= best ? id : callers[parent];
        ranks[id] = MAX(rank, best);
    }
    return callers;
}

node_id *owners_callers(const struct profile *profile, const struct name_facts *facts)
{
    AUTO(free) uint8_t *ranks = xcalloc(profile->nodes.count, sizeof(*ranks));
    return find_callers(profile, facts, true, ranks);
}

node_id *owners_of(const struct profile *profile)
{
    AUTO(free) struct name_facts *facts = owners_facts(profile);
    AUTO(free) uint8_t *ranks = xcalloc(profile->nodes.count, sizeof(*ranks));
    node_id *owners = find_callers(profile, facts, false, ranks);
    AUTO(free) node_id *waiters = NULL;
    name_id running = names_find(profile->names, FRAME_RUNNING, strlen(FRAME_RUNNING));
    bool all_wait = profile->info.kind == profile_kind_find("csw"),
         of_memory = profile_kind_is_memory(profile->info.kind);
    AUTO(free) bool *is_past = xcalloc(profile->nodes.count, sizeof(*is_past));
    for (node_id id = 1; id < profile->nodes.count; id++) {
        node_id parent = profile->nodes.items[id].parent;
        is_past[id] = is_past[parent] || facts[profile->nodes.items[parent].name].starts_other_side;
        if (is_past[id]) {
            owners[id] = owners[parent];
        } else if (all_wait || facts[profile->nodes.items[id].name].ends_a_wait) {
            waiters = waiters ?: owners_callers(profile, facts);
            owners[id] = waiters[id];
        } else if (running && profile->nodes.items[id].name == running) {
            owners[id] = owners[profile->nodes.items[id].parent];
        } else if (ranks[id] < LANGUAGE_RANK &&
                   (!of_memory || facts[profile->nodes.items[id].name].origin == CODE_NONE)) {
            owners[id] = id;
        }
    }
    return owners;
}
