/* While the job's own events are closed, others are put on busy threads for a moment now and then:
 * a burst. It sees the stacks that a look cannot: of brief sleeps, of preemptions, and on a CPU. */
#pragma once

#include "kinds/waits/thread_table.h"

/* Set `table`, and leave the rest zero. */
struct bursts {
    struct thread_table *table;
    pid_list attached; /* the tids of the burst that is under way */
    bool under_way, has_clock;
    uint64_t woke_ns, slept_ns; /* around the last tick, on `own_cpu` */
    int own_cpu;
    struct map sampling_ns; /* by ring: the time that taking samples has cost its CPU */
};

/* Puts events on some of those threads, from the one at `first` on. */
void bursts_begin(struct bursts *bursts, const pid_list *tids, size_t first,
                  uint64_t clock_span_ns);

/* Closes the events, if a burst is under way. */
void bursts_end(struct bursts *bursts);

/* As in struct kind. They also take the job's own events, where those have only the CPU clock. */
bool bursts_sample(struct bursts *bursts, const struct taken *taken);
void bursts_record(struct bursts *bursts, const struct ring_record *record, size_t ring);

/* Call it as the sampler goes back to sleep. */
void bursts_note_tick(struct bursts *bursts);

void bursts_release(struct bursts *bursts);
