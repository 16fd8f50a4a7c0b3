/* The fields that a runtime needs, by name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
