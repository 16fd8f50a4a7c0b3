/* /proc gives a blocked thread's stack pointer and pc, but not its frame pointer. Usually a callee
 * has saved that by the time a frame needs it. Otherwise it is looked for on the stack. */
#pragma once

#include "process/walk.h"

/* Sets the frame pointer, if the frame that the walk is at needs one and it can be found. */
void frame_search(struct walk *walk);
