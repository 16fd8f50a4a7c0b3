#include "worker/memory_process.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/allocation.h"
#include "ipc/call.h"
#include "monitor/protocol.h"

#include <math.h>
#include <sys/param.h>

/* At the default GOGC=100, a heap grows to twice what is live before it is collected. */
#define GO_HEADROOM 1.0

enum {
    COMPARED_IN_LOOK = 1000
};

struct memory_process *memory_process_new(pid_t pid, bool is_new)
{
    struct memory_process *memory = xmalloc(sizeof(*memory));
    *memory = (struct memory_process){ pid, .is_new = is_new, .residency = { -1, -1, { 0 } },
                                       .account = { getpagesize(), .watch = 1 }, .memory_fd = -1 };
    return memory;
}

void memory_process_free(struct memory_process *memory)
{
    if (!memory)
        return;
    if (memory->go_module)
        memory->go_module->users--;
    if (memory->memory_fd >= 0)
        close(memory->memory_fd);
    go_records_release(&memory->go);
    heap_account_release(&memory->account);
    residency_release(&memory->residency);
    free(memory->owners.frames.items);
    free(memory);
}

static int open_file(const struct memory_process *memory, const struct memory_means *means,
                     unsigned which)
{
    return call_make(means->calls, CALL_OPEN_MEMORY, memory->pid, which, NULL).fd;
}

static void compose_owners(struct memory_process *memory, struct process *process,
                           struct memory_means *means)
{
    struct sample sample = { .pid = memory->pid, .tid = memory->pid };
    memcpy(sample.process_name, memory->latest.comm, COMM_BYTES);
    memcpy(sample.thread_name, memory->latest.comm, COMM_BYTES);
    struct walk walk = { means->request, .sample = &sample, .process = process, .whole = true };
    compose_stack(means->charges.tally->naming, &walk, &memory->owners);
}

static bool read_go(struct memory_process *memory, const struct memory_means *means)
{
    remote_forget(means->memory, memory->memory_fd);
    return !memory->go_module ||
           go_records_read(&memory->go, (struct go_target){ module_image(memory->go_module),
                                                            memory->go_bias, means->memory });
}

static void open_go(struct memory_process *memory, struct process *process,
                    const struct memory_means *means)
{
    ARRAY_EACH (mapping, &process->mappings.sorted) {
        struct image *image = mapping_image(mapping);
        if (!image || !image_is_go(image))
            continue;
        memory->go_module = mapping->module;
        memory->go_module->users++;
        memory->go_bias = mapping->bias;
        if (!memory->is_new && read_go(memory, means))
            go_records_start(&memory->go);
        return;
    }
}

static void open_process(struct memory_process *memory, struct process *process,
                         struct memory_means *means)
{
    memory->was_opened = true;
    memory->residency.status = open_file(memory, means, PROC_STATUS);
    memory->residency.pagemap = open_file(memory, means, PROC_PAGEMAP);
    memory->memory_fd = open_file(memory, means, PROC_MEMORY);
    memory->was_seen = residency_size(&memory->residency, &memory->latest);
    if (!memory->was_seen)
        return;
    compose_owners(memory, process, means);
    if (memory->is_new)
        return;
    memory->at_start = memory->latest;
    if (text_equal(means->request->kind->name, "heap") || memory->traits & TRAIT_INTERPRETER)
        residency_start(&memory->residency, open_file(memory, means, PROC_MAPS));
}

/* /proc/PID/mem fails for what is not mapped, and is empty once the process has ended. */
static uint32_t read_fingerprint(void *context, uint64_t address, uint64_t size)
{
    const struct memory_process *memory = context;
    uint8_t bytes[FINGERPRINT_BYTES];
    ssize_t got = pread(memory->memory_fd, bytes, MIN(size, sizeof(bytes)), (off_t)address);
    return got ? allocation_fingerprint(bytes, MAX(got, 0)) : 0;
}

uint64_t memory_process_marks(void *context, uint64_t address)
{
    const struct memory_process *memory = context;
    uint64_t words[MARKED_WORDS], page = address & ~(memory->account.page_bytes - 1);
    return pread(memory->memory_fd, words, sizeof(words), (off_t)page) == sizeof(words)
               ? heap_account_marks(words)
               : 0;
}

