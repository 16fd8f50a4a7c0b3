/* A runtime's layouts.tsv: a heading, and then a row for each build.
 *
 * A row is the version, the architecture and a cell for each field. A cell is a number, or '-' for
 * none, and then after '@' the place where the runtime publishes it, if it does. */
#pragma once

#include "base/buffer.h"
#include "runtimes/layout/values.h"

struct layout_row {
    char version[32];
    bool foreign;      /* it is for the other architecture */
    const char *cells; /* in the table */
};

/* Each adds a line. */
void layout_table_add_heading(const struct layout_spec *spec, struct buffer *out);
void layout_table_add_row(const struct layout_spec *spec, const char *version,
                          const char *architecture, const struct field_values *values,
                          struct buffer *out);

/* Moves a row that starts out zeroed to the next. A table that was generated
 * for other fields has none. */
bool layout_table_next(const struct layout_spec *spec, struct layout_row *row);

void layout_row_read(const struct layout_spec *spec, const struct layout_row *row,
                     struct field_values *out);
