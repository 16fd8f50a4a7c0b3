#include "fuzz/harness/scene.h"

#include "base/map.h"
#include "ipc/call.h"
#include "ipc/output.h"
#include "model/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

enum {
    WORD_BYTES = 8,
    PAGE_BYTES = REMOTE_PAGE_BYTES,
    SCENE_PID = 1 << 30,
    /* No process has memory there. */
    BUILTIN_FACTS_NOTE = 8,
};

/* The play in progress, for the functions that stand in for the sampler and the kernel. */
static struct stage {
    const struct scene_reader *reader;
    struct map pages;     /* of the process's memory, by number */
    struct map is_memory; /* by descriptor: each runtime opens its own */
    int memory_fd;
    int live_memory; /* or -1 */
    bool is_live;
    struct buffer *reading; /* where to note what is read of that */
} * stage;

bool scene_is_playing(void)
{
    return stage;
}

void scene_add(struct buffer *scene, enum scene_type type, uint64_t address, const void *bytes,
               size_t size)
{
    static const char padding[WORD_BYTES];
    buffer_add(scene, &(struct scene_part){ type, size, address }, sizeof(struct scene_part));
    buffer_add(scene, padding, address % WORD_BYTES);
    buffer_add(scene, bytes, size);
    buffer_add(scene, padding, -scene->size % WORD_BYTES);
}

static bool next_part(struct cursor *scene, struct scene_part *part, struct cursor *contents)
{
    cursor_copy(scene, part, sizeof(*part));
    cursor_bytes(scene, part->address % WORD_BYTES);
    *contents = cursor_slice(scene, part->size, 1);
    cursor_bytes(scene, -scene->offset % WORD_BYTES);
    return !scene->overrun;
}

static void add_memory(uint64_t address, struct cursor contents)
{
    for (size_t part; cursor_left(&contents); address += part) {
        part = MIN(cursor_left(&contents), PAGE_BYTES - address % PAGE_BYTES);
        uint8_t *page = map_pointer(&stage->pages, address / PAGE_BYTES);
        if (!page)
            map_set_pointer(&stage->pages, address / PAGE_BYTES, page = xcalloc(1, PAGE_BYTES));
        cursor_copy(&contents, page + address % PAGE_BYTES, part);
    }
}

ssize_t __real_pread(int fd, void *out, size_t size, off_t offset);

/* What the scene lacks reads as zeros, unless it has nothing of those pages at all. */
ssize_t __wrap_pread(int fd, void *out, size_t size, off_t offset)
{
    if (!stage || !map_number(&stage->is_memory, fd) || stage->is_live)
        return __real_pread(fd, out, size, offset);
    bool mapped = false;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t address = offset + done;
        part = MIN(size - done, PAGE_BYTES - address % PAGE_BYTES);
        const uint8_t *page = map_pointer(&stage->pages, address / PAGE_BYTES);
        if (page)
            memcpy((char *)out + done, page + address % PAGE_BYTES, part);
        else
            memset((char *)out + done, 0, part);
        mapped |= page != NULL;
    }
    return mapped ? (ssize_t)size : -1;
}

static void note_read(uint64_t address, const void *bytes, size_t size)
{
    if (stage && stage->is_live)
        scene_add(stage->reading, SCENE_MEMORY, address, bytes, size);
}

bool __real_remote_read(struct remote *remote, uint64_t address, void *out, size_t size);
bool __real_remote_string(struct remote *remote, uint64_t address, char *out, size_t size);

size_t __real_remote_read_some(struct remote *remote, uint64_t address, void *out, size_t size);

/* These reads are long. Their zeros need no keeping, and a seed has no room for a whole segment. */
size_t __wrap_remote_read_some(struct remote *remote, uint64_t address, void *out, size_t size)
{
    enum {
        MAX_KEPT_BYTES = 512 << 10,
        RUN_BYTES = 64
    };
    static const char zeros[RUN_BYTES];
    size_t got = __real_remote_read_some(remote, address, out, size);
    for (size_t at = 0; got <= MAX_KEPT_BYTES && at < got; at += RUN_BYTES)
        if (memcmp((char *)out + at, zeros, MIN(got - at, RUN_BYTES)) != 0)
            note_read(address + at, (char *)out + at, MIN(got - at, RUN_BYTES));
    return got;
}

