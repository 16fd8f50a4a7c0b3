/* The joins of kind=lock and kind=offwake. Times are in milliseconds, and a stack is one letter. */
#include "base/clock.h"
#include "kinds/waits/tid_filter.h"
#include "support/unit.h"
#include "worker/blame/lock_join.h"
#include "worker/blame/wake_join.h"

#include <math.h>

enum {
    LOCK = 77,
    NO_WAIT = 0,
};

#define MS(number) ((uint64_t)((number) * (double)NS_PER_MS))

struct scene {
    struct causes causes;
    struct lock_join locks;
    struct wake_join wakes;
    uint32_t kept;
    double blamed[128][128]; /* by waiter and cause; a word counts as its first letter */
    uint64_t total;
};

static void note_part(void *context, const struct waited *part, const struct cause *cause)
{
    struct scene *scene = context;
    EXPECT(part->weight && part->weight % NS_PER_US == 0 && part->count);
    scene->blamed[part->waiter->stack.frames.items[0]]
                 [cause->stack ? cause->stack->stack.frames.items[0] % 128 : cause->word[3]] +=
        (double)part->weight / NS_PER_MS;
    scene->total += part->weight;
}

/* The third letters of the words. */
#define UNKNOWN FRAME_UNKNOWN_HOLDER[3]
#define UNSAMPLED FRAME_STACKLESS[3]
#define ASLEEP FRAME_STILL_ASLEEP[3]
#define OUTSIDE FRAME_OUTSIDE_TARGET[3]

static struct scene *scene_new(void)
{
    struct scene *scene = xcalloc(1, sizeof(*scene));
    scene->causes = (struct causes){ note_part, scene };
    scene->locks.causes = scene->wakes.causes = &scene->causes;
    return scene;
}

static void scene_free(struct scene *scene)
{
    lock_join_release(&scene->locks);
    wake_join_release(&scene->wakes);
    causes_forget(&scene->causes);
    free(scene);
}
DEFINE_AUTO(scene_free, struct scene *)

#define EXPECT_BLAMED(waiter, cause, milliseconds)                                                 \
    assert_float_equal(scene->blamed[waiter][(int)(cause)], milliseconds, 0.01)

static struct shared_stack *stack_of(frame_id letter, pid_t tid)
{
    return shared_stack_new(&(struct composed){ { &letter, 1, 1 }, .pid = 1, .tid = tid }, letter);
}

/* The thread's alias is its tid. */
static uint32_t add_thread(struct scene *scene, frame_id letter, pid_t tid, double at,
                           uint64_t awaited, bool may_be_unowned)
{
    struct lock_stack stack = { stack_of(letter, tid), awaited ? stack_of(letter, tid) : NULL,
                                MS(at), awaited, may_be_unowned };
    *ARRAY_PUSH(&stack.aliases) = tid;
    lock_join_add_stack(&scene->locks, ++scene->kept, &stack);
    return scene->kept;
}

static struct feed_charge sleep_of(uint32_t kept, double from, double to)
{
    return (struct feed_charge){
        kept, CHARGE_SLEEPING, MS(from), MS(to), .weight = MS(to) - MS(from), .count = 1
    };
}

static void spend(struct scene *scene, uint32_t kept, double from, double to, bool ends)
{
    struct feed_charge charge = sleep_of(kept, from, to);
    lock_join_charge(&scene->locks, &charge);
    if (ends)
        lock_join_discard(&scene->locks, kept);
}

static void wait_for_lock(struct scene *scene, char letter, pid_t tid, double from, double to)
{
    spend(scene, add_thread(scene, letter, tid, from, LOCK, false), from, to, true);
}

static void see_owner(struct scene *scene, pid_t tid, double at)
{
    lock_join_add_ownership(&scene->locks, (struct ownership){ LOCK, tid, 1, tid, MS(at) });
}

static void sleep_holding(struct scene *scene, char letter, pid_t tid, double from, double to)
{
    spend(scene, add_thread(scene, letter, tid, from, NO_WAIT, false), from, to, true);
    see_owner(scene, tid, (from + to) / 2);
}

static void run_holding(struct scene *scene, frame_id letter, pid_t tid, double at, double weight)
{
    struct lock_stack stack = { stack_of(letter, tid), .time_ns = MS(at) };
    *ARRAY_PUSH(&stack.held) = LOCK;
    lock_join_add_stack(&scene->locks, ++scene->kept, &stack);
    lock_join_charge(&scene->locks,
                     &(struct feed_charge){ scene->kept, CHARGE_PLAIN, MS(at), MS(at),
                                            .weight = MS(weight), .count = 1 });
    lock_join_discard(&scene->locks, scene->kept);
}

