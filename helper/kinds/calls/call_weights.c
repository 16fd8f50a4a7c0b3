#include "kinds/calls/call_weights.h"

#include "base/clock.h"
#include "model/frame.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SHARE_AFTER_MS = 200,
    GIVE_UP_AFTER_MS = 1000, /* of waiting for a stack */
    FORGET_AFTER_MS = 10000,
    MAX_ACCOUNTS = 4096, /* beyond this, new ones tell only processes and reasons apart */
};

struct account {
    enum charge_reason reason;
    int64_t owed; /* below 0 while a stack has come and its call's own record has not */
    uint64_t since_ns, latest_ns;
    uint32_t bare;     /* a kept sample with no frames */
    uint32_t fallback; /* the last witness, or 0 */
    ARRAY(struct witness) witnesses;
};

static struct account *new_account(struct books *books, const struct sample *sample,
                                   enum charge_reason reason)
{
    struct sample bare = { .time_ns = sample->time_ns, .pid = sample->pid, .tid = sample->tid };
    struct account *account = xmalloc(sizeof(*account));
    *account = (struct account){ reason, .bare = drainer_keep_own(books->drainer, &bare) };
    return account;
}

static struct account *account_of(struct books *books, const struct sample *sample,
                                  struct ended_call call)
{
    /* A pid has 22 bits. Sizes within a factor of four are alike. */
    uint64_t size = 1 + (63 - __builtin_clzll(call.weight)) / 2;
    uint64_t wide_key = (uint64_t)sample->pid << 10 | call.reason << 6;
    uint64_t key = (uint64_t)call.caller << 32 | wide_key | size;
    struct account *account = map_pointer(&books->accounts, key);
    if (!account && books->accounts.count >= MAX_ACCOUNTS)
        account = map_pointer(&books->accounts, key = wide_key);
    if (!account)
        map_set_pointer(&books->accounts, key, account = new_account(books, sample, call.reason));
    account->since_ns = account->since_ns ? account->since_ns : sample->time_ns;
    account->latest_ns = sample->time_ns;
    return account;
}

void books_count(struct books *books, const struct sample *sample, struct ended_call call)
{
    account_of(books, sample, call)->owed += (int64_t)call.weight;
    books->calls++;
    books->weight += call.weight;
}

void books_witness(struct books *books, const struct taken *taken, struct ended_call call)
{
    struct sample *sample = &taken->data->sample;
    struct account *account = account_of(books, sample, call);
    struct witness witness = { drainer_keep(books->drainer, sample), call.reason, sample->time_ns,
                               call.weight };
    books->stacks++;
    if (taken->event->period == 1) {
        account->owed -= (int64_t)call.weight;
        *ARRAY_PUSH(&books->exact) = witness;
    } else {
        *ARRAY_PUSH(&account->witnesses) = witness;
    }
}

static void charge(struct books *books, struct witness witness)
{
    if (witness.weight)
        drainer_charge(books->drainer,
                       (struct feed_charge){ witness.kept, witness.reason, witness.time_ns,
                                             witness.time_ns, witness.weight, 1 });
}

/* A sample that is still being held must not be hurried. */
static void charge_exact(struct books *books, uint64_t before_ns)
{
    size_t waiting = 0;
    ARRAY_EACH (witness, &books->exact) {
        if (witness->time_ns >= before_ns) {
            books->exact.items[waiting++] = *witness;
            continue;
        }
        charge(books, *witness);
        drainer_discard(books->drainer, witness->kept);
    }
    books->exact.count = waiting;
}

static void share(struct books *books, struct account *account)
{
    uint64_t seen = 0, owed = account->owed;
    ARRAY_EACH (witness, &account->witnesses)
        seen += witness->weight;
    ARRAY_EACH (witness, &account->witnesses) {
        uint64_t part = (unsigned __int128)owed * witness->weight / MAX(seen, 1);
        seen -= witness->weight;
        owed -= part;
        witness->weight = part;
        charge(books, *witness);
        drainer_discard(books->drainer, account->fallback);
        account->fallback = witness->kept;
    }
    account->witnesses.count = 0;
}

static void charge_without_witness(struct books *books, const struct account *account)
{
    bool known = account->fallback;
    books->unsampled_weight += known ? 0 : account->owed;
    charge(books, (struct witness){ known ? account->fallback : account->bare,
                                    known ? account->reason : CHARGE_STACKLESS, account->latest_ns,
                                    account->owed });
}

static void settle_account(struct books *books, struct account *account, uint64_t now)
{
    uint64_t patience_ms = account->witnesses.count ? SHARE_AFTER_MS : GIVE_UP_AFTER_MS;
    if (account->owed > 0 && now >= account->since_ns + patience_ms * NS_PER_MS) {
        if (account->witnesses.count)
            share(books, account);
        else
            charge_without_witness(books, account);
        account->owed = 0;
    }
    if (!account->owed && !account->witnesses.count)
        account->since_ns = 0;
}

static void free_account(struct account *account)
{
    free(account->witnesses.items);
    free(account);
}

static void forget_account(struct books *books, uint64_t key)
{
    struct account *account = map_remove(&books->accounts, key);
    ARRAY_EACH (witness, &account->witnesses)
        drainer_discard(books->drainer, witness->kept);
    drainer_discard(books->drainer, account->bare);
    drainer_discard(books->drainer, account->fallback);
    free_account(account);
}

static void settle_up_to(struct books *books, uint64_t now)
{
    charge_exact(books, now);
    ARRAY(uint64_t) idle = { 0 };
    MAP_EACH (entry, &books->accounts) {
        struct account *account = entry->value.pointer;
        settle_account(books, account, now);
        if (now >= account->latest_ns + FORGET_AFTER_MS * NS_PER_MS)
            *ARRAY_PUSH(&idle) = entry->key;
    }
    ARRAY_EACH (key, &idle)
        forget_account(books, *key);
    free(idle.items);
}

void books_settle(struct books *books)
{
    settle_up_to(books, books->drainer->drained_ns);
}

void books_close(struct books *books)
{
    settle_up_to(books, UINT64_MAX);
    struct queue *queue = books->drainer->queue;
    if (books->stacks < books->calls)
        queue_note(queue,
                   "How the total divides among stacks is an estimate, from %" PRIu64
                   " of the %" PRIu64 " calls. period=1 takes every one, at a higher cost.",
                   books->stacks, books->calls);
    if (books->unsampled_weight)
        queue_note(queue,
                   "%.2g%% of the total is under " FRAME_STACKLESS
                   ": rare calls, like which none had its stack taken.",
                   MIN(99, 100 * (double)books->unsampled_weight / (double)books->weight));
}

void books_release(struct books *books)
{
    MAP_EACH (entry, &books->accounts)
        free_account(entry->value.pointer);
    map_release(&books->accounts);
    free(books->exact.items);
}
