#include "runtimes/layout/layout.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtimes/layout/dwarf_types.h"
#include "runtimes/layout/table.h"

#include <stdio.h>

enum {
    MAX_SERIES_BYTES = 40
};

struct resolution {
    const struct layout_query *query;
    void *layout;
    struct field_values *values;
    struct error *objection; /* to the first candidate */
    bool settled;            /* one fits, or it is too soon to tell */
};

/* "3.14.1-free-threaded" gives "3.14-free-threaded". */
static void series_of(const char *version, char out[MAX_SERIES_BYTES])
{
    size_t length = strcspn(version, ".-");
    if (version[length] == '.')
        length += 1 + strcspn(version + length + 1, ".-");
    snprintf(out, MAX_SERIES_BYTES, "%.*s%s", (int)length, version, strchrnul(version, '-'));
}

static void try_values(struct resolution *resolution)
{
    const struct layout_query *query = resolution->query;
    if (layout_values_lack(query->spec, resolution->values))
        return;
    for (size_t i = 0; i < query->spec->field_count; i++) {
        struct field_values field = resolution->values[i];
        struct cursor published = query->published;
        if (layout_has(field.value) && layout_has(field.published_at) && published.size) {
            cursor_seek(&published, field.published_at);
            field.value = cursor_u32(&published);
        }
        memcpy((char *)resolution->layout + query->spec->fields[i].member, &field.value,
               sizeof(field.value));
    }
    AUTO(error_free) struct error *err = query->check(query->context, resolution->layout);
    resolution->settled = !err || err->kind == ERROR_BUSY;
    if (resolution->settled || !resolution->objection) {
        error_free(resolution->objection);
        resolution->objection = take(&err);
    }
}

static void try_rows(struct resolution *resolution, bool foreign)
{
    const struct layout_query *query = resolution->query;
    char wanted[MAX_SERIES_BYTES], series[MAX_SERIES_BYTES];
    series_of(query->version, wanted);
    ARRAY(struct layout_row) rows = { 0 };
    size_t older = 0;
    for (struct layout_row row = { 0 }; layout_table_next(query->spec, &row);) {
        series_of(row.version, series);
        if (text_equal(series, wanted) && row.foreign == foreign) {
            *ARRAY_PUSH(&rows) = row;
            older += strverscmp(row.version, query->version) <= 0;
        }
    }
    /* The table is sorted. First come that version and the older ones, and then the newer. */
    for (size_t i = 0; i < rows.count && !resolution->settled; i++) {
        layout_row_read(query->spec, &rows.items[i < older ? older - 1 - i : i],
                        resolution->values);
        try_values(resolution);
    }
    free(rows.items);
}

/* A server's many processes share a file, and one that fails is asked again. */
static void try_dwarf(struct resolution *resolution)
{
    static struct {
        const struct layout_spec *spec;
        char *build_id;
        struct field_values *values;
    } latest;
    const struct layout_query *query = resolution->query;
    const char *build_id = image_build_id(query->image);
    if (latest.spec != query->spec || !*build_id || !text_equal(latest.build_id, build_id)) {
        Dwarf *dwarf = image_types(query->image);
        if (!dwarf)
            return;
        free(latest.build_id);
        latest.spec = query->spec;
        latest.build_id = xstrdup(build_id);
        latest.values =
            xreallocarray(latest.values, query->spec->field_count, sizeof(*latest.values));
        layout_values_from_dwarf(query->spec, dwarf, latest.values);
    }
    memcpy(resolution->values, latest.values, query->spec->field_count * sizeof(*latest.values));
    try_values(resolution);
}

static struct error *unknown_version(const struct layout_spec *spec)
{
    char first[MAX_SERIES_BYTES] = "", last[MAX_SERIES_BYTES] = "";
    for (struct layout_row row = { 0 }; layout_table_next(spec, &row);)
        series_of(row.version, *first ? last : first);
    const char *remedy = "install its debug package, or a newer pmdaflamegraph";
    if (!*last)
        return error_new(ERROR_UNSUPPORTED, "this build is not known; %s", remedy);
    return error_new(ERROR_UNSUPPORTED, "only the usual builds of %.*s to %.*s are known; %s",
                     (int)strcspn(first, "-"), first, (int)strcspn(last, "-"), last, remedy);
}

struct error *layout_resolve(const struct layout_query *query, void *layout)
{
    AUTO(free) struct field_values *values = xcalloc(query->spec->field_count, sizeof(*values));
    struct resolution resolution = { .query = query, .layout = layout, .values = values };
    if (query->look_up) {
        layout_values_look_up(query->spec, query->look_up, query->context, values);
        try_values(&resolution);
    }
    try_rows(&resolution, false);
    try_rows(&resolution, true);
    if (!resolution.settled && query->image)
        try_dwarf(&resolution);
    if (resolution.settled)
        return resolution.objection;
    AUTO(error_free) struct error *objection = resolution.objection;
    if (!objection)
        return unknown_version(query->spec);
    return error_new(ERROR_UNSUPPORTED,
                     "this version is known, but %s; install this build's debug package",
                     objection->message);
}
