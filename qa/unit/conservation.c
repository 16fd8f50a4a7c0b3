/* Weight is conserved, for any stacks: through filters, formats, differences and replay. */
#include "support/invention.h"
#include "support/stacks.h"

#include "analysis/diff.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "blocks/reader.h"
#include "collector/assembly.h"
#include "events/event_records.h"
#include "history/playback.h"
#include "support/text_blocks.h"

/* The name that each pattern is for, or -1. */
struct choice {
    int keep, drop, focus, hide;
};

static int choose_pattern(pattern_list *list, bool wanted)
{
    if (!wanted)
        return -1;
    unsigned name = invent_number(6);
    AUTO(free) char *pattern = xasprintf("^f%u$", name);
    EXPECT_OK(filter_add_pattern(list, pattern));
    return name;
}

static int place_of(const struct invented_stack *stack, int name)
{
    for (unsigned at = 0; at < stack->depth; at++)
        if ((int)stack->frames[at] == name)
            return at;
    return -1;
}

static bool is_shown(const struct invented_stack *stack, struct choice choice)
{
    return (choice.keep < 0 || place_of(stack, choice.keep) >= 0) &&
           place_of(stack, choice.drop) < 0 &&
           (choice.focus < 0 || place_of(stack, choice.focus) >= 0);
}

/* What filter.h promises, done to one stack at a time. */
static struct profile *filtered_by_hand(const struct invention *invention, struct choice choice,
                                        const struct filter *filter)
{
    struct profile *profile = profile_new();
    for (const struct invented_stack *stack = invention->stacks;
         stack < invention->stacks + invention->count; stack++) {
        node_id node = PROFILE_ROOT;
        for (int at = choice.focus < 0 ? 0 : place_of(stack, choice.focus);
             is_shown(stack, choice) && at < (int)stack->depth; at++) {
            name_id name = names_intern_text(
                profile->names,
                filter->merge_threads && !at ? "f*" : invention->names[stack->frames[at]]);
            if ((int)stack->frames[at] != choice.hide &&
                !(filter->fold_recursion && profile->nodes.items[node].name == name))
                node = profile_child(profile, node, name);
        }
        if (is_shown(stack, choice) && node == PROFILE_ROOT)
            node = profile_child(profile, node, names_intern_text(profile->names, "[hidden]"));
        profile->nodes.items[node].weight += is_shown(stack, choice) ? stack->count : 0;
    }
    return profile;
}

TEST(every_combination_of_filters_keeps_weight_or_says_what_it_removed)
{
    FOR_EACH_SEED (10) {
        struct invention invention = invent_stacks(false);
        for (unsigned which = 0; which < 64; which++) {
            AUTO(filter_release)
            struct filter filter = { .merge_threads = which & 16, .fold_recursion = which & 32 };
            struct choice choice;
            choice.keep = choose_pattern(&filter.keep, which & 1);
            choice.drop = choose_pattern(&filter.drop, which & 2);
            choice.focus = choose_pattern(&filter.focus, which & 4);
            choice.hide = choose_pattern(&filter.hide, which & 8);
            AUTO(profile_free)
            struct profile *profile = invention_profile(&invention, 1000),
                           *expected = filtered_by_hand(&invention, choice, &filter);
            filter_apply(&filter, profile);
            expect_same_stacks(profile, expected);
            EXPECT_WEIGHT(profile_total_weight(profile) / 1000 + stacks_noted_as_removed(profile),
                          invention_total(&invention));
        }
    }
}

static double number_without_commas(const char *text)
{
    char digits[64] = "", *end = digits;
    for (text += strspn(text, " "); strchr("0123456789.,", *text) && end < digits + 63; text++)
        if (*text != ',')
            *end++ = *text;
    return strtod(digits, NULL);
}

static double json_sum(const json_t *array, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        sum += json_number_value(key ? json_object_get(json_array_get(array, i), key)
                                     : json_array_get(array, i));
    return sum;
}