static void release(struct scene *scene, char letter, pid_t tid, pid_t woken, double at)
{
    AUTO(shared_stack_free) struct shared_stack *waker = stack_of(letter, tid);
    lock_join_add_wake(&scene->locks, (struct wake){ woken, MS(at), 1, waker });
}

TEST(the_blame_is_split_at_each_handover)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    sleep_holding(scene, 'A', 1, 0, 40);
    sleep_holding(scene, 'B', 2, 40, 50);
    wait_for_lock(scene, 'V', 2, 20, 40);
    wait_for_lock(scene, 'W', 3, 10, 50);
    lock_join_flush(&scene->locks, MS(1000), false);
    EXPECT_BLAMED('V', 'A', 20);
    EXPECT_BLAMED('W', 'A', 30);
    EXPECT_BLAMED('W', 'B', 10);
    EXPECT_INT(scene->total, MS(60));
}

TEST(a_hold_that_keeps_nobody_waiting_is_not_blamed)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    sleep_holding(scene, 'A', 1, 0, 900);
    sleep_holding(scene, 'B', 2, 900, 910);
    wait_for_lock(scene, 'W', 3, 900, 915);
    lock_join_flush(&scene->locks, MS(1000), false);
    EXPECT_BLAMED('W', 'B', 15);
}

TEST(a_thread_that_sleeps_after_it_has_let_go_is_not_blamed)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    see_owner(scene, 1, 5);
    spend(scene, add_thread(scene, 'A', 1, 6, NO_WAIT, false), 6, 50, true);
    wait_for_lock(scene, 'W', 3, 0, 50);
    lock_join_flush(&scene->locks, MS(1000), false);
    EXPECT_BLAMED('W', UNSAMPLED, 50);
}

TEST(one_sighting_names_the_holder_of_a_deadlock_for_every_second)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    uint32_t holder = add_thread(scene, 'A', 1, 0, NO_WAIT, false);
    uint32_t waiter = add_thread(scene, 'W', 2, 0, LOCK, false);
    see_owner(scene, 1, 1);
    for (int second = 0; second < 100; second++) {
        spend(scene, holder, second * 1000, (second + 1) * 1000, false);
        spend(scene, waiter, second * 1000, (second + 1) * 1000, false);
        lock_join_flush(&scene->locks, MS((second + 1) * 1000), false);
        EXPECT_BLAMED('W', 'A', (second + 1) * 1000);
    }
}

/* Of each 4 ms of waiting, a holder that runs causes 3, and is sampled once in 10 such times. */
TEST(holders_that_are_seldom_sampled_get_their_share_beside_those_that_sleep)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    for (int second = 0; second < 200; second++) {
        double at = second * 1000;
        sleep_holding(scene, 'S', 1, at, at + 1);
        if (second % 3 == 0)
            run_holding(scene, 'R', 2, at + 2, 9);
        wait_for_lock(scene, 'W', 3, at, at + 4);
        lock_join_flush(&scene->locks, MS(at + 1000), false);
    }
    EXPECT_INT(scene->total, MS(800));
    EXPECT(fabs(scene->blamed['W']['R'] / 8 - 75) < 15);
}

TEST(thousands_of_holders_keep_the_total_and_their_shares)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    for (int i = 0; i < 4000; i++)
        run_holding(scene, (i % 4 ? 'A' : 'B') + 128 * i, 1, i / 4.0, 0.25);
    for (pid_t tid = 2; tid < 202; tid++)
        wait_for_lock(scene, 'W', tid, 0, 1000);
    lock_join_flush(&scene->locks, MS(1000), true);
    EXPECT_INT(scene->total, MS(200000));
    EXPECT(fabs(scene->blamed['W']['A'] / 2000 - 75) < 3);
}

