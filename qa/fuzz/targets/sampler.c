/* What the sampler reads: rings, /proc, and its worker's calls. */
#include "fuzz/harness/fuzz.h"

#include "ipc/call.h"
#include "kinds/kinds.h"
#include "os/pod_logs.h"
#include "sampler/sampler.h"
#include "symbols/image.h"
#include "targets/maps.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* No process has a pid from here up, so none is looked at or signalled. */
enum {
    NOBODYS_PID = 1 << 30
};

static uint32_t harmless_pid(uint32_t pid)
{
    return pid ? NOBODYS_PID | pid % NOBODYS_PID : 0;
}

static const struct scope any_task;
static const struct collector_arguments arguments = { .debug_dirs = "/usr/lib/debug:/usr/bin/" };

/* It stands empty between runs. */
static struct queue *the_queue(void)
{
    static struct queue *queue;
    AUTO(close) int fd = -1;
    if (!queue)
        SUCCEEDS(queue_new(&fd, &queue));
    return queue;
}

static void empty_queue(void)
{
    HOLDS(queue_add(the_queue(), FEED_END, 0));
    queue_publish(the_queue());
    for (enum feed_type type = FEED_NOTE; type != FEED_END;)
        queue_next(the_queue(), &type);
}

static bool take_sample(struct tracker *tracker, const struct ring *ring,
                        const struct ring_record *record)
{
    struct ring_sample found;
    if (!ring_read_sample(ring, record,
                          record->by.event_id & 1 ? ~(uint64_t)(PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR)
                                                  : record->by.event_id,
                          &found))
        return false;
    const struct sample *sample = &found.sample;
    HOLDS(sample->kernel_depth <= SAMPLE_MAX_KERNEL_DEPTH && sample->stack_bytes % 8 == 0);
    /* The rest of the ring may be another process's. */
    HOLDS(found.stack_position + sample->stack_bytes <= record->position + record->header.size);
    tracker_admit_sample(tracker, &found.sample);
    AUTO(free) void *copy = xmalloc(sample_size(sample));
    ring_copy_sample(ring, &found, copy);
    return sample->stack_bytes;
}

static void follow(struct tracker *tracker, const struct ring *ring,
                   const struct ring_record *record)
{
    uint32_t space[PATH_MAX / 2] = { 0 };
    struct cursor body = ring_body(ring, record, space, sizeof(space));
    for (int i = 0; i < (record->header.type == PERF_RECORD_FORK ? 4 : 2); i++)
        space[i] = harmless_pid(space[i]);
    tracker_follow(tracker, record, body);
}

/* Where in the ring the records start, and then the records. */
static bool drain(struct cursor input)
{
    static uint8_t data[65536];
    const struct ring ring = { .data = data, .size = sizeof(data) };
    uint64_t position = cursor_u16(&input) & ~7, head = position;
    while (cursor_left(&input) && head - position < ring.size)
        data[head++ % ring.size] = cursor_u8(&input);

    struct tracker *tracker = tracker_new(&any_task, &arguments, the_queue(), 1);
    bool sampled = false;
    for (struct ring_record record; ring_peek(&ring, position, head, &record);
         position += record.header.size) {
        HOLDS(record.header.size && position + record.header.size <= head);
        record.by.pid = harmless_pid(record.by.pid);
        record.by.tid = harmless_pid(record.by.tid);
        if (!tracker_is_original(tracker, &record, 0))
            continue;
        if (record.header.type == PERF_RECORD_SAMPLE)
            sampled |= take_sample(tracker, &ring, &record);
        else
            follow(tracker, &ring, &record);
    }
    tracker_sweep(tracker, UINT64_MAX);
    HOLDS(tracker->admitted_count <= tracker->processes.count);
    tracker_free(tracker);
    empty_queue();
    return sampled;
}

static void add_record(struct buffer *out, uint32_t type, uint16_t misc, const void *body,
                       size_t size)
{
    const typeof(((struct ring_record *)0)->by) by = { 5, 5, out->size, 1 };
    struct perf_event_header header = { type, misc, sizeof(header) + sizeof(by) + size };
    buffer_add(out, &header, sizeof(header));
    if (type == PERF_RECORD_SAMPLE) {
        buffer_add(out, &by.event_id, sizeof(by.event_id));
        buffer_add(out, &by, sizeof(by) - sizeof(by.event_id));
    }
    buffer_add(out, body, size);
    buffer_add(out, &by, type == PERF_RECORD_SAMPLE ? 0 : sizeof(by));
}

