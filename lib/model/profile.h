/* The one model between every source (a live job, an archive, a text file) and every sink (SVG,
 * folded text, pprof): a tree of interned frames, with what is known about how it was measured. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/names.h"
#include "model/kind.h"
#include "model/quality.h"

/* An index into `nodes`. A node always comes after its parent. */
typedef uint32_t node_id;

enum {
    PROFILE_ROOT = 0
};

struct node {
    node_id parent;
    name_id name;
    /* Of the stacks that end here. Fractional only from text; whole sums are exact up to 2^53. */
    double weight;
};

/* One stack of an input whose order matters. */
struct step {
    node_id leaf;
    double weight;
};

/* Where an unnamed frame lies, so that it can be named later from a debug file. */
struct origin {
    name_id frame;
    name_id path;
    name_id build_id; /* lower-case hex; "" if frames of two builds share this name */
    uint64_t address; /* as linked */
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
    ARRAY(struct node) nodes;
    /* For a flame chart: the same weights as in `nodes`, in the order of the input. Else empty. */
    ARRAY(struct step) steps;
    ARRAY(char *) notes; /* sentences for the reader: why it is empty, what was left out */
    ARRAY(struct origin) origins;
    struct map origin_of_frame; /* name_id to index + 1 */
    node_id *child_slots;       /* finds a node by parent and name */
    size_t child_slot_count, used_child_slots;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile_free, struct profile *)

/* Finds or makes the node for `name` under `parent`. Addresses of nodes may move. */
node_id profile_child(struct profile *profile, node_id parent, name_id name);

/* PROFILE_ROOT if there is no such node. */
node_id profile_find_child(const struct profile *profile, node_id parent, name_id name);

/* About how much memory its stacks and origins take. */
size_t profile_bytes(const struct profile *profile);

/* Adds weight to a stack given as text, root first with `;` between frames, below `parent`. */
node_id profile_add_stack(struct profile *profile, node_id parent, const char *stack, size_t length,
                          double weight);

/* Leaves only the root, and gives the caller the array of nodes as it was, to free. */
struct node *profile_take_nodes(struct profile *profile);

/* Appends the stack that ends at `leaf` in that same form. */
void profile_stack_text(const struct profile *profile, node_id leaf, struct buffer *out);

double profile_total_weight(const struct profile *profile);

/* Adds a note, unless the profile has it already. */
void profile_note(struct profile *profile, const char *note);
__attribute__((format(printf, 2, 3))) void profile_notef(struct profile *profile,
                                                         const char *format, ...);

void profile_set_origin(struct profile *profile, const char *frame, const char *path,
                        const char *build_id, uint64_t address);

/* NULL if the frame has none. */
const struct origin *profile_origin(const struct profile *profile, name_id frame);
