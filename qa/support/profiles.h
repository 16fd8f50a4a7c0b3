/* What must be true of any profile and any SVG, for property tests and fuzz targets. Each returns
 * NULL, or says what is wrong. */
#pragma once

#include "base/buffer.h"
#include "export/output.h"
#include "model/profile.h"

/* Equal, but for the rounding of sums. */
bool weights_agree(double a, double b);

const char *profile_flaw(const struct profile *profile);

/* By expat, with namespaces. */
const char *xml_flaw(const struct buffer *text);

/* Appends what the format writes. */
struct error *profile_written(const struct output_format *format, const struct profile *profile,
                              const struct render_options *options, struct buffer *out);

/* Writes it in every format, and parses the SVG and the JSON. */
const char *outputs_flaw(const struct profile *profile);
