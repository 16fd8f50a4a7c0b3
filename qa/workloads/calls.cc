// Calls whose number, length and size are known. usage: calls SHAPE COUNT
// If $GATE names a FIFO, it waits for a line from that first.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WHOLE extern "C" __attribute__((noipa))
#define THEN_RETURN() asm volatile("")

static long count;
static char bytes[1 << 20];
static jmp_buf way_out;

static inline __attribute__((always_inline)) long now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

WHOLE void spin(long us)
{
    for (long end = now_ns() + us * 1000; now_ns() < end;)
        continue;
}

WHOLE void hands_over(long us)
{
    spin(us + 1);
}

WHOLE int leaves_the_file(int us)
{
    return usleep(us + 1);
}

WHOLE long trivial(long number)
{
    return number * 3 + 1;
}

WHOLE void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin(100);
    THEN_RETURN();
}

WHOLE void escapes(long way)
{
    if (way % 4 == 1)
        throw way;
    if (way % 4 == 2)
        longjmp(way_out, 1);
}

// Has a symbol, though its one call is inlined.
extern "C" inline __attribute__((always_inline, used)) void recurse_often()
{
    for (long i = 0; i < count; i++)
        recurse(5);
}

extern "C" {
static void (*choose())(long)
{
    return spin;
}
void chosen(long us) __attribute__((ifunc("choose")));
}

// The last byte of the data that it jumps over reads as a return instruction on x86-64.
asm(".pushsection .text\n.globl has_data\n.type has_data, %function\nhas_data:\n"
#ifdef __x86_64__
    "jmp 1f\n.byte 0x90, 0xc3\n"
#else
    "b 1f\n.word 0xd65f03c0\n"
#endif
    "1: ret\n.size has_data, . - has_data\n.popsection");

namespace shop
{
__attribute__((noipa)) void pay(int us)
{
    spin(us);
    THEN_RETURN();
}

__attribute__((noipa)) void pay(double us)
{
    spin(static_cast<long>(us));
    THEN_RETURN();
}
} // namespace shop

WHOLE void brief_caller()
{
    spin(100);
    THEN_RETURN();
}

WHOLE void slow_caller()
{
    spin(3000);
    THEN_RETURN();
}

WHOLE void *call_both(void *)
{
    for (long i = 0; i < count; i++) {
        brief_caller();
        if (i % 10 == 0)
            slow_caller();
    }
    return nullptr;
}

// Three threads and a child, all started after the probes.
static void family()
{
    pthread_t threads[3];
    if (fork() == 0) {
        call_both(nullptr);
        _exit(0);
    }
    for (pthread_t &thread : threads)
        if (pthread_create(&thread, nullptr, call_both, nullptr))
            abort();
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    if (wait(nullptr) < 0)
        abort();
}

static void escape_often()
{
    for (static long i; i < count; i++) {
        try {
            if (!setjmp(way_out))
                escapes(i);
        } catch (long) {
            continue;
        }
    }
}

static void moved(ssize_t done, ssize_t expected)
{
    if (done != expected)
        abort();
}

// 1,500 bytes in 5 calls.
WHOLE void write_all_ways(int file)
{
    iovec parts[] = { { bytes, 100 }, { bytes, 200 } };
    moved(write(file, bytes, 300), 300);
    moved(pwrite(file, bytes, 300, 0), 300);
    moved(writev(file, parts, 2), 300);
    moved(pwritev(file, parts, 2, 0), 300);
    moved(pwritev2(file, parts, 2, 0, 0), 300);
}

// 1,000 bytes in 7 calls, of which one is short, one at the end and one fails.
WHOLE void read_all_ways(int file)
{
    iovec parts[] = { { bytes, 40 }, { bytes, 60 } };
    lseek(file, 0, SEEK_SET);
    moved(readv(file, parts, 2), 100);
    moved(preadv(file, parts, 2, 0), 100);
    moved(preadv2(file, parts, 2, 0, 0), 100);
    moved(pread(file, bytes, 200, 0), 200);
    moved(read(file, bytes, sizeof(bytes)), 500);
    moved(read(file, bytes, sizeof(bytes)), 0);
    moved(read(-1, bytes, 10), -1);
}

// 70 bytes in 3 calls.
WHOLE void copy_all_ways(int file, int other)
{
    int ends[2];
    off_t from = 0;
    moved(pipe(ends), 0);
    moved(sendfile(other, file, &from, 10), 10);
    moved(copy_file_range(file, &from, other, nullptr, 20, 0), 20);
    moved(splice(file, &from, ends[1], nullptr, 40, 0), 40);
    close(ends[0]);
    close(ends[1]);
}

