#include "kinds/calls/call_weights.h"

#include "base/clock.h"
#include "model/frame.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    SHARE_AFTER_MS = 200,
    GIVE_UP_AFTER_MS = 1000, /* of waiting for a stack */
    FORGET_AFTER_MS = 10000,
    MAX_IDLE_WITNESSES = 1000,
    MAX_ACCOUNTS = 4096, /* beyond this, new ones tell only processes and reasons apart */
};

struct account {
    enum charge_reason reason;
    int64_t owed; /* below 0 while a stack has come and its call's own record has not */
    uint64_t in_burst;
    uint64_t since_ns, latest_ns;
    uint32_t bare;     /* a kept sample with no frames */
    uint32_t fallback; /* the last witness, or 0 */
    ARRAY(struct witness) witnesses;
};

static struct account *new_account(struct call_weights *call_weights, const struct sample *sample,
                                   enum charge_reason reason)
{
    struct sample bare = { .time_ns = sample->time_ns, .pid = sample->pid, .tid = sample->tid };
    struct account *account = xmalloc(sizeof(*account));
    *account = (struct account){ reason, .bare = drainer_keep_own(call_weights->drainer, &bare) };
    return account;
}

static struct account *account_of(struct call_weights *call_weights, const struct sample *sample,
                                  struct ended_call call)
{
    /* A pid has 22 bits. Sizes within a factor of four are alike. */
    uint64_t size = 1 + (63 - __builtin_clzll(call.weight)) / 2;
    uint64_t wide_key = (uint64_t)sample->pid << 10 | call.reason << 6;
    uint64_t key = (uint64_t)call.caller << 32 | wide_key | size;
    struct account *account = map_pointer(&call_weights->accounts, key);
    if (!account && call_weights->accounts.count >= MAX_ACCOUNTS)
        account = map_pointer(&call_weights->accounts, key = wide_key);
    if (!account)
        map_set_pointer(&call_weights->accounts, key,
                        account = new_account(call_weights, sample, call.reason));
    account->since_ns = account->since_ns ? account->since_ns : sample->time_ns;
    account->latest_ns = sample->time_ns;
    return account;
}

void call_weights_count(struct call_weights *call_weights, const struct sample *sample,
                        struct ended_call call)
{
    struct account *account = account_of(call_weights, sample, call);
    if (call_weights->in_bursts) {
        account->in_burst += call.weight;
        return;
    }
    account->owed += (int64_t)call.weight;
    call_weights->calls++;
    call_weights->weight += call.weight;
}

void call_weights_repeat(struct call_weights *call_weights, double times)
{
    MAP_EACH (entry, &call_weights->accounts) {
        struct account *account = entry->value.pointer;
        int64_t weight = llround((double)account->in_burst * times);
        if (weight && !account->since_ns)
            account->since_ns = call_weights->drainer->drained_ns;
        account->owed += weight;
        call_weights->weight += weight;
    }
}

void call_weights_reset(struct call_weights *call_weights, bool in_bursts)
{
    MAP_EACH (entry, &call_weights->accounts)
        ((struct account *)entry->value.pointer)->in_burst = 0;
    call_weights->in_bursts = in_bursts;
}

void call_weights_witness(struct call_weights *call_weights, const struct taken *taken,
                          struct ended_call call)
{
    struct sample *sample = &taken->data->sample;
    struct account *account = account_of(call_weights, sample, call);
    struct witness witness = { drainer_keep(call_weights->drainer, sample), call.reason,
                               sample->time_ns, call.weight };
    call_weights->stacks += !call_weights->in_bursts;
    if (taken->event->period == 1 && !call_weights->in_bursts) {
        account->owed -= (int64_t)call.weight;
        *ARRAY_PUSH(&call_weights->exact) = witness;
    } else {
        *ARRAY_PUSH(&account->witnesses) = witness;
    }
}

static void charge(struct call_weights *call_weights, struct witness witness)
{
    if (witness.weight)
        drainer_charge(call_weights->drainer,
                       (struct feed_charge){ witness.kept, witness.reason, witness.time_ns,
                                             witness.time_ns, witness.weight, .count = 1 });
}

