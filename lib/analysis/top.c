#include "analysis/top.h"

#include "analysis/amount.h"
#include "analysis/idle.h"
#include "analysis/owners.h"
#include "analysis/wait_pairs.h"
#include "base/spill.h"
#include "base/text.h"
#include "model/spelling.h"
#include "model/tree.h"

#include <sys/param.h>

static int compare_functions(const void *left, const void *right, void *names)
{
    const struct top_function *a = left, *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(names_text(names, a->name), names_text(names, b->name));
}

/* For each name, the one that stands for its function: an inlined frame's is that of a call. */
static name_id *functions_of_names(const struct profile *profile)
{
    const struct names *names = profile->names;
    AUTO(buffer_release) struct buffer text = { 0 };
    name_id *functions = xcalloc(names_count(names), sizeof(*functions));
    for (node_id id = 1; id < profile->nodes.count; id++)
        functions[profile->nodes.items[id].name] = profile->nodes.items[id].name;
    for (name_id name = 1; name < names_count(names); name++) {
        struct spelling parts = spelling_of(names_text(names, name), names_length(names, name));
        if (parts.mark != 'i')
            continue;
        text.size = 0;
        buffer_add(&text, names_text(names, name), parts.unmarked_length);
        name_id native = functions[names_find(names, text.data, text.size)];
        buffer_add_text(&text, FRAME_SCRIPT_MARK);
        functions[name] = native ?: functions[names_find(names, text.data, text.size)] ?: name;
    }
    return functions;
}

struct top_function *top_functions(const struct profile *profile, size_t *count)
{
    AUTO(free) name_id *function_of = functions_of_names(profile);
    size_t name_count = names_count(profile->names);
    struct top_function *functions = xcalloc(name_count, sizeof(*functions));
    AUTO(tree_release) struct tree tree = tree_of(profile, TREE_AS_ADDED);
    AUTO(free) double *totals = tree_totals(profile, NULL);
    AUTO(free) node_id *owners = owners_of(profile);
    /* A name is on the current path if the path still holds it where it was last outermost. */
    AUTO(free) name_id *path = xcalloc(profile->nodes.count, sizeof(*path));
    AUTO(free) unsigned *outermost = xcalloc(name_count, sizeof(*outermost));

    unsigned depth = 0;
    for (node_id id = PROFILE_ROOT; (id = tree_next(&tree, id, &depth));) {
        name_id name = path[depth] = function_of[tree.nodes[id].name];
        functions[name].name = name;
        functions[function_of[tree.nodes[owners[id]].name]].self += tree.nodes[id].weight;
        if (!outermost[name] || outermost[name] >= depth || path[outermost[name]] != name) {
            outermost[name] = depth;
            functions[name].total += totals[id];
        }
    }

    *count = 0;
    for (size_t i = 0; i < name_count; i++)
        if (functions[i].total > 0)
            functions[(*count)++] = functions[i];
    qsort_r(functions, *count, sizeof(*functions), compare_functions, profile->names);
    return functions;
}

static const char *count_text(const struct profile *profile, double weight, struct buffer *scratch)
{
    scratch->size = 0;
    spell_weight(scratch, &profile->info, weight);
    return buffer_text(scratch);
}

static size_t keep_telling(const struct profile *profile, struct top_function *rows, size_t count)
{
    AUTO(free) struct name_facts *facts = owners_facts(profile);
    bool has_language = false;
    for (size_t i = 0; i < count; i++)
        has_language |= facts[rows[i].name].is_language;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct name_facts row = facts[rows[i].name];
        if (rows[i].self > 0 || (row.origin > CODE_STANDARD && !row.is_other_side &&
                                 !row.is_unnamed && row.is_language == has_language))
            rows[kept++] = rows[i];
    }
    return kept;
}

