#include "analysis/merge.h"

#include "support/stacks.h"

static struct profile *sampled(unsigned hz, const char *stack, unsigned samples)
{
    struct profile *profile = profile_new();
    struct profile_info *info = &profile->info;
    info->kind = profile_kind_find("cpu");
    info->hz = hz;
    info->weight_per_count = info->sample_weight = 1e9 / hz;
    info->quality = (struct quality){ samples, 1, 2, 3, 4 };
    profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), samples * 1e9 / hz);
    return profile;
}

TEST(a_second_of_cpu_weighs_the_same_at_any_rate)
{
    AUTO(profile_free) struct profile *slow = sampled(20, "app;slow", 20);
    AUTO(profile_free) struct profile *fast = sampled(100, "app;fast", 100);
    AUTO(profile_free) struct profile *sum = merge_begin((struct detail){ 0 }, SIZE_MAX);
    EXPECT_OK(merge_profile(sum, slow, NULL));
    EXPECT_OK(merge_profile(sum, fast, NULL));
    merge_end(sum);
    AUTO(free) char *text = stacks_text(sum);
    EXPECT_STR(text, "app;fast 100\napp;slow 100\n");
    EXPECT(sum->info.hz == 100);
    EXPECT(sum->info.sample_weight == 30e6);
    EXPECT(
        !memcmp(&sum->info.quality, &(struct quality){ 120, 2, 4, 6, 8 }, sizeof(struct quality)));
}

TEST(past_the_limit_new_stacks_are_cut_short_and_keep_their_weight)
{
    AUTO(profile_free) struct profile *known = sampled(100, "app;main;work", 1);
    AUTO(profile_free) struct profile *other = sampled(100, "app;main;rest;deep", 5);
    AUTO(profile_free) struct profile *sum = merge_begin((struct detail){ 0 }, SIZE_MAX);
    EXPECT_OK(merge_profile(sum, known, NULL));
    sum->recording->max_bytes = 0;
    EXPECT_OK(merge_profile(sum, known, NULL));
    EXPECT_OK(merge_profile(sum, other, NULL));
    merge_end(sum);
    AUTO(free) char *text = stacks_text(sum);
    EXPECT_STR(text, "app;main;[overflow] 5\napp;main;work 2\n");
    EXPECT(sum->notes.count == 1);
}

TEST(another_kind_is_refused_and_changes_nothing)
{
    AUTO(profile_free) struct profile *cpu = sampled(100, "app;work", 1);
    AUTO(profile_free) struct profile *other = sampled(100, "app;wait", 1);
    AUTO(profile_free) struct profile *sum = merge_begin((struct detail){ 0 }, SIZE_MAX);
    other->info.kind = &(struct profile_kind){ .name = "other" };
    EXPECT_OK(merge_profile(sum, cpu, NULL));
    AUTO(error_free) struct error *err = merge_profile(sum, other, NULL);
    EXPECT(err && strstr(err->message, "kind=other"));
    merge_end(sum);
    EXPECT(sum->info.quality.samples == 1 && sum->nodes.count == 3);
}

TEST(processes_below_a_host_are_still_merged)
{
    AUTO(profile_free) struct profile *profile = sampled(100, "[container 7];app2;sha1", 1);
    AUTO(profile_free) struct profile *sum = merge_begin((struct detail){ 0 }, SIZE_MAX);
    EXPECT_OK(merge_profile(sum, profile, "web1"));
    merge_end(sum);
    filter_apply(&(struct filter){ .merge_threads = true }, sum);
    AUTO(free) char *text = stacks_text(sum);
    EXPECT_STR(text, "[host web1];[container 7];app*;sha1 1\n");
}
