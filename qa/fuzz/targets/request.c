/* Requests. */
#include "fuzz/harness/fuzz.h"

#include "request/rules.h"

static bool parse_request(struct cursor input)
{
    AUTO(free) char *text = fuzz_text(input);
    AUTO(request_free) struct request *request = request_new(), *again = request_new();
    if (fuzz_refused(request_parse(request, text)))
        return false;
    HOLDS(request->hz >= 1 && request->hz <= REQUEST_MAX_HZ);
    HOLDS(request->seconds >= 0 && request->seconds <= REQUEST_MAX_SECONDS);
    HOLDS(request->pids.count <= REQUEST_MAX_PIDS);
    ARRAY_EACH (pid, &request->pids)
        HOLDS(*pid > 0);

    /* The agent checks one text and gives the collector the other, so they must mean the same. */
    AUTO(buffer_release) struct buffer first = { 0 }, second = { 0 };
    request_format(request, false, &first);
    SUCCEEDS(request_parse(again, buffer_text(&first)));
    request_format(again, false, &second);
    HOLDS(text_equal(buffer_text(&first), buffer_text(&second)));
    HOLDS(again->given == (request->given & ~(1ULL << KEY_TOKEN)) && !again->token);
    HOLDS(request_is_wide(again) == request_is_wide(request));
    return !fuzz_refused(request_check_target(request));
}

static void seed_requests(char **arguments)
{
    fuzz_seed_text("pid=1,22,333 seconds=1.5 hz=999 stacks=user frames=script threads=yes");
    fuzz_seed_text("comm='a b' title=\"say \\\"no\\\"\" colors=java token=0123456789abcdef");
    fuzz_seed_text("scope=host cgroup=/a/b kind=cpu attach=cpu dryrun=no inlines=no lines=yes");
    fuzz_seed_text("container=abc tid=7 name=x\tunit=redis duration=3");
    for (enum request_key key = 0; key < KEY_COUNT; key++) {
        AUTO(free) char *text = xasprintf("pid=1 %s=1", request_key_name(key));
        fuzz_seed_text(text);
    }
}

FUZZ_TARGET(request, parse_request, seed_requests)
