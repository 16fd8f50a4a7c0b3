#include "runtimes/lua/capture.h"

enum {
    MAX_BYTES = SAMPLE_MAX_CAPTURE_BYTES * 3 / 4,
    MAX_READS = 2048,
};

static void add(struct buffer *out, struct puc_record record)
{
    buffer_add(out, &record, sizeof(record));
}

/* Returns false if it was cut. */
static bool add_calls(struct puc_heap heap, uint64_t thread, size_t last_byte, struct buffer *out)
{
    const struct puc_layout *layout = heap.layout;
    struct remote *memory = heap.memory;
    bool is_list = layout_has(layout->call.previous);
    uint64_t first = thread + layout->thread.first_call;
    first = is_list ? first : remote_u64(memory, first);
    uint64_t innermost = remote_u64(memory, thread + layout->thread.call);
    for (uint64_t call = innermost; call != first && !memory->failed;
         call = is_list ? remote_u64(memory, call + layout->call.previous)
                        : call - layout->call.size) {
        if (out->size > last_byte || memory->reads > MAX_READS)
            return false;
        struct puc_record record = { .type = PUC_RECORD_CALL };
        record.function = puc_function_at(heap, remote_u64(memory, call + layout->call.function));
        record.next_instruction =
            remote_u64(memory, call == innermost && layout_has(layout->thread.instruction)
                                   ? thread + layout->thread.instruction
                                   : call + layout->call.instruction);
        add(out, record);
    }
    return true;
}

void puc_capture(struct puc_heap heap, const struct puc_thread *threads, size_t thread_count,
                 struct buffer *out)
{
    size_t last_byte = out->size + MAX_BYTES;
    bool whole = true;
    for (size_t i = 0; i < thread_count && whole; i++) {
        uint64_t shared = remote_u64(heap.memory, threads[i].address + heap.layout->thread.shared);
        add(out, (struct puc_record){ PUC_RECORD_THREAD, .thread = threads[i], .shared = shared });
        whole = add_calls(heap, threads[i].address, last_byte, out);
    }
    if (!heap.memory->failed)
        add(out, (struct puc_record){ .type = whole ? PUC_RECORD_END : PUC_RECORD_CUT });
}
