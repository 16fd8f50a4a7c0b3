/* Who may talk to the dashboard. It sets no cookie, so a browser never lends another site's request
 * the user's rights; the checks of Host and Origin are a second line. Headers are NULL if absent.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* The caller frees it. */
struct error *guard_make_token(char **token);

/* Refuses a token that is easy to guess, or that a header cannot carry. */
struct error *guard_check_token_form(const char *token);

/* Whether the Authorization header has the token. Takes a time that tells nothing of it. */
bool guard_has_token(const char *authorization, const char *token);

/* Whether Host names loopback, as a page that rebound its own name to it cannot. Any port will do,
 * since a tunnel has its own. */
bool guard_is_loopback(const char *host);

/* Whether the request is from our own page, or from no page. */
bool guard_is_own_site(const char *scheme, const char *host, const char *origin,
                       const char *fetch_site);
