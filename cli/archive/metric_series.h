/* The values of any one metric in a set of archives. */
#pragma once

#include "archive/archives.h"

/* The time between two fetches. */
struct metric_step {
    uint64_t start_ns, end_ns;
    double value;  /* a counter's rate per second, or else the value at the end */
    double change; /* of what is no counter, per second */
};

/* All zeros is empty. */
struct metric_series {
    char *units; /* of `value`, such as "Kbyte/s"; may be "" */
    bool is_counter;
    size_t instances;                /* the most that were added up */
    ARRAY(struct metric_step) steps; /* in order; there is a gap wherever pmlogger had one */
};

/* Whether pmlogger was down between two values. Archives that pmlogger_daily has merged have no
 * mark there if pmcd went on running. */
static inline bool metric_step_is_outage(uint64_t step_ns, uint64_t previous_step_ns)
{
    return previous_step_ns && step_ns > 10 * previous_step_ns && step_ns > 5 * NS_PER_MINUTE;
}

void metric_series_release(struct metric_series *series);
DEFINE_AUTO_VALUE(metric_series_release, struct metric_series)

/* `metric` is NAME, NAME[INSTANCE], or an expression as in pmRegisterDerived(3). Without an
 * instance, all are added up. Gives the steps that meet the window, which may be none. A metric
 * that is in no archive is an ERROR_USAGE that suggests others. Changes the current PCP context. */
struct error *metric_series_read(const struct archives *archives, const char *metric,
                                 struct window window, struct metric_series *series);

/* The mean in each of `count` equal parts of the window, or NAN where there is no value. */
void metric_series_resample(const struct metric_series *series, struct window window, size_t count,
                            double *values);

/* Adds the name of each numeric metric of the archives that meet the window. */
void metric_series_list(const struct archives *archives, struct window window, struct names *names);