void memory_process_look(struct memory_process *memory, struct process *process,
                         struct memory_means *means)
{
    if (memory->exit_ns)
        return;
    if (!memory->was_opened)
        open_process(memory, process, means);
    if (memory->was_seen && memory->memory_fd >= 0 && memory->traits & TRAIT_GO &&
        !memory->go_module)
        open_go(memory, process, means);
    struct resident_size size;
    if (!residency_size(&memory->residency, &size) || !read_go(memory, means)) {
        memory->exit_ns = clock_monotonic_ns();
        return;
    }
    size_t compared = means->is_last_look ? SIZE_MAX : COMPARED_IN_LOOK;
    heap_account_compare(&memory->account, compared, read_fingerprint, memory);
    heap_account_compare_pages(&memory->account, compared, memory_process_marks, memory);
    if (memory->residency.pagemap < 0 ||
        heap_account_check(&memory->account, residency_read_extent, &memory->residency))
        memory->latest = size;
}

void memory_process_start(struct memory_process *memory, struct process *process,
                          struct memory_means *means)
{
    memory_process_look(memory, process, means);
    memory->at_start = memory->latest;
    go_records_start(&memory->go);
}

/* Returns the outermost function's name, which lasts for the job. */
static const char *add_go_frames(const struct memory_process *memory,
                                 const struct go_bucket *bucket, struct memory_means *means,
                                 frame_list *out)
{
    struct naming *naming = means->charges.tally->naming;
    struct image *image = module_image(memory->go_module);
    const char *outermost = NULL;
    size_t own_count = 0; /* up to the last frame that is not the runtime's allocator */
    for (size_t i = bucket->depth; i--;) {
        struct source_frame sources[CALL_CHAIN_MAX];
        uint64_t pc = memory->go.pcs.items[bucket->first_pc + i] - 1 - memory->go_bias;
        size_t count =
            image_name(image, pc, (struct name_options){ true, true }, sources, COUNT_OF(sources));
        struct frame frame = count ? naming_frame_of(sources[count - 1], FUNCTION_KIND_NATIVE)
                                   : frame_of_kind(FUNCTION_KIND_NATIVE, FRAME_UNKNOWN);
        frame.function.module =
            (struct module_file){ memory->go_module->path, image_build_id(image) };
        frame.flags =
            (count > 1 ? FRAME_IS_INLINED : 0) | (naming->shows_lines ? FRAME_SHOWS_LINE : 0);
        frame_id id = naming_add(&naming->table, frame);
        outermost = outermost ?: frame_table_get(&naming->table, id)->function.name;
        if (count <= 1 || means->request->inlines)
            *ARRAY_PUSH(out) = id;
        if (!text_starts_with(frame_table_get(&naming->table, id)->function.name, "runtime."))
            own_count = out->count;
    }
    out->count = own_count ?: out->count;
    return outermost ?: "";
}

/* `leaf` may be NULL. */
static void charge_bucket(const struct memory_process *memory, const struct go_bucket *bucket,
                          struct memory_means *means, const char *leaf, struct memory_amount amount)
{
    enum {
        SHORTEST_CUT_DEPTH = 32
    };
    struct composed stack = memory->owners;
    stack.frames = (frame_list){ 0 };
    ARRAY_EACH (owner, &memory->owners.frames)
        *ARRAY_PUSH(&stack.frames) = *owner;
    const char *outermost = add_go_frames(memory, bucket, means, &stack.frames);
    stack.truncated = bucket->depth >= SHORTEST_CUT_DEPTH &&
                      bucket->depth % SHORTEST_CUT_DEPTH == 0 &&
                      !text_equal(outermost, "runtime.goexit");
    if (leaf) {
        frame_id frame = naming_add_word(means->charges.tally->naming, FUNCTION_KIND_STATE, leaf);
        *ARRAY_PUSH(&stack.frames) = frame;
    }
    if (stack.truncated)
        memory_charges_add_under(&means->charges, &stack, FRAME_TRUNCATED, true, amount);
    else
        memory_charges_add(&means->charges, &stack, amount);
    free(stack.frames.items);
}