TEST(a_lock_without_an_owner_is_blamed_on_each_release_however_late)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    scene->locks.sees_wakes = true;
    uint32_t first = add_thread(scene, 'V', 2, 0, LOCK, true),
             second = add_thread(scene, 'W', 3, 0, LOCK, true);
    spend(scene, first, 0, 1000, false);
    spend(scene, second, 0, 1000, false);
    lock_join_flush(&scene->locks, MS(1000), false);
    EXPECT_INT(scene->total, 0);

    release(scene, 'A', 1, 2, 1500);
    spend(scene, first, 1000, 1500, true);
    spend(scene, second, 1000, 2000, false);
    lock_join_flush(&scene->locks, MS(2000), false);
    release(scene, 'B', 2, 3, 2100);
    spend(scene, second, 2000, 2100, true);
    lock_join_flush(&scene->locks, MS(3000), false);
    EXPECT_BLAMED('V', 'A', 1500);
    EXPECT_BLAMED('W', 'A', 1500);
    EXPECT_BLAMED('W', 'B', 600);
}

/* Four threads take turns, and a hold by L lasts three times as long as one by S. Threads 1 and 2
 * are watched, and only two of their waits have stacks. */
TEST(above_the_budget_a_release_weighs_its_own_hold_and_needs_no_waiter)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    scene->locks.sees_wakes = true;
    uint32_t waiter = add_thread(scene, 'W', 2, 1, LOCK, true);
    add_thread(scene, 'W', 2, 17, LOCK, true);
    double now = 1;
    for (unsigned turn = 0; turn < 200; turn++) {
        pid_t tid = 1 + turn % 4, woken = 1 + (turn + 1) % 4;
        bool is_long = (turn + turn / 4) % 2;
        now += is_long ? 6 : 2;
        AUTO(shared_stack_free) struct shared_stack *waker = stack_of(is_long ? 'L' : 'S', tid);
        if (woken <= 2)
            lock_join_add_wake(&scene->locks,
                               (struct wake){ woken, MS(now), 1, waker, tid <= 2 ? 1 : MS(now) });
    }
    lock_join_charge(&scene->locks,
                     &(struct feed_charge){ waiter, CHARGE_SLEEPING, MS(now), MS(now),
                                            .weight = MS(400), .count = 1, .is_spread = true });
    lock_join_flush(&scene->locks, MS(1000), true);
    EXPECT_INT(scene->total, MS(400));
    assert_float_equal(scene->blamed['W']['L'], 300, 2);
}

TEST(without_wake_ups_such_a_holder_is_unknown_and_never_guessed)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    sleep_holding(scene, 'A', 1, 0, 10);
    spend(scene, add_thread(scene, 'W', 2, 0, LOCK, true), 0, 100, true);
    lock_join_flush(&scene->locks, MS(1000), false);
    EXPECT_BLAMED('W', 'A', 10);
    EXPECT_BLAMED('W', UNKNOWN, 90);
}

static uint32_t fall_asleep(struct scene *scene, char letter, pid_t tid, double at, uint32_t flags)
{
    AUTO(shared_stack_free) struct shared_stack *stack = stack_of(letter, tid);
    wake_join_add_sleep(
        &scene->wakes,
        &(struct sample){ MS(at), .tid = tid, .flags = flags, .kept = ++scene->kept }, stack);
    return scene->kept;
}

static void sleep_on(struct scene *scene, uint32_t kept, double from, double to, bool ends)
{
    struct feed_charge charge = sleep_of(kept, from, to);
    wake_join_charge(&scene->wakes, &charge);
    if (ends)
        wake_join_discard(&scene->wakes, kept);
}

static void sleep_whole(struct scene *scene, char letter, pid_t tid, double from, double to)
{
    sleep_on(scene, fall_asleep(scene, letter, tid, from, SAMPLE_AT_SWITCH), from, to, true);
}

static void wake(struct scene *scene, char letter, pid_t woken, double at, double watched)
{
    AUTO(shared_stack_free) struct shared_stack *waker = stack_of(letter, 99);
    wake_join_add_wake(&scene->wakes, (struct wake){ woken, MS(at), MS(watched), waker });
}

TEST(each_sleep_gets_its_own_waker_in_whatever_order_they_come)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    wake(scene, 'B', 1, 49, 0);
    sleep_whole(scene, 'W', 1, 10, 40);
    wake(scene, 'C', 2, 20, 0);
    wake(scene, 'A', 1, 39, 0);
    sleep_whole(scene, 'W', 1, 41, 51);
    sleep_whole(scene, 'W', 2, 15, 20);
    wake_join_flush(&scene->wakes, MS(1000), false);
    EXPECT_BLAMED('W', 'A', 30);
    EXPECT_BLAMED('W', 'B', 10);
    EXPECT_BLAMED('W', 'C', 5);
}

