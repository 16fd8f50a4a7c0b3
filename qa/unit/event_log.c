#include "events/event_log.h"
#include "base/clock.h"
#include "support/unit.h"

enum {
    REPLY_BYTES = 50000 /* a few blocks, and part of one */
};

struct follower {
    struct rights rights;
    struct event_reader reader;
    uint64_t got, missed, last;
};

static void add(struct event_log *log, uint64_t sequence, const char *owner)
{
    event_log_begin(log, NS_PER_SECOND);
    event_log_add_number(log, METRIC_PARAM_SEQUENCE, sequence);
    event_log_add_text(log, METRIC_PARAM_STACK, "redis-server;_start;main;aeMain;processCommand");
    event_log_commit(log, owner);
}

/* Returns false once there is nothing more. */
static bool fetch(struct event_log *log, struct follower *follower)
{
    const pmEventArray *array =
        event_log_read(log, &follower->reader, &follower->rights, REPLY_BYTES);
    EXPECT(array->ea_len <= REPLY_BYTES);
    const char *at = (const char *)array->ea_record;
    for (int i = 0; i < array->ea_nrecords; i++) {
        const pmEventRecord *record = (const void *)at;
        at += offsetof(pmEventRecord, er_param);
        if (record->er_flags == PM_EVENT_FLAG_MISSED) {
            follower->missed += record->er_nparams;
            continue;
        }
        uint64_t sequence;
        memcpy(&sequence, at + sizeof(pmEventParameter), sizeof(sequence));
        EXPECT(sequence > follower->last);
        follower->last = sequence;
        follower->got++;
        for (int left = record->er_nparams; left; left--)
            at += sizeof(pmID) + (((const pmEventParameter *)at)->ep_len + 3) / 4 * 4;
    }
    EXPECT_INT(at - (const char *)array, array->ea_len);
    return array->ea_nrecords;
}

TEST(each_reader_gets_each_of_its_records_once_or_is_told_that_it_missed_it)
{
    struct event_log log = { 199, 256 * 1024, .max_age_ns = 3600 * NS_PER_SECOND };
    struct follower eager = { .rights.administrator = true }, slow = eager,
                    owner = { .rights.user = OWNER_UID_PREFIX "7" };
    struct follower *all[] = { &eager, &slow, &owner };
    const unsigned fetches_one_in[] = { 7, 9000, 4000 };
    uint64_t total = 100000, owned = 0;
    unsigned seed = 1;
    for (uint64_t sequence = 1; sequence <= total; sequence++) {
        for (size_t i = 0; i < 3; i++)
            if (sequence == 1 || rand_r(&seed) % fetches_one_in[i] == 0)
                fetch(&log, all[i]);
        bool is_owned = sequence / 500 % 3 == 0;
        add(&log, sequence, is_owned ? OWNER_UID_PREFIX "7" : OWNER_UID_PREFIX "8");
        owned += is_owned;
    }
    for (size_t i = 0; i < 3; i++)
        while (fetch(&log, all[i]))
            continue;
    EXPECT(eager.got == total && !eager.missed);
    EXPECT(slow.missed && slow.got + slow.missed == total);
    EXPECT(owner.missed && owner.got + owner.missed == owned);
    event_log_release(&log);
}

TEST(a_flood_pushes_out_only_its_owners_records)
{
    struct event_log log = { 199, 256 * 1024, .max_age_ns = 3600 * NS_PER_SECOND };
    struct follower modest = { .rights.user = OWNER_UID_PREFIX "7" },
                    root = { .rights.administrator = true };
    fetch(&log, &modest);
    uint64_t total = 100000;
    for (uint64_t sequence = 1; sequence <= total; sequence++) {
        if (sequence % 7001 == 1)
            fetch(&log, &root);
        add(&log, sequence, sequence % 200 ? OWNER_UID_PREFIX "8" : OWNER_UID_PREFIX "7");
        EXPECT(log.bytes <= log.max_bytes);
    }
    while (fetch(&log, &modest) | fetch(&log, &root))
        continue;
    EXPECT(modest.got == total / 200 && !modest.missed);
    EXPECT(root.missed && root.got + root.missed == total);
    event_log_release(&log);
}
