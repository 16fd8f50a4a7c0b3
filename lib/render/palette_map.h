/* The palette.map of --cp, as flamegraph.pl keeps it: a line `frame->rgb(r,g,b)` for each frame. */
#pragma once

#include "base/names.h"
#include "render/palette.h"

/* `colors` and `used` are indexed by name. Frames that the file knows take their colours from it,
 * and the other used ones are added to it. The file need not exist. */
struct error *palette_map_merge(const char *path, const struct names *names, const bool *used,
                                color *colors);
