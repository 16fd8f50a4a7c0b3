#include "doctor/checks.h"

#include "config/config.h"
#include "live/agent.h"
#include "metrics/metrics.h"
#include "os/query.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    LITTLE_SPACE_MB = 50
};

/* These three take the current context. */

static bool find_metric(const char *name, pmDesc *description)
{
    pmID pmid;
    return pmLookupName(1, &name, &pmid) >= 0 && pmLookupDesc(pmid, description) >= 0;
}

static bool fetch_number(enum metric_id metric, uint64_t *number)
{
    pmDesc description;
    pmResult *result;
    if (!find_metric(metrics[metric].name, &description) ||
        pmFetch(1, &description.pmid, &result) < 0)
        return false;
    const pmValueSet *set = result->vset[0];
    pmAtomValue value;
    bool has_value = set->numval == 1 && pmExtractValue(set->valfmt, set->vlist, description.type,
                                                        &value, PM_TYPE_U64) >= 0;
    *number = has_value ? value.ull : 0;
    pmFreeResult(result);
    return has_value;
}

static bool is_zero(enum metric_id metric)
{
    uint64_t number;
    return fetch_number(metric, &number) && number == 0;
}

static struct error *check_agent(struct agent *agent)
{
    AUTO(buffer_release) struct buffer version = { 0 };
    TRY(agent_fetch(agent, METRIC_AGENT_VERSION, &version));
    if (is_zero(METRIC_CONTROL_ENABLED))
        doctor_report(VERDICT_FAIL, "pmcd",
                      "the agent refuses all jobs: run pmstore flamegraph.control.enabled 1");
    else if (is_zero(METRIC_AGENT_PRIVILEGED))
        doctor_report(VERDICT_WARN, "pmcd",
                      "agent %s answers, but without root it profiles only its own user",
                      buffer_text(&version));
    else
        doctor_report(VERDICT_OK, "pmcd", "agent %s answers", buffer_text(&version));
    return NULL;
}

/* A state such as "adv  on      1000 msec"; or NULL if the pmlogger is stuck or refuses pmlc. */
static char *logging_state(int pmlogger)
{
    AUTO(free) char *pid = xasprintf("%d", pmlogger);
    AUTO(free) char *question = xasprintf("query %s\n", metrics[METRIC_EVENT_SAMPLES].name);
    return query_program((const char *[]){ "pmlc", pid, NULL }, question);
}

static void check_logging(void)
{
    pmDesc ports;
    AUTO(free) int *pids = NULL;
    AUTO(free) char **names = NULL;
    int count =
        find_metric("pmcd.pmlogger.port", &ports) ? pmGetInDom(ports.indom, &pids, &names) : 0;
    int silent = 0;
    for (int i = 0; i < count; i++) {
        if (pids[i] <= 0) /* another name for the primary one */
            continue;
        AUTO(free) char *state = logging_state(pids[i]);
        if (state && strstr(state, " on ")) {
            doctor_report(VERDICT_OK, "logging", "pmlogger %d archives stacks", pids[i]);
            return;
        }
        silent = state ? silent : pids[i];
    }
    if (silent)
        doctor_report(
            VERDICT_WARN, "logging",
            "pmlogger %d does not answer pmlc, so stacks may not be archived: see its log", silent);
    else
        doctor_report(
            VERDICT_WARN, "logging", "stacks are not archived, so replay will not find them: %s",
            count > 0 ? "no pmlogger logs flamegraph.event; run the agent's ./Install again"
                      : "no pmlogger is running");
}

static void check_private_logging(const struct config *config)
{
    if (is_zero(METRIC_AGENT_ARCHIVING))
        doctor_report(VERDICT_WARN, "logging",
                      "stacks are not archived, so replay will not find them: the agent's "
                      "pmlogger is not running; see %s/logger/pmlogger.log",
                      config->state_dir);
    else
        doctor_report(VERDICT_OK, "logging", "the agent's pmlogger archives stacks in %s",
                      config->events.archive_dir);
}

