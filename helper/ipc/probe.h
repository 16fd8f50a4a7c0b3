/* CALL_PROBE's `detail`: an offset in a file, above a byte of these flags. */
#pragma once

enum probe_flag {
    PROBE_ENTRY = 1 << 0,     /* a function's first instruction; else one that leaves it */
    PROBE_EMULATED = 1 << 1,  /* an entry that the kernel need not single-step, which costs less */
    PROBE_JUMPED_TO = 1 << 2, /* an entry that a call under way can come back to */
    PROBE_CUT_SHORT = 1 << 3, /* a jump to code whose return cannot be seen */
};

enum {
    PROBE_FLAG_BITS = 8,
    MAX_PROBES = 512,
};
