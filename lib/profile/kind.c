#include "profile/kind.h"

#include "base/memory.h"
#include "base/text.h"

const struct profile_kind profile_kinds[] = {
    { "cpu", "CPU Flame Graph", "mixed", "samples", UNIT_NANOSECONDS },
};
const size_t profile_kind_count = COUNT_OF(profile_kinds);

const struct profile_kind *profile_kind_find(const char *name)
{
    for (size_t i = 0; i < profile_kind_count; i++)
        if (text_equal(profile_kinds[i].name, name))
            return &profile_kinds[i];
    return NULL;
}
