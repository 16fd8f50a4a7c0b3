/* The agent's end of one run of flamegraph-uploader (s3/errand.h). Nothing here waits for it. */
#pragma once

#include "s3/upload_attempt.h"
#include "loop/wakeup.h"

struct uploading;

/* `bytes` is how much it has to send, from which follows how long it may take. */
struct error *uploading_start(const char *program, const struct errand *errand, uint64_t bytes,
                              struct uploading **out);

/* Kills an uploader that is still at work. Accepts NULL. */
void uploading_free(struct uploading *uploading);

/* Whether it has ended, or is overdue. */
bool uploading_is_over(const struct uploading *uploading, uint64_t now_ns, struct wakeup *wakeup);

/* Once it is over: as errand_read_report(). */
struct error *uploading_outcome(const struct uploading *uploading, struct s3_credentials *role);
