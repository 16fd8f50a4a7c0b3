/* What the dashboard reads of a request, once libmicrohttpd has taken it apart. */
#include "fuzz/harness/fuzz.h"

#include "serve/choice.h"
#include "serve/guard.h"
#include "serve/routes.h"

#include <jansson.h>

#define TOKEN "0123456789abcdef"

static bool passes_guards(struct cursor *input)
{
    const char *host = cursor_string(input), *origin = cursor_string(input);
    const char *authorization = cursor_string(input);
    bool has_token = guard_has_token(authorization, TOKEN), is_loopback = guard_is_loopback(host);
    HOLDS(has_token ==
          (!strncasecmp(authorization, "bearer ", 7) && text_equal(authorization + 7, TOKEN)));
    HOLDS(!is_loopback || !host[strspn(host, "0123456789.:[]localhstLOCALHST")]);
    return guard_is_own_site("http", host, origin, NULL) && has_token && is_loopback;
}

/* A refusal quotes the request, and must still be JSON that a page can hold. */
static void check_refusal(const struct error *err)
{
    AUTO(buffer_release) struct buffer answer = { 0 };
    json_add_error(&answer, err);
    json_t *parsed = json_loadb(answer.data, answer.size, 0, NULL);
    HOLDS(parsed && !strchr(buffer_text(&answer), '<') && status_of_error(err) / 100 == 4);
    json_decref(parsed);
}

/* Strings: Host, Origin, Authorization, the path, and then names and values. */
static bool read_call(struct cursor input)
{
    struct source known[] = { { "host" }, { "archive", .is_archive = true } };
    struct sources sources = { { known, COUNT_OF(known) } };
    bool admitted = passes_guards(&input);
    const struct route *route = route_find(NULL, cursor_string(&input));
    if (!route)
        return false;

    struct call call = { &sources };
    while (cursor_left(&input)) {
        char *name = xstrdup(cursor_string(&input));
        *ARRAY_PUSH(&call.parameters) = (struct parameter){ name, xstrdup(cursor_string(&input)) };
    }
    AUTO(choice_release) struct choice choice = { 0 };
    struct error *err = route_check(route, &call) ?: choice_read(&call, "", &choice);
    if (err)
        check_refusal(err);
    else
        HOLDS(choice.selection.window.start_ns < choice.selection.window.end_ns);
    call_release(&call);
    return !fuzz_refused(err) && admitted;
}

static void seed(char **arguments)
{
    static const char input[] =
        "localhost:80\0http://localhost:80\0Bearer " TOKEN "\0/api/v1/profile\0"
        "source\0archive\0job\0latest\0from\0"
        "1000\0to\0"
        "2000\0keys\0pid=1 comm=a";
    fuzz_seed(input, sizeof(input));
}

FUZZ_TARGET(dashboard, read_call, seed)
