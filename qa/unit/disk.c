#include "base/file.h"
#include "kinds/disk/folio_sizes.h"
#include "kinds/disk/lower_devices.h"
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DISK = 8 << 20,
    OTHER_DISK = 8 << 20 | 16,
};

static void note_end(void *took, const struct block_request *request, uint64_t took_ns)
{
    EXPECT_INT(((uint64_t *)took)[request->kept], 0);
    ((uint64_t *)took)[request->kept] = took_ns;
}

static void queue(struct block_requests *requests, uint32_t kept, struct block_range range,
                  uint64_t time_ns)
{
    block_requests_add(requests, (struct block_request){ range, false, kept, time_ns, 1 });
}

TEST(merged_and_split_requests_end_with_their_last_sectors)
{
    uint64_t took[5] = { 0 };
    struct block_requests requests = { note_end, took };
    queue(&requests, 1, (struct block_range){ DISK, 100, 8 }, 10);
    queue(&requests, 2, (struct block_range){ DISK, 108, 8 }, 20);
    queue(&requests, 3, (struct block_range){ DISK, 116, 1000 }, 30);
    queue(&requests, 4, (struct block_range){ DISK, 0, 0 }, 40);
    block_requests_complete(&requests, (struct block_range){ OTHER_DISK, 0, 2000 }, 50);
    block_requests_complete(&requests, (struct block_range){ DISK, 100, 500 }, 100);
    block_requests_complete(&requests, (struct block_range){ DISK, 600, 516 }, 200);
    block_requests_complete(&requests, (struct block_range){ DISK, UINT64_MAX, 0 }, 300);
    assert_memory_equal(took, ((uint64_t[]){ 0, 90, 80, 170, 260 }), sizeof(took));
    EXPECT_INT(requests.open.count + requests.estimated, 0);
    block_requests_release(&requests);
}

TEST(a_request_whose_completion_is_missed_takes_as_long_as_usual)
{
    uint64_t took[4] = { 0 };
    struct block_requests requests = { note_end, took };
    queue(&requests, 1, (struct block_range){ DISK, 0, 8 }, 0);
    block_requests_complete(&requests, (struct block_range){ DISK, 0, 8 }, 640);
    queue(&requests, 2, (struct block_range){ DISK, 8, 8 }, 1000);
    queue(&requests, 3, (struct block_range){ DISK, 16, 8 }, 4900);
    block_requests_give_up(&requests, UINT64_MAX, 5000);
    assert_memory_equal(took, ((uint64_t[]){ 0, 640, 640, 100 }), sizeof(took));
    EXPECT_INT(requests.estimated, 2);
    block_requests_release(&requests);
}

static double guess(uint64_t index, uint64_t next, uint64_t stands_for, double before)
{
    return folio_guess_pages(&(struct dirtied){ 1, index, stands_for },
                             &(struct dirtied){ 1, next, stands_for }, before);
}

TEST(a_folio_reaches_to_the_next_if_its_size_and_place_allow)
{
    EXPECT_INT(guess(7, 8, 1, 0), 1);
    EXPECT_INT(guess(256, 512, 1, 0), 256);
    EXPECT_INT(guess(3, 7, 1, 0), 1);
    EXPECT_INT(guess(0, 100000, 1, 0), 1);
    EXPECT_INT(guess(512, 3, 1, 256), 256);
    EXPECT_INT(guess(32, 32 + 13 * 16, 13, 0), 16);
    EXPECT_INT(folio_guess_pages(&(struct dirtied){ 1, 64, 1 }, NULL, 16), 16);
}

TEST(pages_that_a_thread_skipped_are_not_taken_for_large_folios)
{
    struct folio_belief belief = { 0 };
    EXPECT_INT(folio_belief_pages(&belief, 16), 16);
    folio_belief_check(&belief, 100, 1600, 100);
    EXPECT_INT(folio_belief_pages(&belief, 16), 1);
    belief = (struct folio_belief){ 0 };
    folio_belief_check(&belief, 100, 1600, 1600);
    EXPECT_INT(folio_belief_pages(&belief, 16), 16);
}

TEST(only_the_partition_below_a_volume_is_a_lower_device)
{
    char root[] = "/tmp/sysfs-XXXXXX";
    EXPECT(mkdtemp(root));
    AUTO(free)
    char *make =
             xasprintf("cd %s && mkdir -p dev/block/8:0/sda1/holders dev/block/8:16/holders/md0 "
                       "dev/block/8:0/sda2/holders/dm-0 && cd dev/block && echo 99 >8:16/size &&"
                       " echo 1000 >8:0/sda2/start && echo 500 >8:0/sda2/size",
                       root),
         *clean = xasprintf("rm -r %s", root);
    EXPECT_INT(system(make), 0);
    struct lower_devices devices = { root };
    bool have[] = { lower_devices_have(&devices, (struct block_range){ DISK, 999, 1 }),
                    lower_devices_have(&devices, (struct block_range){ DISK, 1000, 1 }),
                    lower_devices_have(&devices, (struct block_range){ DISK, 1500, 1 }),
                    lower_devices_have(&devices, (struct block_range){ OTHER_DISK, 0, 1 }) };
    lower_devices_release(&devices);
    EXPECT_INT(system(clean), 0);
    assert_memory_equal(have, ((bool[]){ false, true, false, true }), sizeof(have));
}
