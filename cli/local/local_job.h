/* `record --local`: runs the collector as our own child, with no pmcd. */
#pragma once

#include "local/launch.h"

#include "analysis/filter.h"
#include "collector/message.h"
#include "request/request.h"

/* Profiles the request's target, or `launch` if that is not NULL, which is released once sampling
 * runs. A signal that arrives on `signals` ends the profile early. A dry run prints its plan. Of
 * `filter`, only the range is applied.
 *
 * *profile is set if sampling began, even when an error is returned: it holds what was collected.
 */
struct error *local_job_run(const struct request *request, const struct filter *filter,
                            struct launch *launch, int signals, struct profile **profile);

struct local_watcher {
    /* Gets each message. An error ends the job, and is passed on. */
    struct error *(*visit)(void *context, const struct message *message);
    /* Called several times a second. False stops the job. */
    bool (*tick)(void *context);
    void *context;
};

/* Likewise, but keeps no stacks and prints nothing. */
struct error *local_job_watch(const struct request *request, int signals,
                              const struct local_watcher *watcher);
