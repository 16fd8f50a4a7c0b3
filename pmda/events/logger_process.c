#include "events/logger_process.h"

#include "base/clock.h"
#include "base/file.h"
#include "loop/log.h"
#include "os/access_list.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <syslog.h>

#define PREPARING_MS 250
#define SHORTEST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)

static struct error *admit_readers(const struct config *config)
{
    const char *path = config->events.archive_dir;
    TRY(file_make_directory(path, 0700));
    AUTO(close) int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0 || fchmod(dir, 0700) < 0)
        return error_errno("cannot close %s to other users", path);
    const grant_list *grants = &config->access.read;
    AUTO(free) struct access_entry *entries = xcalloc(grants->count + 1, sizeof(*entries));
    size_t count = 0;
    ARRAY_EACH (grant, grants) {
        if (grant->type == GRANT_EVERYONE) {
            access_list_set(dir, NULL, 0);
            return fchmod(dir, 0755) < 0 ? error_errno("cannot open %s to everyone", path) : NULL;
        }
        if (grant->type != GRANT_TOKEN)
            entries[count++] =
                (struct access_entry){ grant->id, grant->type == GRANT_GROUP, false };
    }
    if (count && config->access.pcp_uid != (uid_t)-1)
        entries[count++] = (struct access_entry){ config->access.pcp_uid, .is_refused = true };
    if (!access_list_set(dir, entries, count) && count)
        return error_errno("cannot let those with a read grant into %s", path);
    return NULL;
}

static char *work_directory(const struct config *config)
{
    return xasprintf("%s/logger", config->state_dir);
}

static void prepare_directories(void *data)
{
    const struct config *config = data;
    bool is_wanted = config->access.pmlogger == ARCHIVING_PRIVATE;
    AUTO(free) char *work = work_directory(config);
    if (is_wanted || access(config->events.archive_dir, F_OK) == 0)
        log_warning(NULL, admit_readers(config));
    if (is_wanted)
        log_warning(NULL, file_make_directory(work, 0700));
}

void logger_process_open(struct logger_process *logger, const struct config *config)
{
    *logger =
        (struct logger_process){ config, .is_wanted = config->access.pmlogger == ARCHIVING_PRIVATE,
                                 .preparing = task_start(prepare_directories, (void *)config) };
    task_await(logger->preparing, PREPARING_MS);
}

void logger_process_close(struct logger_process *logger)
{
    if (logger->child)
        child_stop(logger->child);
    child_release(take(&logger->child), NEVER);
    task_end(take(&logger->preparing));
    logger->is_wanted = false;
}

static struct error *start(struct logger_process *logger)
{
    const struct config *config = logger->config;
    AUTO(free) char *work = work_directory(config);
    AUTO(free) char *days = xasprintf("%llu", howmany(config->events.archive_age_ns, NS_PER_DAY));
    return child_spawn(PROGRAM_LOG, (struct monitor_job){ 0 },
                       (const char *[]){ config->events.archive_dir, work, days, NULL },
                       (int[]){ -1, -1, -1 }, &logger->child);
}

static void pause_after_failure(struct logger_process *logger, uint64_t now_ns)
{
    logger->pause_ns = MIN(MAX(2 * logger->pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
    logger->start_at_ns = now_ns + logger->pause_ns;
}

static void notice_end(struct logger_process *logger, uint64_t now_ns)
{
    AUTO(free) char *work = work_directory(logger->config);
    if (logger->child->ending.si_status)
        log_line(LOG_WARNING, "the pmlogger that archives stacks has failed: see %s/pmlogger.log",
                 work);
    child_release(take(&logger->child), NEVER);
    if (now_ns - logger->started_ns < LONGEST_PAUSE_NS)
        pause_after_failure(logger, now_ns);
    else
        logger->pause_ns = 0;
}

void logger_process_tend(struct logger_process *logger, uint64_t now_ns, struct wakeup *wakeup)
{
    if (logger->child && logger->child->ended)
        notice_end(logger, now_ns);
    bool is_idle = logger->is_wanted && !logger->child;
    if (is_idle && !logger->preparing && now_ns >= logger->start_at_ns)
        logger->preparing = task_start(prepare_directories, (void *)logger->config);
    if (logger->preparing && task_is_done(logger->preparing, wakeup)) {
        task_end(take(&logger->preparing));
        logger->started_ns = now_ns;
        log_warning("stacks are not archived", is_idle ? start(logger) : NULL);
        if (!logger->child)
            pause_after_failure(logger, now_ns);
    }
    if (logger->is_wanted && !logger->child && !logger->preparing)
        wakeup_at(wakeup, logger->start_at_ns);
}

bool logger_process_is_running(const struct logger_process *logger)
{
    return logger->child && !logger->child->ended;
}
