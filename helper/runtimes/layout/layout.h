/* Where one build of a runtime keeps things. A runtime lists the fields that it needs by name, and
 * layout_resolve() fills them in from the first source whose numbers fit the live process:
 *
 *   1. the runtime's own metadata
 *   2. its table, which `make layout` generates: that version, then the others of its series,
 *      then those for the other architecture, where most structs are the same
 *   3. the DWARF of the target's file, or of its debug file */
#pragma once

#include "base/error.h"
#include "runtimes/layout/spec.h"
#include "symbols/image.h"

struct layout_query {
    const struct layout_spec *spec;
    /* Such as "3.4.1", or "5.36.0-threads" for a variant. A series is the first two numbers and the
     * variant. */
    const char *version;
    struct image *image; /* for DWARF; may be NULL */

    /* Optional metadata, of either sort: a look-up of each name, or a struct of offsets. */
    bool (*look_up)(void *context, const char *name, layout_value *value);
    struct cursor published;

    /* Holds a candidate against the live process. ERROR_BUSY means that it is too soon to tell. Any
     * other error says what does not fit, in words that can follow "but". */
    struct error *(*check)(void *context, const void *layout);
    void *context;
};

/* The error is ERROR_BUSY, or ERROR_UNSUPPORTED with words for the note. */
struct error *layout_resolve(const struct layout_query *query, void *layout);
