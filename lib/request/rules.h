/* Which keys of a request go together, and which requests are not for everyone. */
#pragma once

#include "request/request.h"

/* Refuses a request that has no target, targets that contradict each other, or keys that its kind
 * does not take. */
struct error *request_check_target(const struct request *request);

/* Whether the target is more than processes or a thread named by number. */
bool request_is_wide(const struct request *request);

/* Whether it takes tracepoints or probes, which are not for everyone who owns a process; and the
 * answer to such a user. */
bool request_needs_grant(const struct request *request);

/* Likewise, or it uses them if it may and does without otherwise. */
bool request_may_trace(const struct request *request);
struct error *request_refuse_probes(uid_t uid);
