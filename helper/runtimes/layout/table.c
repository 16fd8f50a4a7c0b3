#include "runtimes/layout/table.h"

#include "arch/registers.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

void layout_table_add_heading(const struct layout_spec *spec, struct buffer *out)
{
    buffer_add_text(out, "version\tarchitecture");
    for (size_t i = 0; i < spec->field_count; i++)
        buffer_printf(out, "\t%s", spec->fields[i].label);
    buffer_add_char(out, '\n');
}

void layout_table_add_row(const struct layout_spec *spec, const char *version,
                          const char *architecture, const struct field_values *values,
                          struct buffer *out)
{
    buffer_printf(out, "%s\t%s", version, architecture);
    for (size_t i = 0; i < spec->field_count; i++) {
        if (layout_has(values[i].value))
            buffer_printf(out, "\t%" PRId64, values[i].value);
        else
            buffer_add_text(out, "\t-");
        if (layout_has(values[i].published_at))
            buffer_printf(out, "@%" PRId64, values[i].published_at);
    }
    buffer_add_char(out, '\n');
}

static bool is_current(const struct layout_spec *spec)
{
    AUTO(buffer_release) struct buffer heading = { 0 };
    layout_table_add_heading(spec, &heading);
    return spec->table && text_starts_with(spec->table, buffer_text(&heading));
}

bool layout_table_next(const struct layout_spec *spec, struct layout_row *row)
{
    if (!row->cells && !is_current(spec))
        return false;
    char architecture[16];
    int length;
    const char *end = strchr(row->cells ? row->cells : spec->table, '\n');
    if (!end || sscanf(end, "%31s %15s%n", row->version, architecture, &length) != 2)
        return false;
    row->foreign = !text_equal(architecture, BY_ARCHITECTURE("x86_64", "arm64"));
    row->cells = end + length;
    return true;
}

static layout_value read_number(const char **at)
{
    char *end;
    layout_value number = strtoll(*at + 1, &end, 10);
    bool absent = end == *at + 1;
    *at = end + absent;
    return absent ? LAYOUT_ABSENT : number;
}

void layout_row_read(const struct layout_spec *spec, const struct layout_row *row,
                     struct field_values *out)
{
    const char *at = row->cells;
    for (size_t i = 0; i < spec->field_count; i++) {
        out[i].value = *at == '\t' ? read_number(&at) : LAYOUT_ABSENT;
        out[i].published_at = *at == '@' ? read_number(&at) : LAYOUT_ABSENT;
    }
}
