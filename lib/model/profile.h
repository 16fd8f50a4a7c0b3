/* What passes from every source (a live job, an archive, a file) to every sink (SVG, folded text,
 * pprof): a tree of frames' names with weights, and what is known about how it was measured. A
 * source that knows more than names also gives the recording that the tree shows. */
#pragma once

#include "model/kind.h"
#include "model/quality.h"
#include "model/recording.h"

/* One stack of an input whose order matters. */
struct step {
    node_id leaf;
    double weight;
};

#define MEASURE_CPU_SAMPLES "CPU samples"
#define MEASURE_THREADS "threads' stacks"

/* The strings are owned, and NULL when unknown. So are times of 0. */
struct profile_info {
    const struct profile_kind *kind; /* NULL for text of unknown meaning */
    char *job, *name, *title, *colors, *host, *target;
    char *count_name; /* what the numbers are, unless they are samples or the kind says so */
    char *measure; /* what the input counted, if it said: an event, a kind, a unit or a MEASURE_ */
    char *latency; /* how long calls took, as model/latency.h spells it */
    uint64_t start_ns, end_ns; /* wall clock */
    unsigned hz;
    /* The weight that is shown as 1 in folded text and graphs: the sampling period for `cpu`. */
    double weight_per_count;
    /* What one sample weighs, as sum(weight^2) / sum(weight) over the samples, or 0 if unknown.
     * The total weight divided by it is the number of equal samples that would be as noisy. */
    double sample_weight;
    struct quality quality;
};

struct profile {
    struct profile_info info;
    struct names *names;
    struct nodes nodes;
    /* For a flame chart: the same weights as in `nodes`, in the order of the input. Else empty. */
    ARRAY(struct step) steps;
    ARRAY(char *) notes;         /* sentences for the reader: why it is empty, what was left out */
    struct recording *recording; /* may be NULL */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile_free, struct profile *)

static inline node_id profile_child(struct profile *profile, node_id parent, name_id name)
{
    return nodes_child(&profile->nodes, parent, name);
}

static inline node_id profile_find_child(const struct profile *profile, node_id parent,
                                         name_id name)
{
    return nodes_find_child(&profile->nodes, parent, name);
}

/* About how much memory its stacks take. */
size_t profile_bytes(const struct profile *profile);

/* A recording of what the names in its tree tell. The caller frees it. */
struct recording *profile_parse(const struct profile *profile);

/* Its recording, which is made so if it has none. */
struct recording *profile_recording(struct profile *profile);

/* Makes the tree and the steps anew from the recording. Unless `places` is NULL, it is set to the
 * node of the tree for each of the recording's, and the caller frees it. */
void profile_show_recording(struct profile *profile, node_id **places);

/* Adds weight to a stack given as text, root first with `;` between frames, below `parent`. */
node_id profile_add_stack(struct profile *profile, node_id parent, const char *stack, size_t length,
                          double weight);

/* Appends the stack that ends at `leaf` in that same form. */
void profile_stack_text(const struct profile *profile, node_id leaf, struct buffer *out);

double profile_total_weight(const struct profile *profile);

/* Adds a note, unless the profile has it already. */
void profile_note(struct profile *profile, const char *note);
__attribute__((format(printf, 2, 3))) void profile_notef(struct profile *profile,
                                                         const char *format, ...);
