/* Where `top` gets its samples. Each returns when the user leaves, the target ends, or the
 * request's seconds are over. */
#pragma once

#include "pcp/pcp_options.h"
#include "top/live_table.h"

struct error *feed_from_collector(struct live_table *table, struct request *request);
struct error *feed_from_agent(struct live_table *table, struct request *request,
                              const struct pcp_options *source);