static void check_store(const char *directory)
{
    struct stat status;
    struct statvfs space;
    if (stat(directory, &status) < 0 || statvfs(directory, &space) < 0) {
        doctor_report(errno == EACCES ? VERDICT_WARN : VERDICT_FAIL, "store", "%s: %s", directory,
                      strerror(errno));
        return;
    }
    bool as_agent = geteuid() == 0 || geteuid() == status.st_uid;
    unsigned long long free_mb = (unsigned long long)space.f_bavail * space.f_frsize >> 20;
    if (!S_ISDIR(status.st_mode) || (space.f_flag & ST_RDONLY) ||
        (as_agent && access(directory, W_OK) < 0))
        doctor_report(VERDICT_FAIL, "store",
                      "%s is not a directory that can be written: mend it, or name another "
                      "under [store] in flamegraph.conf",
                      directory);
    else
        doctor_report(free_mb < LITTLE_SPACE_MB ? VERDICT_WARN : VERDICT_OK, "store",
                      "%s, with %llu MB free", directory, free_mb);
}

static struct error *check_bucket(struct agent *agent)
{
    AUTO(buffer_release) struct buffer bucket = { 0 }, problem = { 0 };
    TRY(agent_fetch(agent, METRIC_AGENT_BUCKET, &bucket));
    TRY(agent_fetch(agent, METRIC_AGENT_UPLOAD_ERROR, &problem));
    if (!bucket.size)
        return NULL;
    const char *url = buffer_text(&bucket);
    bool waiting = !is_zero(METRIC_AGENT_SPOOL_JOBS);
    if (problem.size)
        doctor_report(VERDICT_FAIL, "bucket", "%s: %s%s", url, buffer_text(&problem),
                      waiting ? "; 'pmflamegraph jobs' shows the profiles that are kept" : "");
    else if (is_zero(METRIC_AGENT_UPLOADED))
        doctor_report(VERDICT_WARN, "bucket", "%s has had no upload since the agent started: %s",
                      url, waiting ? "one is under way" : "'pmflamegraph record' tries it");
    else
        doctor_report(VERDICT_OK, "bucket", "%s took the latest upload", url);
    return NULL;
}

static void check_configuration(bool agent_answers)
{
    AUTO(free)
    char *path = xasprintf("%s/flamegraph/flamegraph.conf", pmGetConfig("PCP_SYSCONF_DIR"));
    struct config_places places = { pmGetConfig("PCP_VAR_DIR"), pmGetConfig("PCP_USER") };
    AUTO(config_free) struct config *config = NULL;
    AUTO(error_free) struct error *err = config_load(path, false, places, &config);
    if (err) {
        doctor_report(err->kind == ERROR_DENIED ? VERDICT_WARN : VERDICT_FAIL, "configuration",
                      "%s", err->message);
        return;
    }
    if (config->access.pmlogger == ARCHIVING_NONE)
        doctor_report(VERDICT_WARN, "logging", "%s keeps stacks from pmlogger", path);
    else if (agent_answers && config->access.pmlogger == ARCHIVING_PRIVATE)
        check_private_logging(config);
    else if (agent_answers)
        check_logging();
    if (agent_answers)
        check_store(config->store.directory);
}

bool check_pcp(pid_t *agent_pid)
{
    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(error_free) struct error *err = agent_connect(&(struct pcp_options){ 0 }, &agent);
    if (!err)
        err = check_agent(agent);
    if (err)
        doctor_report(VERDICT_WARN, "pmcd", "%s", err->message);
    uint64_t pid;
    if (!err && fetch_number(METRIC_AGENT_PID, &pid))
        *agent_pid = (pid_t)pid;
    check_configuration(!err);
    AUTO(error_free) struct error *unread = err ? NULL : check_bucket(agent);
    if (unread)
        doctor_report(VERDICT_WARN, "bucket", "%s", unread->message);
    return !err;
}
