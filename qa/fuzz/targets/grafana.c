/* What Grafana's API reads: selectors, and messages in both encodings. */
#include "fuzz/harness/fuzz.h"

#include "model/labels.h"
#include "query/selector.h"
#include "serve/message.h"

#include "querier.pb-c.h"

static void add_quoted(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    for (; *text; text++)
        buffer_printf(out, "\\x%02x", (unsigned char)*text);
    buffer_add_char(out, '"');
}

/* A selector, and then a value to try it on. Written out again, it must parse to the same. */
static bool read_selector(struct cursor input)
{
    AUTO(selector_release) struct selector selector = { 0 }, again = { 0 };
    if (fuzz_refused(selector_parse(cursor_string(&input), &selector)))
        return false;
    AUTO(buffer_release) struct buffer text = { 0 }, set = { 0 }, value = { 0 };
    buffer_add_char(&text, '{');
    ARRAY_EACH (matcher, &selector.matchers) {
        add_quoted(&text, matcher->label);
        buffer_add_text(&text,
                        (const char *[]){ "=", "!=", "=~",
                                          "!~" }[2 * !!matcher->pattern + matcher->is_negated]);
        add_quoted(&text, matcher->value);
        buffer_add_char(&text, ',');
    }
    buffer_add_char(&text, '}');
    SUCCEEDS(selector_parse(buffer_text(&text), &again));
    HOLDS(again.matchers.count == selector.matchers.count);
    text_add_printable(&value, cursor_string(&input));
    labels_add(&set, (struct label){ "a", buffer_text(&value) });
    bool admits, admits_again;
    if (fuzz_refused(selector_admits(&selector, labels_in(&set), false, &admits)))
        return false;
    SUCCEEDS(selector_admits(&again, labels_in(&set), false, &admits_again));
    HOLDS(admits == admits_again);
    return admits;
}

static void seed_selectors(char **arguments)
{
    static const char input[] =
        "{ a=~\"(?i)w\\\\d+|x\", b!='\\u00e9\\101', \"c.d\"!~`.+`, } # all\0W12";
    static const char named[] = "process_cpu:cpu{\"name\"}\0";
    fuzz_seed(input, sizeof(input));
    fuzz_seed(named, sizeof(named));
}

FUZZ_TARGET(grafana_selector, read_selector, seed_selectors)

static bool read_message(struct cursor input)
{
    uint8_t choice = cursor_u8(&input);
    const ProtobufCMessageDescriptor *type =
        choice & 2 ? &querier__diff_request__descriptor : &querier__points_request__descriptor;
    AUTO(message_free) ProtobufCMessage *message = NULL;
    if (fuzz_refused(message_parse(type, cursor_slice(&input, cursor_left(&input), 1), choice & 1,
                                   &message)))
        return false;
    HOLDS(protobuf_c_message_check(message));
    return true;
}

static void seed_messages(char **arguments)
{
    fuzz_seed_text(
        "1{\"profile_typeID\": \"a\", \"start\": \"1\", \"end\": 2e3, \"groupBy\": [\"b\"], "
        "\"step\": 1.5, \"aggregation\": \"TIME_SERIES_AGGREGATION_TYPE_SUM\", \"x\": null}");
    fuzz_seed_text("3{\"left\": {\"stackTraceSelector\": {\"callSite\": [{\"name\": \"f\"}]}}}");
    fuzz_seed_text("2\n\5\n\1a\30\1");
}

FUZZ_TARGET(grafana_message, read_message, seed_messages)
