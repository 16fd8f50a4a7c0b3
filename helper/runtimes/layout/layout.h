/* Where one build of a runtime keeps things. A runtime lists the fields that it needs by name, and
 * layout_resolve() fills them in from the first source whose numbers fit the live process:
 *
 *   1. the runtime's own metadata
 *   2. its table, which `make layout` generates: that version, then the others of its series
 *   3. the DWARF of the target's file, or of its debug file */
#pragma once

#include "base/error.h"
#include "symbols/image.h"

#include <stddef.h>

/* An offset or a size in bytes, or a constant. A layout is a struct of these. */
typedef int64_t layout_value;

enum {
    LAYOUT_ABSENT = -1
};

static inline bool layout_has(layout_value optional)
{
    return optional != LAYOUT_ABSENT;
}

/* `names` has alternatives with '|' between them, and the first that a build has counts:
 *
 *   Type.a.b           an offset; Type is a typedef, or the tag of a struct or union
 *   bit Type.a.b       the same in bits, for a bit field
 *   sizeof Type        a size; also sizeof Type.a.b
 *   NAME               an enumerator, or a macro of the headers
 *   =0x40              that number, for a macro that DWARF lacks */
struct layout_field {
    const char *label; /* its column in the table */
    size_t member;
    const char *names;
    bool optional; /* else a build that lacks it is unknown */
    /* Optional: names the 64-bit word of layout_query.published that overrides it. */
    const char *published;
};

/* For a file that has defined LAYOUT as its struct. Further arguments set further members. */
#define LAYOUT_FIELD(field, ...)                                                                   \
    {                                                                                              \
        .label = #field, .member = offsetof(LAYOUT, field), .names = __VA_ARGS__                   \
    }
#define LAYOUT_OPTIONAL(field, ...) LAYOUT_FIELD(field, __VA_ARGS__, .optional = true)

/* `make layout RUNTIME=ruby` finds it by its name, ruby_layout_spec. */
struct layout_spec {
    const struct layout_field *fields;
    size_t field_count;
    const char *table; /* the text of its layouts.tsv, from "layouts/FOLDER.inc"; or NULL */
};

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
