#include "archive/denied_logger.h"

#include "pcp/access_advice.h"

#include "base/clock.h"

/* pmlogger writes down the error that it got in place of the values. */
static bool ends_in_refusal(const struct archive *archive)
{
    AUTO(error_free) struct error *err = archive_use(archive, archive->end_ns, UINT64_MAX);
    if (err)
        return false;
    const char *name = metrics[METRIC_EVENT_JOBS].name;
    struct timeval end = clock_timeval(archive_latest_end_ns(archive) + NS_PER_SECOND);
    pmID pmid;
    pmResult *result;
    bool refused = false;
    if (pmLookupName(1, &name, &pmid) == 1 && pmSetMode(PM_MODE_BACK, &end, 0) >= 0)
        for (bool is_mark = true; is_mark && pmFetch(1, &pmid, &result) >= 0;
             pmFreeResult(result)) {
            is_mark = !result->numpmid;
            refused = !is_mark && result->vset[0]->numval == PM_ERR_PERMISSION;
        }
    return refused;
}

struct error *refusal_in(const struct archives *archives)
{
    if (!ends_in_refusal(&archives->all.items[archives->all.count - 1]))
        return NULL;
    struct error *err = error_new(ERROR_DENIED, "the logged host's agent did not let pmlogger read "
                                                "its stacks: one on another host is anonymous");
    err->advice = advice_for_pmlogger();
    return err;
}
