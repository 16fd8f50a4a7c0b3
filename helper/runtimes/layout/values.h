/* What one source says of each of a spec's fields. */
#pragma once

#include "runtimes/layout/spec.h"

struct field_values {
    layout_value value;
    layout_value published_at;
};

typedef bool name_look_up(void *context, const char *name, layout_value *value);

/* Fills one element for each field. Every name is asked for, also after a field has its value. */
void layout_values_look_up(const struct layout_spec *spec, name_look_up *look_up, void *context,
                           struct field_values *out);

/* The first field that is needed and absent, or NULL. */
const struct layout_field *layout_values_lack(const struct layout_spec *spec,
                                              const struct field_values *values);
