/* Colours. A palette sorts frames into families by their names, and a family is a range of shades.
 */
#pragma once

#include "base/error.h"
#include "base/names.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t color; /* 0xRRGGBB */

/* `share` runs from 0 to 1. */
color color_between(color from, color to, double share);

/* `#rgb`, `#rrggbb` or `rgb(r,g,b)`. */
bool color_parse(const char *text, color *out);

#define PALETTE_NO_MEANING "shades only tell frames apart"

struct family {
    color from, to;
    const char *meaning; /* for the legend */
};

struct background {
    color top, bottom;
};

struct palette {
    const char *name;
    const char *background; /* drawn only if the palette was asked for; NULL for none */
    /* Returns an index into `families`. NULL if there is only one. */
    unsigned (*classify)(const char *frame, char mark);
    struct family families[7];
};

/* Without `classify`, a second family is for frames whose time is mostly spent off the CPUs. */
static inline bool palette_goes_by_waiting(const struct palette *palette)
{
    return !palette->classify && palette->families[1].meaning;
}

/* Ends with a NULL name. The first is the default. */
extern const struct palette palettes[];

/* Both fail with an ERROR_USAGE that lists the choices. */
struct error *palette_find(const char *name, const struct palette **out);

/* Whether nine in ten of the language frames among these are a JVM's. */
bool palette_suits_java(const struct names *names);
struct error *palette_background(const char *name, struct background *out);

enum shading {
    SHADING_BY_NAME,
    SHADING_BY_START, /* names that begin alike look alike */
};

/* NULL for `-` and `--`, which separate stacks. */
const struct family *palette_family(const struct palette *palette, const char *frame,
                                    size_t length);

/* The same for the same arguments, on every machine. */
color palette_shade(const struct family *family, const char *frame, size_t length,
                    enum shading shading, uint64_t seed);
