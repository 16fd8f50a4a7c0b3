/* For programs that hold a version table against a runtime's own headers. */
#pragma once

#define SAME(ours, theirs)                                                                         \
    (void)((long)(ours) == (long)(theirs) ||                                                       \
           __builtin_printf("%s is %ld, not %ld\n", #ours, (long)(ours), (long)(theirs)))

#define AT(ours, type, field) SAME(ours, __builtin_offsetof(type, field))
