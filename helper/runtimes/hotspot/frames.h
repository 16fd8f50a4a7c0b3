/* Walking through the frames of a VM's generated code. */
#pragma once

#include "runtimes/hotspot/places.h"

/* Adds the frames in copies of a continuation's chunks. False if one does not check out. */
bool frames_add_chunks(struct places *places, struct cursor chunks, struct walk *walk);

/* Adds the walk's current frame, whose pc is in the code cache, and moves to its caller. A step is
 * taken only if it leads to an address that a call can return to. For `capture`
 * see continuation.h. */
enum step frames_step(struct places *places, struct cursor capture, struct walk *walk);
