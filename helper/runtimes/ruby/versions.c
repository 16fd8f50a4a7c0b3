#include "runtimes/ruby/versions.h"

#include <string.h>

const char ruby_known_versions[] = "3.1";

static const struct ruby_layout layouts[] = {
    {
        .series = "3.1.",
        .vm = { .ractors = 8 },
        .ractor = { .link = 568, .threads = 304, .running_context = 520 },
        .thread = { .link = 0, .context = 40 },
        .context = { .stack = 0,
                     .stack_words = 8,
                     .frame = 16,
                     .native_top = 144,
                     .native_bytes = 160 },
        .frame = { .size = 64, .pc = 0, .iseq = 16, .environment = 32 },
        .iseq = { .body = 16 },
        .body = { .code_words = 4,
                  .code = 8,
                  .path = 64,
                  .label = 80,
                  .first_line = 88,
                  .lines = 120,
                  .line_count = 136,
                  .line_index = 144,
                  .line_size = 12 },
        .string = { .length = 16,
                    .pointer = 24,
                    .embedded = 16,
                    .is_outside = 0x2000,
                    .embedded_length_mask = 0x7c000,
                    .embedded_length_shift = 14 },
        .array = { .pointer = 32, .embedded = 16, .is_embedded = 0x2000 },
    },
};

const struct ruby_layout *ruby_layout_of(const char *version)
{
    for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++)
        if (strncmp(version, layouts[i].series, strlen(layouts[i].series)) == 0)
            return &layouts[i];
    return NULL;
}
