/* The methods of Pyroscope's QuerierService. Each takes its request of querier.proto, and appends
 * its reply in the wire format. */
#pragma once

#include "serve/message.h"
#include "serve/question.h"

typedef struct error *querier_method(const struct call *call, const void *request,
                                     struct buffer *reply);

/* querier_series.c */
querier_method querier_profile_types, querier_profile_stats, querier_label_names,
    querier_label_values, querier_label_sets, querier_series;

/* querier_graphs.c */
querier_method querier_graph, querier_span_graph, querier_diff, querier_pprof;
