/* Invents the samples of a busy host: eight programs of 1,500 functions each, whose stacks are 12
 * to 35 frames deep and favour some calls as real ones do. The same every time. */
#pragma once

#include "base/clock.h"
#include "support/text_blocks.h"

#include <stdio.h>

enum {
    SYNTHETIC_PROGRAMS = 8,
    SYNTHETIC_FUNCTIONS = 1500,
};

static inline uint32_t synthetic_mix(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15ULL;
    return (number ^ number >> 29) * 0xbf58476d1ce4e5b9ULL >> 32;
}

static inline const char *synthetic_name(unsigned function)
{
    static const char *const words[] = { "parse", "request", "table", "buffer", "read",  "write",
                                         "lock",  "index",   "scan",  "hash",   "queue", "flush",
                                         "node",  "encode",  "pool",  "session" };
    static char names[SYNTHETIC_PROGRAMS * SYNTHETIC_FUNCTIONS][40];
    uint32_t bits = synthetic_mix(function);
    if (!*names[function])
        snprintf(names[function], sizeof(names[function]), ";%s_%s_%s_%x", words[bits & 15],
                 words[bits >> 4 & 15], words[bits >> 8 & 15], bits >> 24);
    return names[function];
}

/* Another start gives other samples of the same programs. */
static uint64_t synthetic_draws;

/* One sample of that CPU at that time. Its strings last until the next. */
static inline struct text_stack synthetic_sample(unsigned cpu, uint64_t time_ns, uint64_t weight)
{
    static struct buffer stack;
    static char program_name[] = "server0";
    unsigned program = (cpu + time_ns / NS_PER_SECOND / 7) % SYNTHETIC_PROGRAMS, function = 0;
    program_name[6] = '0' + program;
    stack.size = 0;
    buffer_add_text(&stack, program_name);
    for (unsigned depth = 0; depth < 12 || (depth < 35 && function % 8); depth++) {
        buffer_add_text(&stack, synthetic_name(program * SYNTHETIC_FUNCTIONS + function));
        unsigned callee = 0;
        while (depth > 4 && callee < 5 && synthetic_mix(synthetic_draws++) % 7 == 0)
            callee++;
        function = synthetic_mix((uint64_t)function << 8 | callee) % SYNTHETIC_FUNCTIONS;
    }
    return text_stack_at(time_ns,
                         (struct block_thread){ 1000 + program,
                                                2000 + cpu * SYNTHETIC_PROGRAMS + program,
                                                program_name, "/system.slice/servers.service" },
                         buffer_text(&stack), 1, weight);
}