static void seed_rings(char **unused)
{
    const struct {
        uint32_t pid, tid;
        char name[8];
    } renamed = { 5, 5, "app" };
    const struct {
        uint32_t pid, tid;
        uint64_t start, size, offset, device, inode, more[2];
        char path[16];
    } mapped = { 5, 5, 0x1000, 0x2000, 0, 1, 2, .path = "/a (deleted)" };
    const uint32_t forked[6] = { 6, 5, 6, 5 }, started[6] = { 5, 5, 7, 5 };
    const uint64_t sampled[] = { 1000,
                                 2,
                                 PERF_CONTEXT_KERNEL,
                                 0xffffffff81000000,
                                 PERF_SAMPLE_REGS_ABI_64,
                                 [5 + REGISTER_COUNT] = 16,
                                 0x11,
                                 0x22,
                                 16 };

    AUTO(buffer_release) struct buffer ring = { 0 };
    buffer_add(&ring, &(uint16_t){ 65200 }, sizeof(uint16_t));
    add_record(&ring, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &renamed, sizeof(renamed));
    add_record(&ring, PERF_RECORD_MMAP2, 0, &mapped, sizeof(mapped));
    add_record(&ring, PERF_RECORD_FORK, 0, forked, sizeof(forked));
    add_record(&ring, PERF_RECORD_FORK, 0, started, sizeof(started));
    add_record(&ring, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sampled, sizeof(sampled));
    add_record(&ring, PERF_RECORD_EXIT, 0, started, sizeof(started));
    fuzz_seed(ring.data, ring.size);
}

FUZZ_TARGET(ring, drain, seed_rings)

/* It would start real-time threads. */
void __wrap_sampler_hold(struct sampler *sampler)
{
}

