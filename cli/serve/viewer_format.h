/* A profile as the viewer takes it: the JSON that each SVG holds, on one line. */
#pragma once

#include "export/output.h"

extern const struct output_format output_viewer;
