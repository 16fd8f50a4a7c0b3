/* The agent's own pmlogger. Its archives can be read only by those who may see every job. */
#pragma once

#include "config/config.h"
#include "loop/child.h"
#include "loop/task.h"

struct logger_process {
    const struct config *config;
    bool is_wanted;
    struct task *preparing; /* its directories */
    struct child *child;
    uint64_t started_ns, start_at_ns, pause_ns;
};

/* Also gives the directory of the archives the readers that the configuration now names. */
void logger_process_open(struct logger_process *logger, const struct config *config);

/* Ends it for good. May be called again. */
void logger_process_close(struct logger_process *logger);

/* Starts it, at first and whenever it has ended. */
void logger_process_tend(struct logger_process *logger, uint64_t now_ns, struct wakeup *wakeup);

bool logger_process_is_running(const struct logger_process *logger);