static void check_descriptor(const struct call *call, int fd)
{
    struct stat status;
    HOLDS((fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDONLY);
    HOLDS(fstat(fd, &status) == 0 && S_ISREG(status.st_mode));
    HOLDS(call->type != CALL_OPEN_KALLSYMS && call->type != CALL_OPEN_MODULES);
    if (call->type == CALL_OPEN_MEMORY || call->type == CALL_OPEN_PERF_MAP)
        HOLDS((pid_t)call->subject == getpid());
    if (call->type != CALL_OPEN_DEBUG)
        return;
    char magic[SELFMAG];
    HOLDS(pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0);
    HOLDS(call->detail != DEBUG_ON_HOST || text_starts_with(call->path, "/usr/"));
}

/* Packets, each after its size. The job is of this process, which they call 1, and one file. */
static bool serve(struct cursor input)
{
    int ends[2];
    HOLDS(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    AUTO(close) int worker = ends[0], calls = ends[1];
    struct request request = { .kind = profile_kinds };
    struct sampler sampler = { .arguments = &arguments,
                               .request = &request,
                               .calls = calls,
                               .kind = &cpu_kind,
                               .kernel_table = -1,
                               .tracker = tracker_new(&any_task, &arguments, the_queue(), 1) };

    struct files *files = &sampler.tracker->files;
    struct tracked_process *self = xmalloc(sizeof(*self));
    *self = (struct tracked_process){ getpid(),
                                      getpid(),
                                      UINT64_MAX,
                                      .user = { geteuid(), getegid() },
                                      .root = root_share(files->own_root),
                                      .admitted = true };
    map_set_pointer(&sampler.tracker->processes, self->pid, self);
    struct stat shell;
    HOLDS(stat("/bin/sh", &shell) == 0);
    HOLDS(files_add(files, &(struct mapper){ self->pid, self->root, self->user, UINT64_MAX },
                    &(struct mapped_range){
                        .device = shell.st_dev, .inode = shell.st_ino, .path = "/bin/sh" }));

    bool opened = false;
    while (cursor_left(&input)) {
        struct call call = { 0 };
        size_t size = cursor_u8(&input);
        cursor_copy(&input, &call, size);
        if (call.type != CALL_OPEN_MAPPED && call.type != CALL_OPEN_DEBUG &&
            call.type != CALL_RELEASE_MAPPED)
            call.subject = call.subject == 1 ? (uint32_t)getpid() : harmless_pid(call.subject);
        HOLDS(send(worker, &call, size, 0) == (ssize_t)size);
        if (!sampler_serve(&sampler))
            break;
        struct reply reply = call_receive_reply(worker);
        AUTO(close) int fd = reply.fd;
        HOLDS(reply.number <= 0 && (fd < 0 || reply.number == 0));
        if (fd >= 0)
            check_descriptor(&call, fd);
        opened |= fd >= 0;
    }
    tracker_free(sampler.tracker);
    return opened;
}

static void seed_calls(char **unused)
{
    for (enum call_type type = 0; type < CALL_COUNT; type++) {
        for (enum debug_place place = 0; place <= (type == CALL_OPEN_DEBUG); place++) {
            struct call call = { type, 1, place, "/usr/bin/env" };
            AUTO(buffer_release) struct buffer packet = { 0 };
            buffer_add_char(&packet, offsetof(struct call, path) + strlen(call.path) + 1);
            buffer_add(&packet, &call, packet.data[0]);
            fuzz_seed(packet.data, packet.size);
        }
    }
}

FUZZ_TARGET(sampler_calls, serve, seed_calls)

static void check_mapping(void *count, struct mapped_range *range)
{
    HOLDS(!strchr(range->path, '\n'));
    ++*(size_t *)count;
}

/* A process chooses its name, and those of its files and cgroups. A NUL ends each file. */
static bool read_proc(struct cursor input)
{
    static const char *const names[] = { "stat", "status", "maps", "cgroup" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = cursor_string(&input);
        fuzz_write(names[i], cursor_over(text, strlen(text)));
    }
    AUTO(close) int dir = open(".", O_RDONLY | O_DIRECTORY);

    AUTO(free) char *cgroup = cgroup_path_of_process(dir);
    const char *container = cgroup ? cgroup_container_id(cgroup) : NULL;
    HOLDS(!container || strspn(container, "0123456789abcdef") >= CONTAINER_ID_LENGTH);
    size_t mappings = 0;
    SUCCEEDS(
        maps_each((struct maps_file){ open("maps", O_RDONLY), "/lib" }, check_mapping, &mappings));
    struct process_facts facts;
    if (fuzz_refused(procfs_facts(dir, &facts)))
        return false;
    HOLDS(memchr(facts.comm, '\0', sizeof(facts.comm)));
    return mappings && container;
}

static void seed_proc(char **unused)
{
    static const char files[] =
        "5 (a) (b) S 1 5 5 0 -1 4194304 1 2 3 4 5 6 7 8 20 0 2 0 999 1 2 3 4 5 4096 0\n\0"
        "Name:\ta\nTgid:\t5\nUid:\t1\t2\t3\t4\nGid:\t1\t2\t3\t4\nNSpid:\t5\t1\n\0"
        "1000-2000 r-xp 00001000 08:01 77   /lib/a b.so (deleted)\n3000-4000 rwxp 0 00:00 0 \n\0"
        "2:perf_event:/a\n1:name=systemd:/b\n0::/system.slice/docker-"
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope\n";
    fuzz_seed(files, sizeof(files));
}

FUZZ_TARGET(proc_files, read_proc, seed_proc)

/* A cgroup's path, and the name and the target of a link to a container's log. */
static bool read_pod(struct cursor input)
{
    const char *cgroup = cursor_string(&input), *link = cursor_string(&input);
    struct cgroup_owners owners = cgroup_owners_of(cgroup);
    HOLDS(owners.container_length <= strlen(cgroup) && owners.pod_length <= strlen(cgroup));
    struct pod_log log;
    if (!pod_log_parse(link, cursor_string(&input), &log))
        return false;
    struct container_labels labels = container_labels_of(cgroup, log.full_name);
    HOLDS(*labels.namespace && *labels.pod && *labels.container);
    HOLDS(!strpbrk(log.full_name, " =;\n"));
    return *log.id && strcmp(log.pod_uid, owners.pod_uid) == 0;
}

static void seed_pod(char **unused)
{
    static const char texts[] =
        "/lxc.payload.a/machine-b\\x2dc.scope/payload/x-pod0a1b2c3d_1111_2222_3333_444455556666\0"
        "web_shop_app-0123456789abcdef.log\0"
        "/var/log/pods/shop_web_0a1b2c3d-1111-2222-3333-444455556666/app/0.log";
    fuzz_seed(texts, sizeof(texts));
}

FUZZ_TARGET(pod_names, read_pod, seed_pod)
