/* A profile of kind=dump as text: equal stacks together, the likeliest trouble first. */
#pragma once

#include "model/profile.h"

static inline bool dump_report_suits(const struct profile *profile)
{
    return profile->info.kind && profile->info.kind->is_dump && profile->recording;
}

/* It is safe for a terminal. */
void dump_report_write(const struct profile *profile, FILE *file);
