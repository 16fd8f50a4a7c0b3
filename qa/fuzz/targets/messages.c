/* A collector's messages, as the publisher assembles them, and the event records that the agent
 * makes of them, as replay reads those. */
#include "fuzz/harness/fuzz.h"

#include "base/clock.h"
#include "blocks/reader.h"
#include "collector/assembly.h"
#include "events/event_records.h"
#include "history/playback.h"
#include "support/profiles.h"
#include "support/text_blocks.h"

#include <math.h>

#define START_NS (1773457920 * NS_PER_SECOND)

static const struct text_stack stacks[] = {
    { { { 7, 8, "t", "/a/b" }, START_NS, 3, 3000, { 2, [9] = 1 } },
      "a;main;f (f.py:3@4)_[j];~loop;g_[k]" },
    { { { 7, 7, "a", "" }, START_NS + NS_PER_SECOND, 1, 1000, { 1 } },
      "a;[truncated];[libc.so+0x1f]" },
};

static const struct message examples[] = {
    { MESSAGE_STARTED, START_NS, .started = { "a (pid 7)", 1000 } },
    { MESSAGE_ORIGIN, .origin = { "[libc.so+0x1f]", "/lib/libc.so", "abcd", 0x1f } },
    { MESSAGE_NOTE, .text = "A note." },
    { MESSAGE_PROGRESS, START_NS + NS_PER_SECOND, .quality = { 4, 1, 1, 1 } },
    { MESSAGE_FINISHED, START_NS + 2 * NS_PER_SECOND, .quality = { 4, 1, 1, 1 } },
    { MESSAGE_FAILED, .failure = { ERROR_DENIED, "no" } },
};

static bool assemble(struct cursor stream)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(assembly_free) struct assembly *assembly = assembly_new(request, DETAIL_EVERYTHING);
    if (stream.size % 2)
        assembly->profile->recording->max_bytes = 0;

    for (;;) {
        struct message message;
        bool found;
        size_t start = stream.offset;
        if (fuzz_refused(message_decode(&stream, &message, &found)) || !found)
            break;
        AUTO(buffer_release) struct buffer again = { 0 };
        message_encode(&message, &again);
        HOLDS(again.size == stream.offset - start &&
              !memcmp(again.data, stream.data + start, again.size));
        fuzz_refused(assembly_add(assembly, &message));
    }

    bool finished = assembly->finished;
    AUTO(profile_free) struct profile *profile = assembly_take(assembly);
    HOLDS_NO(finished ? outputs_flaw(profile) : profile_flaw(profile));
    return finished;
}

static void seed_messages(char **arguments)
{
    AUTO(buffer_release) struct buffer stream = { 0 };
    AUTO(buffer_release) struct buffer bytes = { 0 };
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        struct message message = text_stack_message(stacks[i], &bytes);
        message_encode(&message, &stream);
    }
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        message_encode(&examples[i], &stream);
        fuzz_seed(stream.data, stream.size);
    }
}

FUZZ_TARGET(messages, assemble, seed_messages)

enum {
    DOMAIN = 199
};

/* The input is fetches, each a metric's number, a size, and a packed array of that size. */
static void visit_fetches(struct cursor input, struct event_visitor visitor)
{
    while (cursor_left(&input)) {
        enum metric_id metric = cursor_u16(&input) % METRIC_COUNT;
        struct cursor array = cursor_slice(&input, cursor_u16(&input), 1);
        if (array.size < sizeof(pmValueBlock) || metrics[metric].type != PM_TYPE_EVENT)
            continue;
        /* libpcp has checked that much. */
        AUTO(free) pmValueBlock *block = memcpy(xmalloc(array.size), array.data, array.size);
        block->vlen = array.size;
        pmValueSet set = {
            metric_pmid(metric, DOMAIN), 1, PM_VAL_SPTR, { { .value.pval = block } }
        };
        uint64_t count = 0;
        fuzz_refused(
            event_visit_result(&(pmResult){ .numpmid = 1, .vset = { &set } }, visitor, &count));
    }
}

