#include "query/tally.h"

#include "query/stack_finder.h"

#include "base/text.h"

/* What follows from a set of labels. */
struct series {
    struct overlap_job *job; /* NULL if the query does not admit it */
    uint32_t pid;
    node_id group;
    bool is_noted; /* in its job */

    /* Points come in order of time, so most are of the same step as the one before. */
    uint64_t step_from_ns;
    node_id step;
};

struct tally {
    const struct query *query;
    struct query_result *result;
    struct overlaps overlaps;
    struct names *sets;
    ARRAY(struct series) series; /* by set, less 1 */
    ARRAY(uint64_t) held;        /* weights, by node */
    ARRAY(node_id) holders;
};

struct tally *tally_new(const struct query *query, struct query_result *result)
{
    struct tally *tally = xmalloc(sizeof(*tally));
    *tally = (struct tally){ query, result, .sets = names_new() };
    return tally;
}

void tally_free(struct tally *tally)
{
    overlaps_release(&tally->overlaps);
    names_free(tally->sets);
    free(tally->series.items);
    free(tally->held.items);
    free(tally->holders.items);
    free(tally);
}

struct overlaps *tally_overlaps(struct tally *tally)
{
    return &tally->overlaps;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct label *)left)->key, ((const struct label *)right)->key);
}

static bool keeps(const struct query *query, const char *key)
{
    for (size_t i = 0; i < query->kept_count; i++)
        if (text_equal(key, query->kept_labels[i]))
            return true;
    return query->keeps_all_labels;
}

static node_id group_of(const struct tally *tally, struct cursor set)
{
    ARRAY(struct label) kept = { 0 };
    for (struct label label; labels_next(&set, &label);)
        if (keeps(tally->query, label.key))
            *ARRAY_PUSH(&kept) = label;
    if (kept.count)
        qsort(kept.items, kept.count, sizeof(struct label), by_key);
    AUTO(buffer_release) struct buffer group = { 0 };
    ARRAY_EACH (label, &kept)
        labels_add(&group, *label);
    free(kept.items);
    return nodes_child(&tally->result->nodes, PROFILE_ROOT,
                       names_intern(tally->result->names, buffer_text(&group), group.size));
}

static struct error *find_series(struct tally *tally, struct cursor set, name_id *id)
{
    *id = names_intern(tally->sets, (const char *)set.data, set.size);
    if (*id <= tally->series.count)
        return NULL;
    struct series *series = ARRAY_PUSH(&tally->series);
    *series = (struct series){ .pid = strtoul(labels_find(set, LABEL_PID) ?: "0", NULL, 10) };
    bool admits;
    TRY(query_admits(tally->query, set, false, &admits));
    if (admits)
        series->job = overlaps_job(&tally->overlaps, labels_find(set, LABEL_JOB));
    if (admits && tally->query->shape != QUERY_STACKS)
        series->group = group_of(tally, set);
    return NULL;
}

static bool counts(struct series *series, uint64_t second)
{
    if (!series->job)
        return false;
    if (!series->is_noted)
        overlap_job_add_process(series->job, series->pid);
    series->is_noted = true;
    return !series->job->preferred.count || !overlap_job_yields(series->job, series->pid, second);
}

static void hold(struct tally *tally, node_id node, uint64_t weight)
{
    /* calloc() leaves the pages alone that only other hosts' nodes fall in. */
    if (node >= tally->held.count) {
        size_t count = 2 * tally->result->nodes.count;
        uint64_t *held = xcalloc(count, sizeof(*held));
        ARRAY_EACH (holder, &tally->holders)
            held[*holder] = tally->held.items[*holder];
        free(tally->held.items);
        tally->held.items = held;
        tally->held.count = count;
    }
    if (weight && !tally->held.items[node])
        *ARRAY_PUSH(&tally->holders) = node;
    tally->held.items[node] += weight;
}

static node_id step_of(const struct tally *tally, struct series *series, uint64_t time_ns)
{
    const struct query *query = tally->query;
    if (!series->step || time_ns - series->step_from_ns >= query->step_ns) {
        uint64_t number = (time_ns - query->window.start_ns) / query->step_ns;
        series->step_from_ns = query->window.start_ns + number * query->step_ns;
        series->step = nodes_child(&tally->result->nodes, series->group, number);
    }
    return series->step;
}

struct error *tally_add_rollup(struct tally *tally, const struct rollup *rollup,
                               struct window window)
{
    if (!rollup->texts)
        return NULL;
    ARRAY_EACH (span, &rollup->spans)
        overlaps_add_span(&tally->overlaps, names_text(rollup->texts, span->job), *span);
    AUTO(free) name_id *ids = xcalloc(names_count(rollup->texts), sizeof(*ids));
    bool has_steps = tally->query->shape == QUERY_SERIES;
    ARRAY_EACH (point, &rollup->points) {
        if (!rollup_point_is_in(point, window))
            continue;
        if (!ids[point->set])
            TRY(find_series(tally,
                            cursor_over(names_text(rollup->texts, point->set),
                                        names_length(rollup->texts, point->set)),
                            &ids[point->set]));
        struct series *series = &tally->series.items[ids[point->set] - 1];
        if (counts(series, point->second))
            hold(tally,
                 has_steps ? step_of(tally, series, point->second * NS_PER_SECOND) : series->group,
                 point->weight);
    }
    if (tally->result->nodes.count >= QUERY_MAX_NODES)
        return error_new(ERROR_LIMIT,
                         "the answer would have over %d points: group by fewer labels, "
                         "or take a longer step",
                         QUERY_MAX_NODES);
    return NULL;
}

struct error *tally_add_stacks(struct tally *tally, const struct series_job *job, unsigned value,
                               const struct block *block)
{
    AUTO(stack_finder_release)
    struct stack_finder finder = stack_finder_new(block, tally->result, tally->query->shown_frames);
    AUTO(buffer_release) struct buffer set = { 0 };
    AUTO(free) struct {
        const struct block_entry *entry;
        name_id series;
    } *of_thread = xcalloc(block->threads.count + 1, sizeof(*of_thread));
    ARRAY_EACH (entry, &block->entries) {
        __auto_type thread = &of_thread[entry->thread];
        if (!block_same_labels(block, entry, thread->entry)) {
            series_labels_of(&job->sets[value], block, entry, &set);
            TRY(find_series(tally, labels_in(&set), &thread->series));
            thread->entry = entry;
        }
        uint64_t weight = series_value(entry, value);
        if (counts(&tally->series.items[thread->series - 1], entry->time_ns / NS_PER_SECOND))
            hold(tally, stack_finder_node(&finder, entry, weight), weight);
    }
    return NULL;
}

static void let_go(struct tally *tally, bool commits)
{
    ARRAY_EACH (node, &tally->holders) {
        tally->result->nodes.items[*node].weight += commits ? tally->held.items[*node] : 0;
        tally->held.items[*node] = 0;
    }
    tally->holders.count = 0;
}

bool tally_start_over(struct tally *tally)
{
    /* A label is worth listing even if its samples yield to another job's. */
    if (tally->query->shape == QUERY_LABELS || !overlaps_find(&tally->overlaps))
        return false;
    let_go(tally, false);
    return true;
}

void tally_commit(struct tally *tally)
{
    let_go(tally, true);
}
