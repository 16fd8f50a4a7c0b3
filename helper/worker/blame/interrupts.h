/* Wake-ups by interrupts. The thread that happened to be running has nothing to do with them. */
#pragma once

#include "worker/naming.h"

/* If an interrupt caused the sample's wake-up, appends FRAME_TIMER or FRAME_INTERRUPT and returns
 * true. The handler's own frames follow if `shows_kernel`, and never those that it interrupted. */
bool interrupt_frames(struct naming *naming, const struct sample *sample, bool shows_kernel,
                      frame_list *out);
