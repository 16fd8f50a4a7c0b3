#include "analysis/attribution.h"

#include "base/text.h"

#include <math.h>
#include <sys/param.h>

/* A function has a rise if it has this much of it. */
#define MOST_OF_RISE 0.8
/* It has nothing else if its other work is less than this much of the rise. */
#define LITTLE_ELSE 0.2
/* A rise may be several things at once, of which the largest has at least this much. */
#define PART_OF_RISE 0.3
#define NOTICEABLE_PART 0.002

enum {
    MOST_PARTS_OF_ONE_JOB = 8,
};

const struct named_function *attribution_function(const struct activity *activity, item_id item)
{
    return &activity->functions.items[activity->items.items[item].name];
}

void attribution_spell(struct buffer *out, const struct named_function *function)
{
    buffer_add_text(out, function->name);
    if (function->file)
        buffer_printf(out, " (%s:%u)", function->file, function->line);
}

static size_t depth_of(const struct activity *activity, node_id path)
{
    size_t depth = 0;
    for (; path != PROFILE_ROOT; path = activity->paths.items[path].parent)
        depth++;
    return depth;
}

name_id *attribution_path(const struct activity *activity, node_id path, size_t *depth)
{
    *depth = depth_of(activity, path);
    name_id *names = xcalloc(*depth + 1, sizeof(*names));
    for (size_t at = *depth; at--; path = activity->paths.items[path].parent)
        names[at] = activity->paths.items[path].name;
    return names;
}

static bool path_has(const struct activity *activity, node_id path, name_id name)
{
    while (path != PROFILE_ROOT && activity->paths.items[path].name != name)
        path = activity->paths.items[path].parent;
    return path != PROFILE_ROOT;
}

static bool is_application(const struct activity *activity, item_id item)
{
    const struct named_function *function = attribution_function(activity, item);
    return function->origin >= CODE_PACKAGE && !function->is_unnamed &&
           !code_is_entry(function->name) && !strstr(function->name, FRAME_THREAD_ID) &&
           activity->items.items[item].process != item;
}

/* As <lambda>, <listcomp>, (anonymous) and "block in f" are. */
static bool is_anonymous(const struct named_function *function)
{
    const char *name = function->name;
    return function->is_language &&
           (text_ends_with(name, ">") || text_starts_with(name, "block ") ||
            strstr(name, "anonymous") || strstr(name, "__ANON__"));
}

/* The higher, the better a name for the rise. Of equals, the deepest is best. */
static unsigned merit_of(const struct activity *activity, item_id item, bool has_little_else)
{
    const struct named_function *function = attribution_function(activity, item);
    if (is_application(activity, item))
        return 16 + 16 * function->is_language + 8 * has_little_else +
               2 * (function->origin == CODE_OWN) + !is_anonymous(function);
    /* Above all native code, which is the interpreter's. */
    if (function->is_language && function->origin == CODE_STANDARD)
        return has_little_else ? 31 : 3;
    if (activity->items.items[item].process == item)
        return 2;
    return function->origin == CODE_STANDARD && has_little_else ? 3 : 0;
}

static bool has_rise(struct contrast contrast, item_id item, item_id core)
{
    return contrast_rise(contrast, item) >= MOST_OF_RISE * contrast_rise(contrast, core);
}

static bool has_little_else(struct contrast contrast, item_id item, item_id core)
{
    return contrast.high[item] <= contrast.high[core] + LITTLE_ELSE * contrast_rise(contrast, core);
}

static bool is_below(const struct activity *activity, item_id item, item_id above)
{
    const struct item *below = &activity->items.items[item], *top = &activity->items.items[above];
    return below->process == top->process && path_has(activity, below->path, top->name) &&
           (!top->caller ||
            path_has(activity, below->path, activity->items.items[top->caller].name));
}

