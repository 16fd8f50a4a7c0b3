/* What a holder read of one thread, and the proof that the thread stood still meanwhile. */
#pragma once

#include "perf/ring.h"

/* What was read after a sample. Whether it is true of the sample is for hold_was_exact() to say,
 * once the thread's switches up to `end_ns` are known. */
struct hold {
    struct hold *next;
    uint64_t position; /* of the sample in its ring */
    uint64_t begin_ns, end_ns;
    bool realtime, waited, stack_unchanged, at_switch; /* facts for hold_was_exact() */
    uint64_t switched_out_ns;                          /* first after the sample */
    bool preempted, ran_again;
    /* The sample itself is left for the drainer to fill in, so that the thread need not wait for
     * that. More of the stack and the capture lie after its room. */
    struct sample *sample;
    uint32_t room_bytes, deep_bytes, capture_bytes;
    uint32_t far_bytes; /* of the deep ones */
    uint64_t far_start;
};

void hold_note_switch(struct hold *hold, const struct ring_record *record);
bool hold_was_exact(const struct hold *hold);
void hold_free(struct hold *hold);
