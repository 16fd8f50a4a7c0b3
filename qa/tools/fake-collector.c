/* Stands in for flamegraph-helper, for tests of the agent that must not depend on sampling. The
 * request's title is its script, as in title=start,stacks:3,crash; the steps are in `steps` below.
 * Without a title it is "start,run,finish". */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "collector/arguments.h"
#include "collector/message.h"
#include "request/request.h"
#include "support/synthetic.h"

#include <inttypes.h>
#include <signal.h>

static struct request *request;
static char **words;
static struct quality quality;
static sigset_t stop_signal;
static unsigned cpu_count = 1;
static uint64_t past_ns; /* the time that messages get, or 0 for now */

static void send(struct message message)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    message.time_ns = past_ns ? past_ns : clock_wall_ns();
    message_encode(&message, &bytes);
    if (!file_write_all(STDOUT_FILENO, bytes.data, bytes.size))
        _exit(1);
}

static void send_stack(const char *stack, unsigned count)
{
    pid_t pid = request->pids.count ? request->pids.items[0] : 1;
    uint64_t weight = count * (NS_PER_SECOND / request->hz);
    AUTO(buffer_release) struct buffer bytes = { 0 };
    quality.samples += count;
    send(
        text_stack_message(text_stack_at(past_ns ?: clock_wall_ns(),
                                         (struct block_thread){ pid, pid, "worker", "/fake.slice" },
                                         stack, count, weight),
                           &bytes));
}

static void send_block(const struct block_writer *writer, uint64_t samples)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    text_block_encode(writer, samples, &bytes);
    send((struct message){ MESSAGE_STACKS, .block = cursor_over(bytes.data, bytes.size) });
}

static void start(unsigned unused)
{
    send((struct message){ MESSAGE_STARTED,
                           .started = { "fake target", NS_PER_SECOND / request->hz } });
}

/* That many distinct stacks, of one sample each. */
static void stacks(unsigned count)
{
    pid_t pid = request->pids.count ? request->pids.items[0] : 1;
    for (unsigned i = 0; i < count;) {
        uint64_t now_ns = past_ns ?: clock_wall_ns(), first = i;
        AUTO(block_writer_free) struct block_writer *writer = block_writer_new(now_ns, 1);
        for (; i < count && i - first < 1000; i++) {
            AUTO(free)
            char *stack = xasprintf("fake;main;group_%u;work_%" PRIu64, i % 50, quality.samples++);
            text_block_add(writer,
                           text_stack_at(now_ns,
                                         (struct block_thread){ pid, pid, "worker", "/fake.slice" },
                                         stack, 1, NS_PER_SECOND / request->hz));
        }
        send_block(writer, i - first);
    }
}

/* That many stacks of 10,000 frames, which have only their first in common. */
static void towers(unsigned count)
{
    AUTO(buffer_release) struct buffer stack = { 0 };
    for (unsigned i = 0; i < count; i++, stack.size = 0) {
        buffer_printf(&stack, "fake;tower_%u", i);
        for (int depth = 2; depth < 10000; depth++)
            buffer_add_text(&stack, ";f");
        send_stack(buffer_text(&stack), 1);
    }
}

/* One of each thing that a profile can hold beside plain stacks. */
static void oddities(unsigned unused)
{
    send_stack("fake;[truncated];caf\xc3\xa9 \xff<&>", 2);
    send_stack("fake;main;[libx.so+0x1f00]", 3);
    quality =
        (struct quality){ quality.samples, .lost = 7, .truncated = 2, .unnamed = 3, .late = 1 };
    send((struct message){ MESSAGE_NOTE, .text = "A note with \x1b[31m in it." });
}

/* Sends PROGRESS, and a stack if `sampling`, ten times a second until the time is up or SIGTERM. */
static void pass_time(bool sampling)
{
    uint64_t end_ns = clock_monotonic_ns() + request->seconds * NS_PER_SECOND;
    struct timespec step = clock_timespec(100 * NS_PER_MS);
    do {
        if (sampling)
            send_stack("fake;main;spin", 1);
        send((struct message){ MESSAGE_PROGRESS, .quality = quality });
    } while (sigtimedwait(&stop_signal, NULL, &step) < 0 &&
             (request->seconds == 0 || clock_monotonic_ns() < end_ns));
}

static void run(unsigned unused)
{
    pass_time(true);
}