/* The count that a reader of the format would find in all. */
static double count_in(const struct output_format *format, const struct buffer *text,
                       double weight_per_count)
{
    AUTO(json_decref) json_t *json = json_loadb(text->data, text->size, 0, NULL);
    if (format == &output_json)
        return json_sum(json_object_get(json, "stacks"), "count");
    if (format == &output_speedscope)
        return json_sum(
                   json_object_get(json_array_get(json_object_get(json, "profiles"), 0), "weights"),
                   NULL) /
               weight_per_count;
    if (format == &output_svg)
        return number_without_commas(strstr(text->data, "<title>all (") + strlen("<title>all ("));
    double count = 0;
    if (format == &output_top) {
        for (const char *line = strchr(text->data, '\n'); line[1]; line = strchr(line + 1, '\n'))
            count += number_without_commas(strchr(line, '%') + 1);
        return count;
    }
    AUTO(profile_free)
    struct profile *profile = stacks_read_back(text, (struct input_options){ format->name });
    return profile_total_weight(profile) / profile->info.weight_per_count;
}

TEST(every_output_format_holds_all_the_weight_whatever_the_names)
{
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        double weight_per_count = invent_number(2) ? 1 : 10101010;
        AUTO(profile_free)
        struct profile *profile = invention_profile(&invention, weight_per_count);
        EXPECT_NO(outputs_flaw(profile));
        for (const struct output_format *const *format = output_formats; *format; format++) {
            AUTO(buffer_release) struct buffer text = stacks_written(*format, profile, NULL);
            double count = count_in(*format, &text, weight_per_count);
            if (!weights_agree(count, invention_total(&invention)))
                unit_fail(__FILE__, __LINE__, "%s holds %g of %g", (*format)->name, count,
                          invention_total(&invention));
        }
        AUTO(buffer_release) struct buffer stored = stacks_written(&output_pprof, profile, NULL);
        AUTO(profile_free)
        struct profile *copy = stacks_read_back(&stored, (struct input_options){ 0 });
        expect_same_stacks(copy, profile);
    }
}

TEST(a_difference_keeps_the_weight_of_both_runs)
{
    FOR_EACH_SEED (100) {
        struct invention earlier = invent_stacks(true), later = invent_stacks(false);
        memcpy(later.names, earlier.names, sizeof(later.names) / 2);
        AUTO(profile_free)
        struct profile *before = invention_profile(&earlier, 1),
                       *after = invention_profile(&later, 1);
        before->steps.count = after->steps.count = 0;
        diff_respell(before, diff_function_name);
        diff_respell(after, diff_without_hex);
        AUTO(free) double *aligned = diff_align(after, before);
        double total = 0;
        for (node_id id = 0; id < after->nodes.count; id++)
            total += aligned[id];
        EXPECT_WEIGHT(total, invention_total(&earlier));
        EXPECT_WEIGHT(profile_total_weight(after), invention_total(&later));
        EXPECT_NO(profile_flaw(after));
    }
}

#define START_NS (1773457920 * NS_PER_SECOND)

enum {
    DOMAIN = 199,
    PERIOD_NS = 10101010
};

/* A job as the agent hears it: the profile that is stored, and the records that are logged. */
struct recorded {
    struct assembly *assembly;
    struct event_log log;
};

static struct recorded record(const struct invention *invention, size_t max_bytes)
{
    AUTO(request_free) struct request *request = request_new();
    struct recorded recorded = { assembly_new(request, DETAIL_EVERYTHING),
                                 { DOMAIN, 1 << 30, UINT64_MAX } };
    recorded.assembly->profile->recording->max_bytes = max_bytes;
    recorded.assembly->profile->info.weight_per_count = PERIOD_NS;
    struct summary job = { .id = "J", .kind = "cpu", .weight_per_count = PERIOD_NS };
    for (unsigned i = 0; i < invention->count; i++) {
        const struct invented_stack *stack = &invention->stacks[i];
        AUTO(buffer_release) struct buffer text = { 0 };
        invention_add_stack(invention, stack, &text);
        unsigned first_tick = invent_number(BLOCK_TICKS), pid = 1 + invent_number(2);
        struct text_stack added = { { { pid, pid, "t", "/" },
                                      START_NS + i / 8 * NS_PER_SECOND + first_tick * BLOCK_TICK_NS,
                                      stack->count,
                                      (uint64_t)stack->count * PERIOD_NS },
                                    buffer_text(&text) };
        for (unsigned sample = 0; sample < stack->count; sample++)
            added.stack
                .ticks[first_tick + (sample ? invent_number(BLOCK_TICKS - first_tick) : 0)]++;
        AUTO(buffer_release) struct buffer bytes = { 0 };
        struct message message = text_stack_message(added, &bytes);
        EXPECT_OK(assembly_add(recorded.assembly, &message));
        struct block_head head;
        AUTO(block_release) struct block block = { 0 };
        EXPECT_OK(block_read_head(message.block, &head));
        EXPECT_OK(block_decode(&head, BLOCK_WHOLE_FRAMES, &block));
        /* Half of the records are as the first release wrote them. */
        event_records_stacks(&recorded.log, &job, &block,
                             i % 2 ? message.block : cursor_over(NULL, 0));
    }
    profile_show_recording(recorded.assembly->profile, NULL);
    return recorded;
}

