/* The agent's event records (metrics/records.h), as they come from pmcd or from an archive. */
#pragma once

#include "blocks/block.h"
#include "metrics/metrics.h"

#include <stdint.h>

struct event {
    enum metric_id metric; /* METRIC_EVENT_SAMPLES, _JOBS or _BLOCKS */
    uint64_t time_ns;
    uint64_t missed; /* if not 0, all that it says is that its reader missed this many records */
    /* By METRIC_PARAM_*; "" or 0 for what the record lacks. Valid during the visit. */
    const char *text[METRIC_COUNT];
    uint64_t number[METRIC_COUNT];
    /* Only of a block, whose head then gives the parameters that RECORD_START has. */
    const struct block_head *block;
    /* Of a record of event.samples: a block that stands for it and for those that follow, as many
     * as METRIC_PARAM_RECORDS says. */
    const struct block_head *detail;
};

/* An error ends the reading, and is passed on. */
struct event_visitor {
    struct error *(*visit)(void *context, const struct event *event);
    void *context;
};

/* Visits the records of the event metrics in `result`, and adds their number to *count. A block
 * whose head is damaged is passed over, and so leaves a gap. */
struct error *event_visit_result(const pmResult *result, struct event_visitor visitor,
                                 uint64_t *count);
