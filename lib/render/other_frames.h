/* A profile as --frames script and --frames native would show it, for the viewer to switch to. */
#pragma once

#include "model/profile.h"

struct other_tree {
    struct profile *profile; /* NULL where that would be the same graph, or there is no room */
    struct profile *busy;    /* the same with --no-idle; NULL unless it has waits */
};

struct other_frames {
    struct other_tree script, native;
    bool is_too_large; /* for an SVG to hold three times */
};

struct other_frames other_frames_of(const struct profile *profile);
void other_frames_release(struct other_frames *other);
DEFINE_AUTO_VALUE(other_frames_release, struct other_frames)
