/* Naming frames afterwards, from debug files. */
#pragma once

#include "model/profile.h"

static inline bool rename_is_possible(const struct frame *frame)
{
    return frame->flags & FRAME_IS_UNNAMED && frame->address;
}

/* Names each frame of the recording for which `names` is not NULL. Stacks that become equal merge,
 * and fewer samples count as unnamed. */
void rename_frames(struct profile *profile, const char *const *names);
