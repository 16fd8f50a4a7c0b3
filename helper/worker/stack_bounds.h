/* What a walk teaches the holders about how much of a thread's stack to read. */
#pragma once

#include "ipc/hold_slots.h"
#include "process/walk.h"

/* Returns whether this is the first stack to need more than the kernel copies. */
bool stack_bounds_learn(struct hold_slots *hold_slots, const struct walk *walk);
