#include "pcp/audit.h"

#include "base/clock.h"
#include "context/agent_context.h"

#include <inttypes.h>
#include <syslog.h>

#define NO_UID UINT32_MAX

static void begin_minute(struct audit *audit)
{
    if (audit->owners)
        return;
    audit->owners = names_new();
    audit->ends_ns = clock_monotonic_ns() + 60 * NS_PER_SECOND;
}

static uint64_t count_one(struct map *counts, uint64_t key)
{
    uint64_t count = map_number(counts, key) + 1;
    map_set_number(counts, key, count);
    return count;
}

static bool is_one_too_many(struct audit *audit, const struct caller *caller)
{
    begin_minute(audit);
    uid_t uid = caller->credentials.has_uid ? caller->credentials.identity.uid : NO_UID;
    return count_one(&audit->lines, uid) > AUDIT_LINES_PER_MINUTE;
}

struct error *audit_count_job(struct audit *audit, const struct caller *caller)
{
    if (caller->rights.administrator)
        return NULL;
    begin_minute(audit);
    name_id owner = names_intern_text(audit->owners, rights_owner(&caller->rights));
    if (count_one(&audit->jobs, owner) <= AUDIT_JOBS_PER_MINUTE)
        return NULL;
    return error_new(
        ERROR_BUSY,
        "you have asked for %d jobs within a minute, which is the limit: try again in a minute",
        AUDIT_JOBS_PER_MINUTE);
}

void audit_store(struct audit *audit, const struct caller *caller, const char *metric,
                 const char *effect, const struct error *refusal, bool changes)
{
    if ((refusal || !changes) && is_one_too_many(audit, caller))
        return;
    AUTO(free) char *who = caller_describe(caller);
    if (refusal)
        log_line(LOG_NOTICE, "%s: refused %s: %s", metric, who, refusal->message);
    else
        log_line(LOG_INFO, "%s: %s: %s", metric, who, effect);
}

void audit_release(struct audit *audit)
{
    MAP_EACH (entry, &audit->lines) {
        if (entry->value.number <= AUDIT_LINES_PER_MINUTE)
            continue;
        AUTO(free)
        char *who = entry->key == NO_UID ? xstrdup("callers without a uid")
                                         : xasprintf("uid %" PRIu64, entry->key);
        log_line(LOG_NOTICE, "%s: %" PRIu64 " more stores that were refused or changed nothing",
                 who, entry->value.number - AUDIT_LINES_PER_MINUTE);
    }
    map_release(&audit->lines);
    map_release(&audit->jobs);
    names_free(take(&audit->owners));
}

void audit_tend(struct audit *audit, uint64_t now_ns, struct wakeup *wakeup)
{
    if (audit->owners && now_ns >= audit->ends_ns)
        audit_release(audit);
    if (audit->owners)
        wakeup_at(wakeup, audit->ends_ns);
}