static void transfer()
{
    int file = open("one", O_RDWR | O_CREAT | O_TRUNC, 0600);
    int other = open("other", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (long i = 0; i < count; i++) {
        lseek(file, 0, SEEK_SET);
        write_all_ways(file);
        read_all_ways(file);
        copy_all_ways(file, other);
    }
}

WHOLE void write_600(int sink)
{
    moved(write(sink, bytes, 600), 600);
}

WHOLE void write_1000(int sink)
{
    moved(write(sink, bytes, 1000), 1000);
}

WHOLE void write_once(int sink)
{
    moved(write(sink, bytes, sizeof(bytes)), sizeof(bytes));
}

static void flood()
{
    int sink = open("/dev/null", O_WRONLY);
    unsigned seed = 1;
    for (long left[] = { count, count }; left[0] + left[1];) {
        int which = rand_r(&seed) % (left[0] + left[1]) >= left[0];
        (which ? write_1000 : write_600)(sink);
        left[which]--;
    }
    write_once(sink);
}

WHOLE void read_slowly(int pipe)
{
    moved(read(pipe, bytes, 1), 1);
}

// The read cannot return before the child has slept for COUNT milliseconds after it began.
static void wait_for_a_byte()
{
    int ends[2];
    moved(pipe(ends), 0);
    if (fork() == 0) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/stat", getppid());
        for (int file; !strstr(bytes, ") S "); close(file), usleep(1000))
            if (read(file = open(path, O_RDONLY), bytes, 100) < 0)
                abort();
        usleep(count * 1000);
        moved(write(ends[1], bytes, 1), 1);
        _exit(0);
    }
    read_slowly(ends[0]);
    wait(nullptr);
}

static void mixed()
{
    for (long i = 0; i < count; i++) {
        hands_over(100);
        leaves_the_file(100);
        trivial(i);
        shop::pay(100);
        shop::pay(100.0);
    }
}

static void steady()
{
    for (long i = 0; i < count; i++)
        brief_caller();
}

static void slowly()
{
    for (long i = 0; i < count; i++) {
        brief_caller();
        usleep(10000);
    }
}

// 600 bytes each way, in 3 calls.
WHOLE void send_all_ways(int socket)
{
    static iovec parts[] = { { bytes, 100 }, { bytes, 200 } };
    static mmsghdr two[] = { { { nullptr, 0, parts, 1 } }, { { nullptr, 0, parts + 1, 1 } } };
    moved(send(socket, bytes, 200, 0), 200);
    moved(sendmsg(socket, &two[0].msg_hdr, 0), 100);
    moved(sendmmsg(socket, two, 2, 0), 2);
}

WHOLE void receive_all_ways(int socket)
{
    static iovec part = { bytes, 1000 };
    static mmsghdr two[] = { { { nullptr, 0, &part, 1 } }, { { nullptr, 0, &part, 1 } } };
    msghdr one = two[0].msg_hdr;
    moved(recv(socket, bytes, 1000, 0), 200);
    moved(recvmsg(socket, &one, 0), 100);
    moved(recvmmsg(socket, two, 2, 0, nullptr), 2);
}

// Stays a moment, as the lengths of several messages are read from its memory.
static void sockets()
{
    int ends[2];
    moved(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    for (long i = 0; i < count; i++) {
        send_all_ways(ends[0]);
        receive_all_ways(ends[1]);
    }
    sleep(2);
}

// The loops below run for COUNT milliseconds, with three parts of four in often(). They print the
// calls that they made, and the CPU time.
static void (*step)(long);
static long step_size;
static volatile int zeros;

WHOLE void churn(long rounds)
{
    for (long i = 0; i < rounds; i++)
        zeros = zeros * 3;
}

WHOLE void read_one(long)
{
    moved(read(step_size, bytes, 1), 1);
}

WHOLE void often()
{
    for (int i = 0; i < 3; i++)
        step(step_size);
    THEN_RETURN();
}

WHOLE void seldom()
{
    step(step_size);
    THEN_RETURN();
}

static void loop(void (*function)(long), long size)
{
    step = function, step_size = size;
    long calls = 0;
    clock_t began = clock();
    for (long end = now_ns() + count * 1000000; now_ns() < end;)
        for (int i = 0; i < 16; i++, calls += 4)
            often(), seldom();
    printf("calls %ld\ncpu_ns %ld\n", calls, (clock() - began) * (1000000000 / CLOCKS_PER_SEC));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)();
    } shapes[] = { { "family", family },
                   { "escape", escape_often },
                   { "transfer", transfer },
                   { "flood", flood },
                   { "wait", wait_for_a_byte },
                   { "mixed", mixed },
                   { "steady", steady },
                   { "slowly", slowly },
                   { "sockets", sockets },
                   { "reads", [] { loop(read_one, open("/dev/zero", O_RDONLY)); } },
                   { "tiny", [] { loop(churn, 10); } },
                   { "short", [] { loop(churn, 700); } },
                   { "spins", [] { loop(spin, 30); } } };
    if (argc != 3)
        return 2;
    count = atol(argv[2]);
    // Waiting for the FIFO to be readable is not a read.
    if (const char *path = getenv("GATE")) {
        int gate = open(path, O_RDONLY);
        fd_set gates;
        FD_ZERO(&gates);
        FD_SET(gate, &gates);
        select(gate + 1, &gates, nullptr, nullptr, nullptr);
    }
    if (!strcmp(argv[1], "recurse"))
        recurse_often();
    for (const auto &shape : shapes)
        if (!strcmp(argv[1], shape.name))
            shape.run();
    return 0;
}