/* A sample that is still being held must not be hurried. */
static void charge_exact(struct call_weights *call_weights, uint64_t before_ns)
{
    size_t waiting = 0;
    ARRAY_EACH (witness, &call_weights->exact) {
        if (witness->time_ns >= before_ns) {
            call_weights->exact.items[waiting++] = *witness;
            continue;
        }
        charge(call_weights, *witness);
        drainer_discard(call_weights->drainer, witness->kept);
    }
    call_weights->exact.count = waiting;
}

static void share(struct call_weights *call_weights, struct account *account)
{
    uint64_t seen = 0, owed = account->owed;
    ARRAY_EACH (witness, &account->witnesses)
        seen += witness->weight;
    ARRAY_EACH (witness, &account->witnesses) {
        uint64_t part = (unsigned __int128)owed * witness->weight / MAX(seen, 1);
        seen -= witness->weight;
        owed -= part;
        witness->weight = part;
        charge(call_weights, *witness);
        drainer_discard(call_weights->drainer, account->fallback);
        account->fallback = witness->kept;
    }
    account->witnesses.count = 0;
}

static void charge_without_witness(struct call_weights *call_weights, const struct account *account)
{
    bool known = account->fallback;
    call_weights->unsampled_weight += known ? 0 : account->owed;
    charge(call_weights, (struct witness){ known ? account->fallback : account->bare,
                                           known ? account->reason : CHARGE_STACKLESS,
                                           account->latest_ns, account->owed });
}

static void settle_account(struct call_weights *call_weights, struct account *account, uint64_t now)
{
    uint64_t patience_ms = account->witnesses.count ? SHARE_AFTER_MS : GIVE_UP_AFTER_MS;
    if (account->owed > 0 && now >= account->since_ns + patience_ms * NS_PER_MS) {
        if (account->witnesses.count)
            share(call_weights, account);
        else
            charge_without_witness(call_weights, account);
        account->owed = 0;
    }
    /* Bursts of a kind that is drawn from the clock bring stacks and no weight. */
    if (!account->owed && account->witnesses.count > MAX_IDLE_WITNESSES)
        share(call_weights, account);
    if (!account->owed && !account->witnesses.count)
        account->since_ns = 0;
}

static void free_account(struct account *account)
{
    free(account->witnesses.items);
    free(account);
}

static void forget_account(struct call_weights *call_weights, uint64_t key)
{
    struct account *account = map_remove(&call_weights->accounts, key);
    ARRAY_EACH (witness, &account->witnesses)
        drainer_discard(call_weights->drainer, witness->kept);
    drainer_discard(call_weights->drainer, account->bare);
    drainer_discard(call_weights->drainer, account->fallback);
    free_account(account);
}

static void settle_up_to(struct call_weights *call_weights, uint64_t now)
{
    charge_exact(call_weights, now);
    ARRAY(uint64_t) idle = { 0 };
    MAP_EACH (entry, &call_weights->accounts) {
        struct account *account = entry->value.pointer;
        settle_account(call_weights, account, now);
        if (now >= account->latest_ns + FORGET_AFTER_MS * NS_PER_MS)
            *ARRAY_PUSH(&idle) = entry->key;
    }
    ARRAY_EACH (key, &idle)
        forget_account(call_weights, *key);
    free(idle.items);
}

void call_weights_settle(struct call_weights *call_weights)
{
    settle_up_to(call_weights, call_weights->drainer->drained_ns);
}

void call_weights_close(struct call_weights *call_weights)
{
    settle_up_to(call_weights, UINT64_MAX);
    struct queue *queue = call_weights->drainer->queue;
    if (call_weights->stacks < call_weights->calls && !call_weights->in_bursts)
        queue_note(queue,
                   "How the total divides among stacks is an estimate, from %" PRIu64
                   " of the %" PRIu64 " calls. period=1 takes every one, at a higher cost.",
                   call_weights->stacks, call_weights->calls);
    if (call_weights->unsampled_weight)
        queue_note(
            queue,
            "%.2g%% of the total is under " FRAME_STACKLESS
            ": rare calls, like which none had its stack taken.",
            MIN(99, 100 * (double)call_weights->unsampled_weight / (double)call_weights->weight));
}

void call_weights_release(struct call_weights *call_weights)
{
    MAP_EACH (entry, &call_weights->accounts)
        free_account(entry->value.pointer);
    map_release(&call_weights->accounts);
    free(call_weights->exact.items);
}
