/* The requests of [continuous] in flamegraph.conf. */
#pragma once

#include "request/request.h"

enum {
    CONTINUOUS_HZ = 19,
    CONTINUOUS_MAX_REQUESTS = 16,
};

#define CONTINUOUS_DEFAULT_NAME "continuous"

/* Fills a new request from `text`, with the defaults of a continuous one, or says why it cannot be
 * one. */
struct error *continuous_request_parse(struct request *request, const char *text);

/* Their texts, which are borrowed. */
typedef ARRAY(const char *) continuous_list;

/* Appends `text`, if it is such a request and has a name of its own. */
struct error *continuous_list_add(continuous_list *list, const char *text);
