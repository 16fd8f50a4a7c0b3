/* A flame graph as one self-contained SVG in pure ASCII. */
#pragma once

#include "base/error.h"
#include "model/profile.h"
#include "render/options.h"

/* Writes nothing if it fails. A failed write is left to the stream's error flag. */
struct error *svg_write(const struct profile *profile, const struct render_options *options,
                        FILE *file);
