#include "runtimes/layout/values.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <string.h>

static layout_value first_known(const char *names, name_look_up *look_up, void *context)
{
    AUTO(free) char *copy = xstrdup(names ? names : "");
    layout_value first = LAYOUT_ABSENT;
    for (char *rest = copy, *name; (name = strsep(&rest, "|")) && *name;) {
        layout_value value;
        if (*name == '=')
            value = strtoll(name + 1, NULL, 0);
        else if (!look_up(context, name, &value))
            continue;
        first = layout_has(first) ? first : value;
    }
    return first;
}

void layout_values_look_up(const struct layout_spec *spec, name_look_up *look_up, void *context,
                           struct field_values *out)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        out[i].value = first_known(spec->fields[i].names, look_up, context);
        out[i].published_at = first_known(spec->fields[i].published, look_up, context);
    }
}

const struct layout_field *layout_values_lack(const struct layout_spec *spec,
                                              const struct field_values *values)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (!spec->fields[i].optional && !layout_has(values[i].value))
            return &spec->fields[i];
    return NULL;
}
