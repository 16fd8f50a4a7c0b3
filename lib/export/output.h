/* The formats that a profile can be written in. */
#pragma once

#include "base/error.h"
#include "model/profile.h"
#include "render/options.h"

struct output_format {
    const char *name;
    const char *extension; /* with its dot */
    const char *media_type;
    /* Leaves a failed write to the stream's error flag: call it through output_write(). */
    struct error *(*write)(const struct profile *profile, const struct render_options *options,
                           FILE *file);
};

extern const struct output_format output_svg, output_folded, output_json, output_pprof,
    output_speedscope, output_top;

/* Ends with NULL. */
extern const struct output_format *const output_formats[];

/* Both fail with an ERROR_USAGE that lists the choices. */
struct error *output_format_named(const char *name, const struct output_format **out);
struct error *output_format_of_path(const char *path, const struct output_format **out);

/* Writes and flushes. `options` may be NULL. Opens no file unless the options name one. */
struct error *output_write(const struct output_format *format, const struct profile *profile,
                           const struct render_options *options, FILE *file);

/* Replaces the file at `path` whole or not at all. A NULL `format` is chosen by the extension. */
struct error *output_save(const struct output_format *format, const struct profile *profile,
                          const struct render_options *options, const char *path);
