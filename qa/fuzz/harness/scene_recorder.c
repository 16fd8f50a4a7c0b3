#include "fuzz/harness/scene.h"

#include "base/file.h"
#include "base/map.h"
#include "base/names.h"
#include "targets/maps.h"
#include "targets/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_TRIES = 2000,
    STACK_MARGIN_BYTES = 256
};

static void add_mapping(void *scene, struct mapped_range *range)
{
    struct scene_mapping mapping = { range->end - range->start, range->offset, 0 };
    if (range->inode) {
        mapping.file = XXH32(range->path, strlen(range->path), 0);
        AUTO(free) char *link = xasprintf("files/%u", (uint32_t)mapping.file);
        HOLDS(symlink(range->path, link) == 0 || errno == EEXIST);
    }
    scene_add(scene, SCENE_MAPPING, range->start, &mapping, sizeof(mapping));
}

/* Most of it is read more than once. */
static void add_distinct(struct buffer *scene, const struct buffer *parts, struct names *seen)
{
    for (size_t at = 0, size; at < parts->size; at += size) {
        const struct scene_part *part = (const void *)(parts->data + at);
        size = roundup(sizeof(*part) + part->address % 8 + part->size, 8);
        size_t known = names_count(seen);
        if (names_intern(seen, parts->data + at, size) == known)
            buffer_add(scene, part, size);
    }
}

struct stop {
    const struct scene_reader *reader;
    pid_t tid;
    int memory;
    size_t stack_bytes;
    struct {
        struct registers registers;
        uint8_t stack[SAMPLE_STACK_BYTES];
    } sample;
};

/* Adds the stopped thread's sample to the scene, after the memory that it turns out to need. */
static struct scene_result add_sample(struct buffer *scene, const struct stop *stop)
{
    AUTO(buffer_release) struct buffer attaching = { 0 }, walking = { 0 };
    size_t before = scene->size, registers = sizeof(stop->sample.registers);
    scene_add(scene, SCENE_SAMPLE, stop->tid, &stop->sample, registers + stop->stack_bytes);
    struct scene_result result = scene_play_live(
        stop->reader, cursor_over(scene->data, scene->size), stop->memory, &attaching, &walking);

    AUTO(names_free) struct names *seen = names_new();
    scene->size = before;
    add_distinct(scene, &attaching, seen);
    add_distinct(scene, &walking, seen);
    scene_add(scene, SCENE_SAMPLE, stop->tid, &stop->sample,
              registers + MIN(stop->stack_bytes, result.stack_bytes + STACK_MARGIN_BYTES));
    return result;
}

struct scene_recording {
    const struct scene_reader *reader;
    pid_t pid;
    int dir;
    struct buffer previous; /* the scene of the stop before */
    struct map signatures;  /* of the seeds so far */
};

static void record_thread(struct scene_recording *recording, pid_t tid)
{
    struct user_regs_struct r;
    HOLDS(ptrace(PTRACE_GETREGS, tid, 0, &r) == 0);
    AUTO(close) int memory = openat(recording->dir, "mem", O_RDONLY);
    if (recording->reader->of_blocked_threads)
        r.rax = r.orig_rax;
    struct stop stop = { recording->reader, tid, memory,
                         .sample.registers = { { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
                                                 r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                                                 r.r14, r.r15, r.rip },
                                               .known = tid != recording->pid } };
    ssize_t copied = pread(memory, stop.sample.stack, SAMPLE_STACK_BYTES, r.rsp);
    stop.stack_bytes = MAX(copied, 0);

    AUTO(buffer_release) struct buffer pair = recording->previous;
    struct buffer *seed = &recording->previous;
    *seed = (struct buffer){ 0 };
    SUCCEEDS(maps_each((struct maps_file){ openat(recording->dir, "maps", O_RDONLY) }, add_mapping,
                       seed));
    struct scene_result result = add_sample(seed, &stop);
    /* A runtime may have to learn from one sample how to read the next. */
    if (!result.reached && pair.size)
        result = add_sample(seed = &pair, &stop);
    if (result.reached && !map_number(&recording->signatures, result.signature)) {
        map_set_number(&recording->signatures, result.signature, 1);
        fuzz_seed(seed->data, seed->size);
    }
}

static bool is_running(int dir, pid_t tid)
{
    char stat[256];
    AUTO(free) char *path = xasprintf("task/%d/stat", tid);
    return file_read_text(dir, path, stat, sizeof(stat)) && strstr(stat, ") R ");
}

void scene_record(const struct scene_reader *reader, char **arguments)
{
    uint64_t pid, wanted;
    if (!arguments[0])
        return;
    HOLDS(text_to_u64(arguments[0], &pid) && arguments[1] && text_to_u64(arguments[1], &wanted));
    AUTO(close) int dir = -1;
    SUCCEEDS(procfs_open(pid, &dir));

    /* A workload may have fewer stacks than are wanted, and blocked threads keep theirs. */
    size_t enough_tries = reader->of_blocked_threads ? 1 : 10 * wanted;
    struct scene_recording recording = { reader, pid, dir };
    const size_t *made = &recording.signatures.count;
    for (size_t tries = 0; *made < wanted && tries < (*made ? enough_tries : MAX_TRIES); tries++) {
        pid_list tids = { 0 };
        scope_threads(&(struct scope){ 0 }, dir, &tids);
        ARRAY_EACH (tid, &tids) {
            if (*made == wanted || is_running(dir, *tid) == reader->of_blocked_threads ||
                ptrace(PTRACE_SEIZE, *tid, 0, 0) < 0)
                continue;
            int status = 0;
            if (ptrace(PTRACE_INTERRUPT, *tid, 0, 0) == 0 && waitpid(*tid, &status, __WALL) > 0 &&
                WIFSTOPPED(status))
                record_thread(&recording, *tid);
            /* It may have stopped for a signal of its own first, which it must still get. */
            ptrace(PTRACE_DETACH, *tid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        }
        free(tids.items);
        usleep(5000);
    }
    HOLDS(*made);
    buffer_release(&recording.previous);
    map_release(&recording.signatures);
}