static struct error *list_job(void *catalog, const struct event *event)
{
    catalog_add_event(catalog, event);
    return NULL;
}

static struct profile *play(struct cursor input, const struct catalog *catalog, const char *keys,
                            struct window window)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(filter_release) struct filter filter = { 0 };
    if (*keys)
        SUCCEEDS(selection_add_word(request, &filter.view, keys));
    struct selection selection = { request, .window = window, .where = &filter.view.where,
                                   DETAIL_EVERYTHING };
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    ARRAY_EACH (job, &catalog->jobs)
        playback_want(playback, *job);
    visit_fetches(input, playback_visitor(playback));
    struct profile *profile = playback_take(playback);
    HOLDS_NO(profile_flaw(profile));
    return profile;
}

static bool replay(struct cursor input)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    visit_fetches(input, (struct event_visitor){ list_job, &catalog });
    if (!catalog.jobs.count)
        return false;
    catalog_sort(&catalog);

    uint64_t cut_ns = START_NS + 100 * NS_PER_MS;
    AUTO(profile_free)
    struct profile *whole = play(input, &catalog, "", WINDOW_OPEN),
                   *before = play(input, &catalog, "", (struct window){ 0, cut_ns }),
                   *after = play(input, &catalog, "", (struct window){ cut_ns, UINT64_MAX }),
                   *part = play(input, &catalog, "cgroup=/a", WINDOW_OPEN);
    double weight = profile_total_weight(whole);
    HOLDS(weights_agree(profile_total_weight(before) + profile_total_weight(after), weight));
    HOLDS(profile_total_weight(part) <= weight * (1 + 1e-9));
    if (input.size % 8 == 0)
        HOLDS_NO(outputs_flaw(whole));
    return weight > 0;
}

static void add_fetch(struct event_log *log, enum metric_id metric, struct buffer *out)
{
    struct event_reader reader = { 0 };
    const pmEventArray *array =
        event_log_read(log, &reader, &(struct rights){ .administrator = true }, METRIC_CHUNK_BYTES);
    buffer_add(out, (uint16_t[]){ metric, array->ea_len }, 2 * sizeof(uint16_t));
    buffer_add(out, array, array->ea_len);
    event_log_leave(log, &reader);
    event_log_release(log);
}

static void seed_events(char **arguments)
{
    AUTO(buffer_release) struct buffer fetches = { 0 };
    for (int i = 1; i <= 2; i++) {
        struct event_log samples = { DOMAIN, 1 << 20, UINT32_MAX }, jobs = samples;
        struct summary job = { .id = { 'J', '0' + i },
                               .state = JOB_DONE,
                               .name = "n",
                               .kind = "cpu",
                               .request = "pid=7 hz=99 colors=io",
                               .notes = "One.\nTwo.",
                               .started_ns = START_NS,
                               .ended_ns = START_NS + 2 * NS_PER_SECOND,
                               .weight_per_count = 1000 * i,
                               .quality = { 4, 1 } };
        event_records_start(&jobs, &job, "A title");
        for (size_t at = 0; at < COUNT_OF(stacks); at++) {
            AUTO(buffer_release) struct buffer bytes = { 0 };
            AUTO(block_release) struct block block = { 0 };
            struct cursor packed = text_stack_message(stacks[at], &bytes).block;
            struct block_head head;
            SUCCEEDS(block_read_head(packed, &head));
            SUCCEEDS(block_decode(&head, BLOCK_WHOLE_FRAMES, &block));
            event_records_stacks(&samples, &job, &block, i == 1 ? packed : cursor_over(NULL, 0));
        }
        event_records_origin(
            &jobs, &job,
            &(struct frame){ { "[libc.so+0x1f]", .module = { "/lib/libc.so", "abcd" } }, 0x1f });
        event_records_end(&jobs, &job, "A title", "file:///a.svg");
        add_fetch(&samples, METRIC_EVENT_SAMPLES, &fetches);
        add_fetch(&jobs, METRIC_EVENT_JOBS, &fetches);
        fuzz_seed(fetches.data, fetches.size);
    }
}

FUZZ_TARGET(event_records, replay, seed_events, .in_place = true)
