#include "collector/shared_budget.h"
#include "base/clock.h"
#include "support/unit.h"

TEST(a_job_may_have_what_others_leave_or_else_an_even_share)
{
    AUTO(close) int fd = -1;
    EXPECT(!shared_budget_new((struct allotment){ 900, 3000 }, &fd));
    uint64_t now_ns = 100 * NS_PER_SECOND;
    struct allotment allowed = shared_budget_settle(fd, 0, (struct allotment){ 800, 100 }, now_ns);
    EXPECT(allowed.cpu_us_per_second == 900 && allowed.memory_bytes == 3000);
    allowed = shared_budget_settle(fd, 2, (struct allotment){ 50, 2500 }, now_ns);
    EXPECT(allowed.cpu_us_per_second == 450 && allowed.memory_bytes == 2900);
    allowed = shared_budget_settle(fd, 1, (struct allotment){ 0 }, now_ns);
    EXPECT(allowed.cpu_us_per_second == 300 && allowed.memory_bytes == 1000);
    /* The others have ended since. */
    allowed = shared_budget_settle(fd, 1, (struct allotment){ 0 }, now_ns + 10 * NS_PER_SECOND);
    EXPECT(allowed.cpu_us_per_second == 900 && allowed.memory_bytes == 3000);
}