static struct memory_amount amount_of(const struct memory_process *memory,
                                      const struct go_bucket *bucket, uint64_t samples)
{
    double objects = (double)samples * go_records_times(&memory->go, bucket);
    return (struct memory_amount){ objects * (double)bucket->object_bytes, objects,
                                   (uint32_t)fmin((double)samples, UINT16_MAX) };
}

void memory_process_charge_go(struct memory_process *memory, struct memory_means *means)
{
    ARRAY_EACH (bucket, &memory->go.buckets) {
        uint64_t samples = go_bucket_take_allocated(bucket);
        if (samples)
            charge_bucket(memory, bucket, means, NULL, amount_of(memory, bucket, samples));
    }
}

struct visit {
    const struct memory_process *memory;
    struct memory_charges *charges;
    double moved;
};

/* Pages that a collector fills hold the objects of any stack, and not of the one that set it off.
 */
static void charge_holding(void *context, struct holding holding)
{
    struct visit *visit = context;
    const struct composed *stack = pending_stacks_find(&visit->charges->stacks, holding.stack);
    struct memory_amount amount = { holding.bytes, holding.objects, 1 };
    if (!holding.by_first_touch) {
        memory_charges_add(visit->charges, stack, amount);
        return;
    }
    bool is_moved = visit->memory->traits & TRAIT_MOVES_YOUNG &&
                    memory_charges_is_collecting(visit->charges, stack);
    visit->moved += is_moved ? holding.bytes : 0;
    memory_charges_add_under(visit->charges, stack, is_moved ? FRAME_MOVED : FRAME_FIRST_TOUCH,
                             !is_moved, amount);
}

void memory_process_charge_arenas(struct memory_process *memory, struct memory_means *means)
{
    heap_account_take_touched(&memory->account, charge_holding,
                              &(struct visit){ memory, &means->charges, 0 });
}

static double charge_go_held(struct memory_process *memory, struct memory_means *means,
                             const char *leaf, double scale)
{
    double bytes = 0;
    ARRAY_EACH (bucket, &memory->go.buckets) {
        struct memory_amount amount = amount_of(memory, bucket, go_bucket_held(bucket));
        if (leaf)
            amount = (struct memory_amount){ amount.bytes * scale, 0, 0 };
        if (amount.bytes > 0)
            charge_bucket(memory, bucket, means, leaf, amount);
        bytes += amount.bytes;
    }
    return bytes;
}

static void charge_word(struct memory_process *memory, struct memory_means *means, const char *word,
                        double bytes)
{
    if (memory->was_seen && bytes > 0)
        memory_charges_add_under(&means->charges, &memory->owners, word, false,
                                 (struct memory_amount){ bytes, 0, 0 });
}

void memory_process_charge_held(struct memory_process *memory, struct memory_means *means,
                                struct memory_summary *summary)
{
    double growth = (double)memory->latest.anonymous - (double)memory->at_start.anonymous;
    bool is_opaque = memory->traits & TRAIT_OPAQUE_HEAP;
    double go = charge_go_held(memory, means, NULL, 1);
    struct visit visit = { memory, &means->charges, 0 };
    struct heap_totals totals =
        heap_account_settle(&memory->account, growth - go, !is_opaque, charge_holding, &visit);
    double rest = fmax(growth - go - totals.exact - totals.estimated - totals.first_touch, 0);
    double headroom =
        go > 0 ? charge_go_held(memory, means, FRAME_HEADROOM, fmin(rest / go, GO_HEADROOM)) : 0;
    rest = fmax(rest - headroom, 0);
    charge_word(memory, means, is_opaque ? FRAME_COLLECTED_HEAP : FRAME_UNATTRIBUTED, rest);
    charge_word(memory, means, FRAME_MAPPED,
                (double)memory->latest.mapped - (double)memory->at_start.mapped);
    summary->exact += totals.exact;
    summary->estimated += totals.estimated;
    summary->first_touch += totals.first_touch - visit.moved;
    summary->moved += visit.moved;
    summary->go += go;
    summary->headroom += headroom;
    summary->unattributed += rest;
    summary->has_reused |= totals.has_reused;
    summary->has_doubted |= totals.has_doubted;
}
