/* The agent's end of one run of flamegraph-uploader (s3/upload_attempt.h). Nothing here waits for
 * it. */
#pragma once

#include "loop/wakeup.h"
#include "s3/upload_attempt.h"
#include "store/store.h"

struct uploader_process;

/* `bytes` is how much it has to send, from which follows how long it may take. */
struct error *uploader_process_start(const struct store *store, int authorities,
                                     const struct upload_attempt *upload_attempt, uint64_t bytes,
                                     struct uploader_process **out);

/* Kills an uploader that is still at work. Accepts NULL. */
void uploader_process_free(struct uploader_process *uploader);

/* Whether it has ended, or is overdue. */
bool uploader_process_is_over(const struct uploader_process *uploader, uint64_t now_ns,
                              struct wakeup *wakeup);

/* Once it is over: as upload_attempt_read_report(). */
struct error *uploader_process_outcome(const struct uploader_process *uploader,
                                       struct s3_credentials *role);