static void add_rows(const struct profile *profile, size_t limit, struct buffer *out)
{
    size_t count, size = out->size;
    if (limit != SIZE_MAX)
        wait_pairs_add_table(profile, (limit + 1) / 2, out);
    if (out->size > size) {
        buffer_add_char(out, '\n');
        limit /= 2;
    }
    AUTO(free) struct top_function *functions = top_functions(profile, &count);
    if (limit != SIZE_MAX)
        count = keep_telling(profile, functions, count);
    count = MIN(count, limit);
    if (!count)
        return;

    AUTO(buffer_release) struct buffer number = { 0 };
    int width = strlen("total");
    for (size_t i = 0; i < count; i++) {
        int self = strlen(count_text(profile, functions[i].self, &number));
        int total = strlen(count_text(profile, functions[i].total, &number));
        width = MAX(width, MAX(self, total));
    }
    double percent = 100 / profile_total_weight(profile);
    buffer_printf(out, "  self%%  %*s   total%%  %*s  function\n", width, "self", width, "total");
    for (const struct top_function *row = functions; row < functions + count; row++) {
        buffer_printf(out, "%6.2f%%  %*s  ", row->self * percent, width,
                      count_text(profile, row->self, &number));
        buffer_printf(out, "%6.2f%%  %*s  ", row->total * percent, width,
                      count_text(profile, row->total, &number));
        text_add_printable(out, names_text(profile->names, row->name));
        buffer_add_char(out, '\n');
    }
}

/* Of the threads' stacks, or of the tasks'. */
struct part {
    struct profile shown; /* borrows all but its nodes */
    double weight, idle_weight;
};

static struct part part_of(const struct profile *profile, const bool *idle, bool of_tasks)
{
    size_t count = profile->nodes.count;
    struct part part = { .shown = *profile };
    struct node *nodes = part.shown.nodes.items = xreallocarray(NULL, count, sizeof(*nodes));
    AUTO(free) bool *is_task = xcalloc(count, sizeof(*is_task));
    for (node_id id = 0; id < count; id++) {
        nodes[id] = profile->nodes.items[id];
        is_task[id] = is_task[nodes[id].parent] ||
                      frame_is_of_tasks(names_text(profile->names, nodes[id].name));
        nodes[id].weight *= is_task[id] == of_tasks;
        part.weight += nodes[id].weight;
        part.idle_weight += idle[id] ? nodes[id].weight : 0;
    }
    /* Where nothing else happens, that is the answer. */
    for (node_id id = 0; part.idle_weight < part.weight && id < count; id++)
        nodes[id].weight *= !idle[id];
    return part;
}

static void add_part(struct part part, const char *whose, size_t limit, struct buffer *out)
{
    AUTO(buffer_release) struct buffer number = { 0 };
    add_rows(&part.shown, limit, out);
    if (part.idle_weight == part.weight && part.weight > 0)
        buffer_printf(out, "All of these %s only wait for work.\n", whose);
    else if (part.idle_weight > 0)
        buffer_printf(out, "Left out: %s that only wait for work, with %.2f%% of the total (%s).\n",
                      whose, 100 * part.idle_weight / part.weight,
                      count_text(&part.shown, part.idle_weight, &number));
    free(part.shown.nodes.items);
}

void top_add_table(const struct profile *profile, size_t limit, struct buffer *out)
{
    if (limit == SIZE_MAX || !idle_is_marked(profile)) {
        add_rows(profile, limit, out);
        return;
    }
    AUTO(free) bool *idle = idle_nodes(profile);
    struct part threads = part_of(profile, idle, false), tasks = part_of(profile, idle, true);
    size_t rows = tasks.weight > 0 && threads.weight > 0 ? MAX(limit / 2, 1) : limit;
    add_part(threads, "threads", rows, out);
    if (tasks.weight > 0)
        buffer_printf(out, "%sTasks without a thread:\n", threads.weight > 0 ? "\n" : "");
    add_part(tasks, "tasks", rows, out);
}

void top_write(const struct profile *profile, size_t limit, FILE *file)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    top_add_table(profile, limit, &out);
    spill(&out, file);
}