TEST(a_thread_can_be_woken_before_it_has_left_its_cpu)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    wake(scene, 'A', 1, 9.999, 0);
    sleep_whole(scene, 'W', 1, 10, 11);
    sleep_whole(scene, 'V', 1, 12, 20);
    wake(scene, 'B', 1, 19, 0);
    wake_join_flush(&scene->wakes, MS(1000), false);
    EXPECT_BLAMED('W', 'A', 1);
    EXPECT_BLAMED('V', 'B', 8);
}

TEST(a_long_sleep_waits_for_its_waker_even_if_its_stack_is_taken_again)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    uint32_t first = fall_asleep(scene, 'W', 1, 0, SAMPLE_AT_SWITCH),
             idle = fall_asleep(scene, 'I', 2, 0, 0);
    sleep_on(scene, first, 0, 1000, false);
    wake_join_flush(&scene->wakes, MS(1000), false);
    uint32_t again = fall_asleep(scene, 'W', 1, 1000, 0);
    wake_join_discard(&scene->wakes, first);
    for (int second = 1; second < 10; second++) {
        sleep_on(scene, again, second * 1000, (second + 1) * 1000, false);
        wake_join_flush(&scene->wakes, MS((second + 1) * 1000), false);
    }
    wake(scene, 'A', 1, 10100, 0);
    sleep_on(scene, again, 10000, 10100, true);
    sleep_on(scene, idle, 0, 11000, true);
    wake_join_flush(&scene->wakes, MS(11000), true);
    EXPECT_BLAMED('W', 'A', 10100);
    EXPECT_BLAMED('I', ASLEEP, 11000);
}

TEST(a_sleep_that_was_not_watched_is_divided_by_the_lengths_of_those_that_were)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    sleep_whole(scene, 'W', 1, 0, 500);
    sleep_whole(scene, 'V', 2, 0, 100);
    sleep_whole(scene, 'W', 1, 600, 603);
    wake(scene, 'A', 1, 603, 599);
    sleep_whole(scene, 'W', 1, 604, 605);
    wake(scene, 'B', 1, 605, 599);
    wake(scene, 'C', 2, 605, 599);
    wake_join_flush(&scene->wakes, MS(1000), true);
    EXPECT_BLAMED('W', 'A', 378);
    EXPECT_BLAMED('W', 'B', 126);
    EXPECT_BLAMED('V', UNSAMPLED, 100);
}

TEST(a_wake_up_that_an_owner_may_not_see_is_not_laid_on_their_own_threads)
{
    AUTO(scene_free) struct scene *scene = scene_new();
    uint32_t flags = SAMPLE_AT_SWITCH | SAMPLE_OF_OWN_WAKES;
    sleep_on(scene, fall_asleep(scene, 'W', 1, 0, flags), 0, 10, true);
    wake(scene, 'A', 1, 9, 0);
    sleep_on(scene, fall_asleep(scene, 'W', 1, 20, flags), 20, 50, true);
    wake_join_flush(&scene->wakes, MS(1000), false);
    EXPECT_BLAMED('W', 'A', 10);
    EXPECT_BLAMED('W', OUTSIDE, 30);
}

TEST(a_filter_has_ranges_of_threads_and_stays_short)
{
    AUTO(free)
    char *few =
        tid_filter_of(&(pid_list){ (pid_t[]){ 12, 10, 11, 40 }, 4, 4 }, &(pid_list){ 0 }, 99);
    EXPECT_STR(few, "((pid >= 10 && pid <= 12) || (pid >= 40 && pid <= 40) || pid > 99)");

    pid_t many[3000];
    for (size_t i = 0; i < COUNT_OF(many); i++)
        many[i] = (pid_t)(1000000 + 2 * i + i / 100 * (i / 100) * 1000);
    AUTO(free)
    char *merged = tid_filter_of(&(pid_list){ many, COUNT_OF(many), COUNT_OF(many) },
                                 &(pid_list){ (pid_t[]){ 5, 1000001 }, 2, 2 }, 0);
    size_t ranges = 0;
    for (const char *at = merged; (at = strstr(at, ">=")); at++)
        ranges++;
    EXPECT_INT(ranges, TID_FILTER_RANGES);
    EXPECT_CONTAINS(merged, "((pid >= 1000000 && ");
    EXPECT_CONTAINS(merged, "pid <= 1846998)) && pid != 1000001");
}
