#include "collector/shared_budget.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    MAX_LINES = 512,
    FRESH_SECONDS = 3,
};

struct shared_budget {
    struct allotment total;
    struct line {
        struct allotment use;
        uint64_t until_ns;
    } lines[MAX_LINES];
};

struct error *shared_budget_new(struct allotment total, int *fd)
{
    AUTO(close) int made = memfd_create("ledger", MFD_CLOEXEC);
    if (made < 0 || !file_write_all(made, &total, sizeof(total)))
        return error_errno("cannot make a file in memory for the jobs' budget");
    *fd = take_fd(&made);
    return NULL;
}

int shared_budget_claim_line(int fd)
{
    for (int line = 0; line < MAX_LINES; line++)
        if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_start = line, .l_len = 1 }) ==
            0)
            return line;
    return -1;
}

static uint64_t share(uint64_t total, uint64_t of_others, size_t jobs)
{
    return MAX(MAX(total / jobs, total - MIN(total, of_others)), 1);
}

struct allotment shared_budget_settle(int fd, int line, struct allotment use, uint64_t now_ns)
{
    struct shared_budget shared_budget;
    struct line own = { use, now_ns + FRESH_SECONDS * NS_PER_SECOND };
    size_t first = offsetof(struct shared_budget, lines);
    ssize_t size = pwrite(fd, &own, sizeof(own), first + line * sizeof(own)) < 0
                       ? -1
                       : pread(fd, &shared_budget, sizeof(shared_budget), 0);
    if (size < (ssize_t)first)
        return (struct allotment){ UINT32_MAX, UINT64_MAX };
    struct allotment others = { 0 };
    size_t jobs = 1;
    for (size_t i = 0; i < (size - first) / sizeof(own); i++) {
        if (i == (size_t)line || shared_budget.lines[i].until_ns <= now_ns)
            continue;
        others.cpu_us_per_second += shared_budget.lines[i].use.cpu_us_per_second;
        others.memory_bytes += shared_budget.lines[i].use.memory_bytes;
        jobs++;
    }
    return (struct allotment){
        share(shared_budget.total.cpu_us_per_second, others.cpu_us_per_second, jobs),
        share(shared_budget.total.memory_bytes, others.memory_bytes, jobs),
    };
}
