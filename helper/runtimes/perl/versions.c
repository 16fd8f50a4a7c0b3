#include "runtimes/perl/versions.h"

#include <stddef.h>

const char perl_known_versions[] = "5.36";

static const struct perl_layout layouts[] = {
    {
        .version = 36,
        .interpreter = { .size = 3768,
                         .statement = 208,
                         .stack = 224,
                         .top_jump = 760,
                         .first_jump = 768 },
        .stack = { .contexts = 8, .previous = 16, .top_index = 32 },
        .context = { .size = 104,
                     .calling_statement = 16,
                     .return_op = 48,
                     .sub = 72,
                     .earlier_depth = 80,
                     .required_name = 64 },
        .op = { .next = 0, .function = 16, .line = 36, .file = 48 },
        .sub = { .package = 32, .first_op = 40, .glob = 56, .file = 64, .flags = 92, .depth = 96 },
        .glob = { .name = 32, .package = 40 },
        .package = { .name = 32, .name_count = 60 },
    },
};

const struct perl_layout *perl_layout_of(unsigned version)
{
    for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++)
        if (layouts[i].version == version)
            return &layouts[i];
    return NULL;
}