static void idle(unsigned unused)
{
    pass_time(false);
}

static void cpus(unsigned count)
{
    cpu_count = count;
}

/* What follows happened that many seconds ago, until catch-up. */
static void past(unsigned seconds)
{
    past_ns = (clock_wall_ns() / NS_PER_SECOND - seconds) * NS_PER_SECOND;
}

static uint64_t sampled_until_ns;

/* The samples of busy CPUs, for each second that has passed. */
static void catch_up(unsigned unused)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    unsigned count = cpu_count * request->hz;
    sampled_until_ns = past_ns ? past_ns : sampled_until_ns;
    for (past_ns = 0; sampled_until_ns + NS_PER_SECOND <= clock_wall_ns(); bytes.size = 0) {
        for (unsigned i = 0; i < count;) {
            AUTO(block_writer_free)
            struct block_writer *writer = block_writer_new(sampled_until_ns, 1);
            unsigned first = i;
            for (; i < count && !block_writer_is_full(writer); i++)
                text_block_add(writer,
                               synthetic_sample(i % cpu_count,
                                                sampled_until_ns + i * NS_PER_SECOND / count,
                                                NS_PER_SECOND / request->hz));
            send_block(writer, i - first);
        }
        quality.samples += count;
        sampled_until_ns += NS_PER_SECOND;
        message_encode(&(struct message){ MESSAGE_PROGRESS, sampled_until_ns, .quality = quality },
                       &bytes);
        if (!file_write_all(STDOUT_FILENO, bytes.data, bytes.size))
            _exit(1);
    }
}

/* After catch-up: goes on like that until SIGTERM. */
static void busy(unsigned unused)
{
    struct timespec step = clock_timespec(200 * NS_PER_MS);
    while (sigtimedwait(&stop_signal, NULL, &step) < 0)
        catch_up(0);
}

static void slow(unsigned slowdown)
{
    send((struct message){ MESSAGE_SLOWDOWN, .slowdown = slowdown });
}

static void chatter(unsigned unused)
{
    for (;;)
        pass_time(false);
}

static void hang(unsigned unused)
{
    for (;;)
        pause();
}

/* The arguments that the agent gave. */
static void plan(unsigned unused)
{
    for (char **word = words; *word; word++)
        send((struct message){ MESSAGE_PLAN, .text = *word });
}

static void finish(unsigned unused)
{
    send((struct message){ MESSAGE_FINISHED, .quality = quality });
}

static void fail(unsigned unused)
{
    send(
        (struct message){ MESSAGE_FAILED, .failure = { ERROR_FAILED, "the script says to fail" } });
}

static void crash(unsigned unused)
{
    raise(SIGKILL);
}

static void garbage(unsigned unused)
{
    dprintf(STDOUT_FILENO, "this is not a message");
}

static const struct {
    const char *name;
    void (*perform)(unsigned number);
} steps[] = {
    { "start", start }, { "stacks", stacks },   { "oddities", oddities }, { "run", run },
    { "idle", idle },   { "chatter", chatter }, { "hang", hang },         { "plan", plan },
    { "fail", fail },   { "finish", finish },   { "crash", crash },       { "garbage", garbage },
    { "cpus", cpus },   { "past", past },       { "catch-up", catch_up }, { "busy", busy },
    { "slow", slow },   { "towers", towers },
};

/* Any other word is sent as a note. */
static void take_step(char *step)
{
    const char *name = strsep(&step, ":");
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (text_equal(name, steps[i].name))
            return steps[i].perform(step ? strtoul(step, NULL, 10) : 0);
    send((struct message){ MESSAGE_NOTE, .text = name });
}

int main(int argc, char **argv)
{
    sigemptyset(&stop_signal);
    sigaddset(&stop_signal, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signal, NULL);

    static struct collector_arguments arguments;
    request = request_new();
    /* It needs no worker. */
    if (argc < 2 || !text_equal(argv[1], "collect") || collector_words_read(argv + 2, &words) ||
        collector_arguments_parse(words, &arguments) || request_parse(request, arguments.request))
        return 2;
    const char *usual = request->dry_run ? "plan,finish" : "start,run,finish";
    AUTO(free) char *script = xstrdup(request->title ? request->title : usual);
    for (char *rest = script, *step; (step = strsep(&rest, ","));)
        take_step(step);
    return 0;
}