bool __wrap_remote_read(struct remote *remote, uint64_t address, void *out, size_t size)
{
    bool read = __real_remote_read(remote, address, out, size);
    if (read)
        note_read(address, out, size);
    return read;
}

bool __wrap_remote_string(struct remote *remote, uint64_t address, char *out, size_t size)
{
    bool read = __real_remote_string(remote, address, out, size);
    if (read)
        note_read(address, out, strlen(out) + (strlen(out) + 1 < size));
    return read;
}

uint64_t __real_v8_embedded_builtin_facts(const struct runtime_target *target);

/* It searches megabytes, which no seed has room for. So the scene has the result. */
uint64_t __wrap_v8_embedded_builtin_facts(const struct runtime_target *target)
{
    uint64_t address = 0;
    if (stage->is_live) {
        address = __real_v8_embedded_builtin_facts(target);
        note_read(BUILTIN_FACTS_NOTE, &address, sizeof(address));
    } else {
        __wrap_pread(stage->memory_fd, &address, sizeof(address), BUILTIN_FACTS_NOTE);
    }
    return address;
}

struct reply __wrap_call_make(int socket, enum call_type type, uint32_t subject, uint64_t detail,
                              const char *path)
{
    int fd = -1;
    if (type == CALL_OPEN_MEMORY)
        fd = stage->memory_fd = dup(stage->live_memory >= 0 ? stage->live_memory : STDERR_FILENO);
    if (type == CALL_OPEN_MAPPED) {
        AUTO(free) char *link = xasprintf("files/%u", subject);
        fd = open(link, O_RDONLY | O_CLOEXEC);
    }
    map_set_number(&stage->is_memory, fd, type == CALL_OPEN_MEMORY);
    return (struct reply){ fd < 0 ? -ENOENT : 0, fd };
}

/* Whatever the worker says, the agent must accept. */
void __wrap_output_add(const struct message *message)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    message_encode(message, &bytes);
    struct cursor stream = cursor_over(bytes.data, bytes.size);
    bool found;
    SUCCEEDS(message_decode(&stream, &(struct message){ 0 }, &found));
    HOLDS(found);
}

/* Files take long to read, so they and their names are kept from play to play. */
static struct {
    struct worker_setup setup;
    struct request *request;
    struct attachments *attachments;
    struct modules modules;
    struct naming naming;
    struct remote remote;
} worker;

static void start_worker(const char *kind)
{
    worker.setup.request = worker.request = request_new();
    worker.request->lines = true; /* they take the most reading */
    if (kind)
        worker.request->kind = profile_kind_find(kind);
    AUTO(close) int slots = -1;
    SUCCEEDS(hold_slots_new(0, &slots, &worker.setup.hold_slots));
    worker.attachments = attachments_new(&worker.setup);
    worker.modules.debug_dirs = "";
}

static void add_mapping(struct process *process, uint64_t start, struct cursor contents)
{
    struct scene_mapping mapping;
    cursor_copy(&contents, &mapping, sizeof(mapping));
    char path[PATH_MAX] = "";
    AUTO(free) char *link = xasprintf("files/%u", (uint32_t)mapping.file);
    bool linked = mapping.file && readlink(link, path, sizeof(path) - 1) > 0;
    /* The kernel reports no empty mapping. */
    if (start < start + mapping.size)
        mappings_add(
            &process->mappings,
            (struct mapping){ start, start + mapping.size, mapping.offset,
                              linked ? modules_get(&worker.modules, mapping.file, path) : NULL });
}

/* With the capture that the worker's threads would give it. */
static struct sample *take_sample(const struct process *process, pid_t tid, struct cursor contents)
{
    struct sample head = { .time_ns = 1, .pid = SCENE_PID, .tid = SCENE_PID, .process_name = "a" };
    cursor_copy(&contents, &head.user, sizeof(head.user));
    /* The first thread is told from the others. */
    head.tid += head.user.known != 0;
    head.inner_tid = tid;
    if (stage->reader->of_blocked_threads) {
        head.flags = SAMPLE_OF_BLOCKED;
        head.system_call = (int16_t)head.user.value[0];
    }
    head.user.known = (1 << REGISTER_COUNT) - 1;
    head.stack_bytes = MIN(cursor_left(&contents), SAMPLE_STACK_BYTES) & -WORD_BYTES;
    AUTO(buffer_release) struct buffer sample = { 0 }, capture = { 0 }, part = { 0 };
    buffer_add(&sample, &head, sizeof(head));
    buffer_add(&sample, cursor_bytes(&contents, head.stack_bytes), head.stack_bytes);

