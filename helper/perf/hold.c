#include "perf/hold.h"

#include "base/clock.h"

enum {
    /* From the sample to the switch. A real-time holder's wake-up keeps the thread out of user
     * mode, so its limits only catch a target of higher priority; a system call may finish first.
     * An ordinary holder may be made to wait, so it gets no more than the wake-up itself takes. */
    REALTIME_USER_DELAY_US = 150,
    REALTIME_KERNEL_DELAY_US = 2000,
    ORDINARY_DELAY_US = 50,
};

void hold_note_switch(struct hold *hold, const struct ring_record *record)
{
    if (record->by.tid != (uint32_t)hold->sample->tid || record->by.time_ns > hold->end_ns)
        return;
    if (!(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        hold->ran_again = true;
    } else if (!hold->switched_out_ns) {
        hold->switched_out_ns = record->by.time_ns;
        hold->preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    }
}

bool hold_was_exact(const struct hold *hold)
{
    /* Sampled on its way out, it had no chance to move. */
    if (hold->at_switch)
        return hold->switched_out_ns && !hold->ran_again;
    bool in_kernel = hold->sample->flags & SAMPLE_IN_KERNEL;
    uint64_t limit_us = !hold->realtime ? ORDINARY_DELAY_US
                        : in_kernel     ? REALTIME_KERNEL_DELAY_US
                                        : REALTIME_USER_DELAY_US;
    return hold->waited && !hold->ran_again && hold->switched_out_ns &&
           hold->switched_out_ns <= hold->begin_ns &&
           hold->switched_out_ns - hold->sample->time_ns <= limit_us * NS_PER_US &&
           (in_kernel || (hold->preempted && (hold->realtime || hold->stack_unchanged)));
}

void hold_free(struct hold *hold)
{
    if (hold)
        free(hold->sample);
    free(hold);
}