static node_id deepest_path(const struct activity *activity, struct contrast contrast, item_id core)
{
    node_id path = activity->items.items[core].path;
    size_t deepest = depth_of(activity, path);
    for (item_id id = 1; id < activity->items.count; id++) {
        if (!has_rise(contrast, id, core) || !has_little_else(contrast, id, core) ||
            !is_below(activity, id, core))
            continue;
        size_t depth = depth_of(activity, activity->items.items[id].path);
        path = depth > deepest ? activity->items.items[id].path : path;
        deepest = MAX(deepest, depth);
    }
    return path;
}

static bool is_spread(const struct activity *activity, struct contrast contrast, item_id function)
{
    size_t parts = 0;
    for (item_id id = 1; id < activity->items.count; id++) {
        const struct item *item = &activity->items.items[id];
        if (has_rise(contrast, id, function) ||
            contrast_rise(contrast, id) <= NOTICEABLE_PART * contrast_rise(contrast, function))
            continue;
        parts += item->caller ? item->callee == function
                              : is_application(activity, id) && is_below(activity, id, function);
    }
    return parts > MOST_PARTS_OF_ONE_JOB;
}

struct attribution attribution_of(const struct activity *activity, struct contrast contrast,
                                  item_id item)
{
    item_id process = activity->items.items[item].process;
    struct attribution best = { process, deepest_path(activity, contrast, item),
                                contrast.high[item], .low = contrast.low[item] };
    size_t depth;
    AUTO(free) name_id *names = attribution_path(activity, best.path, &depth);
    unsigned best_merit = merit_of(activity, process, false);
    bool is_kernel_thread = depth > 1;
    item_id last = process;
    for (size_t at = 1; at < depth; at++) {
        item_id id = activity_find(activity, process, names[at]);
        is_kernel_thread &= activity->functions.items[names[at]].origin <= CODE_KERNEL;
        if (!id || !has_rise(contrast, id, item))
            continue;
        /* A function that others call too is no better a name than the caller that rose. */
        bool is_pure = has_little_else(contrast, id, item);
        last = is_pure && activity->functions.items[names[at]].origin ? id : last;
        unsigned merit = merit_of(activity, id, is_pure);
        bool is_shared = !is_pure && id == activity->items.items[item].callee;
        if (merit >= best_merit && !is_shared) {
            best.function = id;
            best_merit = merit;
        }
    }
    best.function = is_kernel_thread ? last : best.function;
    best.is_spread = is_spread(activity, contrast, best.function);
    return best;
}

/* Of the items of a process that have so much of its rise, the one that has least besides. */
static item_id purest(const struct activity *activity, struct contrast contrast, item_id process,
                      double part)
{
    item_id best = process;
    double least_rise = part * contrast_rise(contrast, process), best_purity = 0;
    for (item_id id = 1; id < activity->items.count; id++) {
        double rise = contrast_rise(contrast, id);
        if (activity->items.items[id].process != process || rise < least_rise)
            continue;
        /* Of those that are nearly as pure, the one that has most. */
        double purity = rise / contrast.high[id] + 0.1 * rise / contrast_rise(contrast, process);
        best = purity > best_purity ? id : best;
        best_purity = fmax(purity, best_purity);
    }
    return best;
}

struct attribution attribution_of_all(const struct activity *activity, struct contrast contrast)
{
    item_id process = 0;
    double largest = 0;
    for (item_id id = 1; id < activity->items.count; id++)
        if (activity->items.items[id].process == id && contrast_rise(contrast, id) > largest) {
            process = id;
            largest = contrast_rise(contrast, id);
        }
    if (!process)
        return (struct attribution){ 0 };
    item_id most = purest(activity, contrast, process, 0.6);
    item_id part = purest(activity, contrast, process, PART_OF_RISE);
    /* What is new says more than what is only busier. */
    bool is_only_busier = contrast.low[most] > LITTLE_ELSE * contrast_rise(contrast, most);
    bool is_new = contrast.low[part] <= LITTLE_ELSE * contrast_rise(contrast, part);
    return attribution_of(activity, contrast, is_only_busier && is_new ? part : most);
}