    ARRAY_EACH (each, &process->attachments) {
        const struct attachment *attachment = *each;
        part.size = 0;
        remote_forget(&worker.remote, attachment->memory_fd);
        if (attachment->runtime->capture)
            attachment->runtime->capture(attachment->state, (void *)sample.data, &worker.remote,
                                         &part);
        HOLDS(worker.remote.reads < SCENE_MAX_HELD_READS);
        if (part.size && part.size <= SAMPLE_MAX_CAPTURE_BYTES) {
            buffer_add(&capture, (uint32_t[]){ attachment->index, part.size }, 8);
            buffer_add(&capture, part.data, part.size);
        }
    }
    ((struct sample *)sample.data)->capture_bytes = capture.size;
    buffer_add(&sample, capture.data, capture.size);
    return memcpy(xmalloc(sample.size), sample.data, sample.size);
}

static struct scene_result walk_sample(struct process *process, pid_t tid, struct cursor contents)
{
    if (stage->reader->of_blocked_threads)
        attachments_survey(worker.attachments, process);
    AUTO(free) struct sample *sample = take_sample(process, tid, contents);
    struct walk walk = { .request = worker.request,
                         .table = &worker.naming.table,
                         .sample = sample,
                         .process = process };
    walk_run(&walk);
    HOLDS(walk.frames.count <= WALK_MAX_FRAMES);

    struct scene_result result = { .stack_bytes = walk.registers.value[REGISTER_SP] -
                                                  sample->user.value[REGISTER_SP] };
    ARRAY_EACH (frame, &walk.frames) {
        result.reached |= frame->role == FRAME_SCRIPT;
        result.signature = result.signature * 31 + frame->name + (uintptr_t)frame->module;
    }
    ARRAY_EACH (each, &process->attachments)
        result.reached |= (*each)->runtime->native && sample->capture_bytes;
    result.reached &= !walk.miss;

    struct composed stack = { 0 };
    compose_stack(&worker.naming, &walk, &stack);
    compose_cut_to_fit(&worker.naming, &stack);
    AUTO(buffer_release) struct buffer text = { 0 };
    ARRAY_EACH (id, &stack.frames) {
        const struct frame *frame = frame_table_get(walk.table, *id);
        HOLDS(*frame->function.name);
        if (!(frame->flags & FRAME_IS_COVERED))
            spelling_add(&text, frame);
    }
    HOLDS(!strpbrk(buffer_text(&text), ";\r\n") && text.size < BLOCK_MAX_STACK_BYTES);
    HOLDS(walk.whole || stack.truncated);
    if (stage->reader->read)
        stage->reader->read(&worker.naming, &walk, &result);
    free(stack.frames.items);
    free(walk.frames.items);
    return result;
}

struct scene_result scene_play_live(const struct scene_reader *reader, struct cursor scene,
                                    int memory, struct buffer *attaching, struct buffer *walking)
{
    if (!worker.request)
        start_worker(reader->kind);
    struct stage now = { reader, .memory_fd = -1, .live_memory = memory };
    stage = &now;
    struct process *process = xcalloc(1, sizeof(*process));
    process->pid = SCENE_PID;

    struct scene_result result = { 0 };
    struct cursor contents;
    for (struct scene_part part; next_part(&scene, &part, &contents);) {
        if (part.type == SCENE_MAPPING) {
            add_mapping(process, part.address, contents);
        } else if (part.type == SCENE_MEMORY) {
            add_memory(part.address, contents);
        } else if (part.type == SCENE_SAMPLE) {
            now.is_live = memory >= 0 && !cursor_left(&scene);
            now.reading = attaching;
            attachments_examine(worker.attachments, process, 0);
            now.reading = walking;
            /* The second walk finds what the first has kept. */
            walk_sample(process, (pid_t)part.address, contents);
            result = walk_sample(process, (pid_t)part.address, contents);
        }
    }

    attachments_detach(worker.attachments, process);
    process_free(process);
    MAP_EACH (entry, &now.pages)
        free(entry->value.pointer);
    map_release(&now.pages);
    map_release(&now.is_memory);
    stage = NULL;
    return result;
}

struct scene_result scene_play(const struct scene_reader *reader, struct cursor scene)
{
    return scene_play_live(reader, scene, -1, NULL, NULL);
}
