/* What to show of a recording: which samples, in which groups, and with which of their frames. */
#pragma once

#include "analysis/conditions.h"
#include "model/profile.h"

enum view_frames {
    VIEW_MIXED,
    VIEW_NATIVE,
    VIEW_SCRIPT,
};

/* All zeros shows it as it was recorded. */
struct view {
    struct conditions where;
    ARRAY(char *) group_by; /* labels, outermost first */
    enum view_frames frames;
    bool lines;
    char value[16]; /* to weigh by, for a kind that has two; or "" */
};

void view_release(struct view *view);

/* Takes "LABEL[,LABEL...]". */
struct error *view_add_groups(struct view *view, const char *labels);

/* Takes mixed, native or script. */
struct error *view_set_frames(struct view *view, const char *word);

/* Takes the name of a value that some kind has. */
struct error *view_set_value(struct view *view, const char *word);

/* What a recording must keep for it. */
struct detail view_detail(const struct view *view);

/* An ERROR_USAGE if it names a label that no sample of `recording` has, or that is not ours if
 * `recording` is NULL. */
struct error *view_check_labels(const struct view *view, const struct recording *recording);

/* Changes the profile's recording, and its tree with it. Returns the weight that `where` removed.
 */
double view_apply(const struct view *view, struct profile *profile);
