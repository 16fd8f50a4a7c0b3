#include "collector/assembly.h"
#include "support/text_blocks.h"
#include "support/unit.h"

static struct assembly *new_assembly(const char *words)
{
    AUTO(request_free) struct request *request = request_new();
    EXPECT_OK(request_parse(request, words));
    return assembly_new(request, DETAIL_EVERYTHING);
}

static void add_stack(struct assembly *assembly, const char *stack, uint64_t count)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct message message = text_stack_message(
        text_stack_at(2000, (struct block_thread){ 7, 7, "t", "/" }, stack, count, count * 10),
        &bytes);
    EXPECT_OK(assembly_add(assembly, &message));
}

static double weight_of(struct profile *profile, const char *stack)
{
    node_id leaf = profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), 0);
    return profile->nodes.items[leaf].weight;
}

TEST(messages_become_a_profile_that_says_how_it_was_measured)
{
    AUTO(assembly_free) struct assembly *assembly = new_assembly("hz=100 title='A title'");
    struct message started = { MESSAGE_STARTED, 1000, .started = { "redis (pid 7)", 10 } },
                   note = { MESSAGE_NOTE, .text = "No symbols." },
                   finished = { MESSAGE_FINISHED, 3000, .quality = { .samples = 99, .lost = 4 } };
    EXPECT_OK(assembly_add(assembly, &started));
    add_stack(assembly, "redis;main", 2);
    add_stack(assembly, "redis;main", 3);
    EXPECT_OK(assembly_add(assembly, &note));
    EXPECT_OK(assembly_add(assembly, &finished));
    EXPECT(assembly->finished);

    AUTO(profile_free) struct profile *profile = assembly_take(assembly);
    EXPECT_INT(weight_of(profile, "redis;main"), 50);
    EXPECT_STR(profile->info.target, "redis (pid 7)");
    EXPECT_STR(profile->info.title, "A title");
    EXPECT_INT(profile->info.end_ns - profile->info.start_ns, 2000);
    EXPECT_INT(profile->info.quality.samples, 5);
    EXPECT_INT(profile->info.quality.lost, 4);
    EXPECT_INT(profile->notes.count, 1);
}

TEST(a_failure_is_the_collectors_own_error)
{
    AUTO(assembly_free) struct assembly *assembly = new_assembly("");
    struct message failed = { MESSAGE_FAILED, .failure = { ERROR_DENIED, "not yours" } };
    EXPECT_ERROR(assembly_add(assembly, &failed), ERROR_DENIED, "not yours");
}

TEST(past_the_limit_new_stacks_overflow_and_no_weight_is_lost)
{
    AUTO(assembly_free) struct assembly *assembly = new_assembly("");
    add_stack(assembly, "app;main;known", 1);
    assembly->profile->recording->max_bytes = 0;
    add_stack(assembly, "app;main;known", 1);
    add_stack(assembly, "app;main;new;deeper", 3);
    add_stack(assembly, "app;main;[overflow];forged", 4);
    add_stack(assembly, "other;main", 5);

    AUTO(profile_free) struct profile *profile = assembly_take(assembly);
    EXPECT_INT(profile->nodes.count, 6);
    EXPECT_INT(weight_of(profile, "app;main;known"), 20);
    EXPECT_INT(weight_of(profile, "app;main;[overflow]"), 70);
    EXPECT_INT(weight_of(profile, "[overflow]"), 50);
    EXPECT_CONTAINS(profile->notes.items[0], "stacks of 12 samples");
}

TEST(detail_is_given_up_before_any_stack_is)
{
    AUTO(assembly_free) struct assembly *assembly = new_assembly("");
    struct recording *recording = assembly->profile->recording;
    add_stack(assembly, "app;f (a.py:1@2)_[j];~loop", 1);
    add_stack(assembly, "app;f (a.py:1@3)_[j];~loop", 1);
    EXPECT_INT(recording->samples.count, 2);
    recording->max_bytes = recording_bytes(recording) * 3 / 2;
    add_stack(assembly, "app;f (a.py:1@4)_[j];~loop;new", 1);
    EXPECT_INT(recording->samples.count, 2);

    AUTO(profile_free) struct profile *profile = assembly_take(assembly);
    EXPECT_INT(weight_of(profile, "app;f (a.py:1)_[j]"), 20);
    EXPECT_INT(weight_of(profile, "app;f (a.py:1)_[j];new"), 10);
    EXPECT_CONTAINS(profile->notes.items[0], "too large to keep its labels and lines");
}
