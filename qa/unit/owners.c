#include "analysis/owners.h"

#include "support/unit.h"

static void expect_owner(const char *kind, const char *stack, const char *expected)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    profile->info.kind = profile_kind_find(kind);
    node_id leaf = profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), 1);
    AUTO(free) node_id *owners = owners_of(profile);
    EXPECT_STR(names_text(profile->names, profile->nodes.items[owners[leaf]].name), expected);
}

TEST(memory_belongs_to_the_caller_of_the_allocators_wrappers)
{
    expect_owner("heap", "redis;main;dictAdd;zmalloc_usable;malloc", "dictAdd");
    expect_owner("alloc", "postgres;makeNode;palloc0;AllocSetAlloc;malloc", "makeNode");
    expect_owner("alloc", "app;main;allocate_buffers;operator new;malloc", "allocate_buffers");
    expect_owner("heap", "app;[first touch];main;load;[libjemalloc.so.2+0x10];memset", "load");
}

TEST(memory_without_a_stack_and_cpu_time_stay_where_they_are)
{
    expect_owner("heap", "app;[not attributed]", "[not attributed]");
    expect_owner("cpu", "redis;main;dictAdd;zmalloc", "zmalloc");
}
