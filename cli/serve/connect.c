/* Unary calls of the Connect protocol, by which Grafana asks a Pyroscope server. */
#include "serve/querier.h"
#include "serve/routes.h"

#include "base/text.h"

#define TYPES(request, reply) &querier__##request##__descriptor, &querier__##reply##__descriptor

static const struct method {
    const char *name;
    const ProtobufCMessageDescriptor *request, *reply;
    querier_method *answer;
} methods[] = {
    { "ProfileTypes", TYPES(types_request, types_reply), querier_profile_types },
    { "GetProfileStats", TYPES(types_request, stats_reply), querier_profile_stats },
    { "LabelNames", TYPES(names_request, texts_reply), querier_label_names },
    { "LabelValues", TYPES(values_request, texts_reply), querier_label_values },
    { "Series", TYPES(sets_request, sets_reply), querier_label_sets },
    { "SelectSeries", TYPES(points_request, points_reply), querier_series },
    { "SelectMergeStacktraces", TYPES(graph_request, graph_reply), querier_graph },
    { "SelectMergeSpanProfile", TYPES(texts_reply, graph_reply), querier_span_graph },
    { "Diff", TYPES(diff_request, graph_reply), querier_diff },
    { "SelectMergeProfile", TYPES(pprof_request, pprof), querier_pprof },
};

struct error *answer_querier(struct call *call)
{
    const struct method *method = methods;
    while (!text_equal(method->name, text_basename(call->path)))
        if (++method == methods + COUNT_OF(methods))
            return error_new(ERROR_UNSUPPORTED, "there is no such method: see docs/grafana.md");
    AUTO(message_free) ProtobufCMessage *request = NULL, *reply = NULL;
    TRY(message_parse(method->request, cursor_over(call->body.data, call->body.size),
                      call->body_is_json, &request));
    AUTO(buffer_release) struct buffer wire = { 0 }, json = { 0 };
    TRY(method->answer(call, request, &wire));
    if (call->body_is_json) {
        TRY(message_parse(method->reply, cursor_over(wire.data, wire.size), false, &reply));
        message_add_json(&json, reply);
        call_answer_json(call, 200, &json);
    } else {
        call_begin(call, 200, MEDIA_PROTOBUF, NULL);
        fwrite(buffer_text(&wire), 1, wire.size, stdout);
    }
    return NULL;
}
