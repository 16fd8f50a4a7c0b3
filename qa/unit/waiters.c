#include "worker/waiters.h"

#include "support/unit.h"

enum {
    PID = 100
};

/* Its tid is PID + `inner_tid`, as in a container. */
static struct waiter *add(struct waiters *all, pid_t inner_tid, pid_t owner, bool is_confirmed)
{
    return waiters_add(all, (struct waiter){ PID, PID + inner_tid, inner_tid, .cgroup = 1,
                                             .owner_tid = owner, .repeats = is_confirmed,
                                             .stood_still = is_confirmed });
}

static unsigned deadlocked(struct waiters *all)
{
    unsigned bits = 0;
    waiters_link(all);
    ARRAY_EACH (waiter, &all->all)
        bits |= (unsigned)waiter->is_deadlocked << waiter->inner_tid;
    waiters_release(all);
    return bits;
}

TEST(those_who_wait_behind_a_cycle_are_not_part_of_it)
{
    struct waiters all = { 0 };
    add(&all, 1, 2, true);
    add(&all, 2, 3, true);
    add(&all, 3, 4, true);
    add(&all, 4, 2, true);
    add(&all, 5, 4, true);
    add(&all, 6, 7, true);
    EXPECT(deadlocked(&all) == (1 << 2 | 1 << 3 | 1 << 4));
}

TEST(a_cycle_is_no_deadlock_if_one_member_moved_or_will_give_up)
{
    struct waiters all = { 0 };
    add(&all, 1, 2, true);
    add(&all, 2, 1, false)->repeats = 4;
    add(&all, 3, 4, true);
    add(&all, 4, 3, true)->is_timed = true;
    EXPECT(deadlocked(&all) == 0);
}

TEST(threads_that_take_turns_at_one_lock_are_no_cycle)
{
    struct waiters all = { 0 };
    add(&all, 1, 2, true)->lock = 0x1000;
    add(&all, 2, 1, true)->lock = 0x1000;
    EXPECT(deadlocked(&all) == 0);
}

TEST(a_number_means_no_thread_of_another_container)
{
    struct waiters all = { 0 };
    add(&all, 1, 2, true);
    waiters_add(&all, (struct waiter){ 200, 202, 2, .cgroup = 2, .owner_tid = 1, .repeats = 1,
                                       .stood_still = true });
    EXPECT(deadlocked(&all) == 0);
}
