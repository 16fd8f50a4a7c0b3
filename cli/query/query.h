/* A question of Grafana's about many hosts, and its result. */
#pragma once

#include "history/window.h"
#include "query/selector.h"

#include "base/map.h"
#include "base/names.h"
#include "model/nodes.h"

enum {
    QUERY_MAX_NODES = 16 << 20
};

/* Ends a stack whose other frames were too rare to keep. No real frame has a semicolon. */
#define QUERY_RARE_FRAMES ";"

struct query {
    enum query_shape {
        QUERY_LABELS, /* the root's children are named by sets of labels */
        QUERY_SERIES, /* likewise, and their children's names are the numbers of steps */
        QUERY_STACKS,
    } shape;
    ARRAY(struct selector) selectors; /* a sample must meet one, if there are any */
    const char *type;                 /* of profile; NULL for all, but not for stacks */
    /* Of whole seconds. WINDOW_OPEN stands for the last hour that is known of each host. */
    struct window window;
    uint64_t step_ns;
    const char *const *kept_labels; /* in the result's sets */
    size_t kept_count;
    bool keeps_all_labels;
    size_t shown_frames; /* at most, of QUERY_STACKS; with 0, rare frames are kept too */
};

void query_release(struct query *query);
DEFINE_AUTO_VALUE(query_release, struct query)

struct error *query_add_selector(struct query *query, const char *text);

/* As selector_admits(). */
struct error *query_admits(const struct query *query, struct cursor set, bool is_partial,
                           bool *admits);

struct query_result {
    struct names *names;
    struct nodes nodes; /* some may have no weight, at or below them */
    /* For stack_finder.h. */
    struct map node_of_hash;
    double placed_weight, rare_weight;
    /* What the total leaves out. */
    uint64_t lost_samples;
    struct names *problems; /* a sentence for each host or archive that could not be read */
};

struct query_result query_result_new(void);
void query_result_release(struct query_result *result);
DEFINE_AUTO_VALUE(query_result_release, struct query_result)

/* Past QUERY_MAX_NODES, stacks that are new end in FRAME_OVERFLOW. Call it before each batch. */
void query_result_check_size(struct query_result *result);

/* To pass a result from one process to another. */
void query_result_pack(const struct query_result *result, struct buffer *out);
void query_result_add_packed(struct query_result *result, enum query_shape shape,
                             struct cursor *bytes);
