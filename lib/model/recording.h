/* All that is known of a profile's samples: stacks of whole frames, labels and values. A profile's
 * tree of names is one view of it. */
#pragma once

#include "model/frame_table.h"
#include "model/labels.h"
#include "model/nodes.h"

/* What is worth keeping besides the frames that are shown by default. All zeros is nothing. */
struct detail {
    bool frames;     /* their lines, and those that are covered */
    unsigned labels; /* by label_bit() */
    bool everything; /* the rest too, for as long as there is room */
};

#define DETAIL_EVERYTHING ((struct detail){ .everything = true })

static inline bool detail_has_frames(struct detail detail)
{
    return detail.frames || detail.everything;
}

/* The samples that have one stack and one set of labels. */
struct recorded_sample {
    node_id leaf;
    name_id labels;
    double count; /* 0 if unknown */
    double weight;
    double second; /* of a kind that has a second value */
};

struct recording {
    struct frame_table frames;
    struct nodes nodes; /* whose names are frames, and which have no weights */
    struct names *label_sets;
    ARRAY(struct recorded_sample) samples;
    struct map sample_of_key; /* its index + 1 */
    bool is_ordered;          /* only neighbours are merged, for a flame chart */

    /* Past half of `max_bytes`, `detail.everything` ends. Past all of it, a new stack is followed
     * as far as it is known, and ends in FRAME_OVERFLOW there. */
    size_t max_bytes;
    struct detail detail;
    bool lacks_detail; /* for that reason */
    double overflowed; /* samples */
};

/* It keeps everything, without limit. */
struct recording *recording_new(void);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording_free, struct recording *)

size_t recording_bytes(const struct recording *recording);

/* Holds it against `max_bytes`. Call it before each batch of stacks. */
void recording_check_size(struct recording *recording);

/* These two keep only the detail that is wanted, so the first may return NODE_LEFT_OUT. */
frame_id recording_frame(struct recording *recording, const struct frame *frame);
name_id recording_labels(struct recording *recording, struct cursor set);

void recording_add(struct recording *recording, struct recorded_sample sample);

static inline const struct frame *recording_frame_at(const struct recording *recording, node_id id)
{
    return frame_table_get(&recording->frames, recording->nodes.items[id].name);
}

static inline struct cursor recording_label_set(const struct recording *recording, name_id id)
{
    return cursor_over(names_text(recording->label_sets, id),
                       names_length(recording->label_sets, id));
}

/* The stack of only that frame, such as FRAME_UNKNOWN, for a sample that has no other. */
node_id recording_stack_of_word(struct recording *recording, const char *word);

/* By node: whether it is in the stack of some sample. The caller frees it. */
bool *recording_used_nodes(const struct recording *recording);

/* Adds a tree whose names index `frames`, as nodes_copy() does. `copy.rename` is not used. */
node_id *recording_add_stacks(struct recording *recording, struct node_copy copy,
                              const struct frame *frames, size_t frame_count);

/* Adds all of `from`, below a frame unless `root` is NULL. */
void recording_add_all(struct recording *into, const struct recording *from,
                       const struct frame *root);

struct reshaping {
    /* The frame that a node of `old` becomes, as for nodes_copy(). NULL keeps it. */
    frame_id (*rename)(void *context, const struct node *old, node_id id, node_id parent);
    /* May change a sample, which has its new leaf, or drop it by returning false. `old_leaf` is the
     * one that it had. NULL keeps it. */
    bool (*keeps)(void *context, node_id old_leaf, struct recorded_sample *sample);
    void *context;
};

/* Builds the tree and the samples anew, in place. */
void recording_reshape(struct recording *recording, struct reshaping reshaping);

/* Puts `new_frames[id]` in place of each frame for which that is not 0. */
void recording_replace_frames(struct recording *recording, const frame_id *new_frames);