static void recorded_release(struct recorded *recorded)
{
    assembly_free(recorded->assembly);
    event_log_release(&recorded->log);
}
DEFINE_AUTO_VALUE(recorded_release, struct recorded)

/* Every record comes twice, as from two archives that overlap. */
static struct profile *replayed(struct event_log *log, const char *keys, struct window window)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(filter_release) struct filter filter = { 0 };
    if (*keys)
        EXPECT_OK(conditions_parse(&filter.view.where, keys));
    struct selection selection = { .keys = request, .window = window, .where = &filter.view.where };
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    playback_want(playback, catalog_job(&catalog, "J"));
    const struct rights root = { .administrator = true };
    for (int archive = 0; archive < 2; archive++) {
        struct event_reader reader = { 0 };
        for (pmEventArray *array;
             (array = event_log_read(log, &reader, &root, 2000))->ea_nrecords;) {
            pmValueSet set = { metric_pmid(METRIC_EVENT_SAMPLES, DOMAIN),
                               1,
                               PM_VAL_SPTR,
                               { { .value.pval = (pmValueBlock *)array } } };
            EXPECT_OK(event_visit_result(&(pmResult){ .numpmid = 1, .vset = { &set } },
                                         playback_visitor(playback), &(uint64_t){ 0 }));
        }
        event_log_leave(log, &reader);
    }
    return playback_take(playback);
}

/* Takes both parts. */
static void expect_parts_of(const struct profile *whole, struct profile *one, struct profile *other)
{
    AUTO(free) double *others = diff_align(one, other);
    for (node_id id = 0; id < one->nodes.count; id++)
        one->nodes.items[id].weight += others[id];
    expect_same_stacks(one, whole);
    EXPECT_INT(one->info.quality.samples + other->info.quality.samples,
               whole->info.quality.samples);
    profile_free(one);
    profile_free(other);
}

TEST(replay_gives_the_stored_profile_whole_or_in_any_two_parts)
{
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        AUTO(recorded_release) struct recorded job = record(&invention, SIZE_MAX);
        const struct profile *stored = job.assembly->profile;
        EXPECT_WEIGHT(profile_total_weight(stored), invention_total(&invention) * PERIOD_NS);
        AUTO(profile_free) struct profile *whole = replayed(&job.log, "", WINDOW_OPEN);
        expect_same_stacks(whole, stored);

        uint64_t cut_ns = START_NS + invent_number(1000 + invention.count * 125) * NS_PER_MS;
        expect_parts_of(stored, replayed(&job.log, "", (struct window){ 0, cut_ns }),
                        replayed(&job.log, "", (struct window){ cut_ns, UINT64_MAX }));
        expect_parts_of(stored, replayed(&job.log, "pid=1", WINDOW_OPEN),
                        replayed(&job.log, "tid=2", WINDOW_OPEN));
    }
}

TEST(a_profile_that_runs_out_of_room_keeps_all_its_weight)
{
    AUTO(profile_free) struct profile *empty = profile_new();
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        AUTO(recorded_release)
        struct recorded job = record(&invention, recording_bytes(profile_recording(empty)) - 1 +
                                                     invent_number(10000));
        EXPECT_WEIGHT(profile_total_weight(job.assembly->profile),
                      invention_total(&invention) * PERIOD_NS);
        EXPECT_NO(profile_flaw(job.assembly->profile));
    }
}
