#include "runtimes/lua/frames.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_FUNCTIONS = 1 << 15,
    MAX_ENTRIES = 1 << 18,
    MAX_SOURCE_SHOWN = 40,
    /* In a call, a return and a tail call, this many may be half made. */
    UNSETTLED_CALLS = 2,
};

/* What is kept of a Lua function, for when it or its process is gone. */
struct puc_facts {
    struct puc_prototype prototype;
    char file[];
};

struct puc_call {
    struct puc_function function;
    const struct puc_facts *facts; /* NULL for a C function */
    uint64_t identity;
    uint64_t entry; /* its thread's */
    uint32_t next;  /* the index of the instruction after the running one */
};

static void forget(struct puc_frames *frames)
{
    while (frames->all_facts.count)
        free(frames->all_facts.items[--frames->all_facts.count]);
    map_release(&frames->functions);
    map_release(&frames->known);
    puc_names_release(&frames->names);
}

void puc_frames_release(struct puc_frames *frames)
{
    forget(frames);
    free(frames->all_facts.items);
    free(frames->calls.items);
    free(frames->threads.items);
    free(frames->list.items);
    free(frames->runs.items);
}

/* A chunk's name starts with @ for a file and = for a label. Otherwise it is the source itself. */
static struct puc_facts *read_facts(struct puc_heap heap, const struct puc_prototype *prototype)
{
    char source[CAPTURED_STACK_MAX_NAME_BYTES];
    if (!puc_string(heap, prototype->source, source, sizeof(source)))
        strcpy(source, "=?");
    AUTO(buffer_release) struct buffer file = { 0 };
    if (*source == '@' || *source == '=') {
        buffer_add_text(&file, source + 1);
    } else {
        size_t shown = text_fit(source, strcspn(source, "\r\n"), MAX_SOURCE_SHOWN);
        buffer_printf(&file, "[string \"%.*s%s\"]", (int)shown, source, source[shown] ? "..." : "");
    }
    struct puc_facts *facts = xmalloc(sizeof(*facts) + file.size + 1);
    facts->prototype = *prototype;
    memcpy(facts->file, buffer_text(&file), file.size + 1);
    return facts;
}

static bool has_code(const struct puc_prototype *prototype, uint64_t next)
{
    return next - prototype->code <= (uint64_t)prototype->code_count * PUC_INSTRUCTION_BYTES &&
           next % PUC_INSTRUCTION_BYTES == 0;
}

/* Of the function that was at that address when it ran that instruction, or NULL. */
static const struct puc_facts *facts_of(struct puc_frames *frames, uint64_t address, uint64_t next)
{
    struct puc_facts *facts = map_pointer(&frames->functions, address);
    struct puc_prototype now;
    if (puc_prototype_read(frames->heap, address, &now) && has_code(&now, next) &&
        (!facts || memcmp(&facts->prototype, &now, sizeof(now)) != 0)) {
        *ARRAY_PUSH(&frames->all_facts) = facts = read_facts(frames->heap, &now);
        map_set_pointer(&frames->functions, address, facts);
    }
    return facts && has_code(&facts->prototype, next) ? facts : NULL;
}

static bool add_call(struct puc_frames *frames, const struct puc_record *record)
{
    struct puc_call call = { record->function, .identity = record->function.address,
                             .entry =
                                 frames->threads.items[frames->threads.count - 1].thread.entry };
    if (record->function.closure) {
        if (!(call.facts = facts_of(frames, record->function.address, record->next_instruction)))
            return false;
        call.identity = puc_prototype_identity(&call.facts->prototype);
        call.next = (record->next_instruction - call.facts->prototype.code) / PUC_INSTRUCTION_BYTES;
    }
    if (record->function.address)
        *ARRAY_PUSH(&frames->calls) = call;
    return record->function.address != 0;
}

static void search_for_names(struct puc_frames *frames, uint64_t time_ns)
{
    struct puc_heap heap = frames->heap;
    const struct puc_layout *layout = heap.layout;
    bool wanted = false;
    ARRAY_EACH (call, &frames->calls) {
        const struct puc_name *name = puc_name_of(&frames->names, call->identity);
        wanted |= !name->text && !name->was_sought;
    }
    unsigned last_read;
    if (!wanted || !puc_names_begin_search(&frames->names, heap.memory, time_ns, &last_read))
        return;
    ARRAY(uint64_t) roots = { 0 };
    ARRAY_EACH (thread, &frames->threads) {
        if (layout_has(layout->thread.globals))
            *ARRAY_PUSH(&roots) =
                puc_object_at(heap, thread->thread.address + layout->thread.globals, PUC_TABLE);
        *ARRAY_PUSH(&roots) = puc_object_at(heap, thread->shared + layout->registry, PUC_TABLE);
    }
    ARRAY_EACH (call, &frames->calls) {
        puc_name_of(&frames->names, call->identity)->was_sought = true;
        *ARRAY_PUSH(&roots) = call->function.closure;
        if (call->facts)
            puc_names_search_definitions(&frames->names, heap, call->function.address, last_read);
    }
    puc_names_search_fields(&frames->names, heap, roots.items, roots.count, last_read);
    puc_names_end_search(&frames->names, heap.memory, last_read);
    free(roots.items);
}

/* 0 for a C function without a name, which its native frame shows as well. */
static frame_id frame_of(struct puc_frames *frames, struct walk *walk, const struct puc_call *call)
{
    struct puc_name *name = puc_name_of(&frames->names, call->identity);
    uint32_t facts[] = { call->next, name->text != NULL };
    uint64_t key = XXH3_64bits_withSeed(facts, sizeof(facts), call->identity);
    frame_id frame = map_number(&frames->known, key);
    if (frame)
        return frame;
    struct source_frame source = { .name = name->text };
    if (call->facts) {
        const struct puc_prototype *prototype = &call->facts->prototype;
        source.name = source.name ?: prototype->first_line ? "(anonymous)" : "(main chunk)";
        source.file = call->facts->file;
        source.first_line = prototype->first_line ?: 1;
        source.line = puc_line(frames->heap, prototype, call->next - (call->next > 0));
    }
    frame = source.name ? walk_script_frame(walk, source, false) : 0;
    name->is_final |= name->text != NULL;
    if (frame)
        map_set_number(&frames->known, key, frame);
    return frame;
}

/* The loop makes plain calls itself. For a metamethod or an iterator it is called anew. */
static bool calls_within_loop(struct puc_heap heap, const struct puc_call *caller)
{
    if (!caller->facts || !caller->next)
        return false;
    uint32_t instruction;
    if (!remote_read(heap.memory,
                     caller->facts->prototype.code + (caller->next - 1ULL) * PUC_INSTRUCTION_BYTES,
                     &instruction, sizeof(instruction)))
        return true;
    layout_value operation = puc_operation(heap.layout, instruction);
    return operation == heap.layout->operation.call ||
           operation == heap.layout->operation.tail_call;
}

/* The C functions that called a thread's outermost Lua function belong to no run. */
static void add_runs(struct puc_frames *frames, struct walk *walk)
{
    size_t first = 0;
    ARRAY_EACH (call, &frames->calls) {
        frame_id frame = frame_of(frames, walk, call);
        if (frame)
            *ARRAY_PUSH(&frames->list) = frame;
        bool outermost =
            call == &frames->calls.items[frames->calls.count - 1] || call[1].entry != call->entry;
        bool ends_run = call->facts && (outermost || !calls_within_loop(frames->heap, call + 1));
        if (ends_run)
            *ARRAY_PUSH(&frames->runs) =
                (struct script_run){ first, frames->list.count, call->entry };
        if (ends_run || outermost)
            first = frames->list.count;
    }
}

/* 5.1 and 5.4 keep the running instruction in a register, and save it only now and then. */
static void locate_innermost(struct puc_call *call, const struct registers *in_loop)
{
    for (unsigned i = 0; call->facts && i < REGISTER_COUNT; i++) {
        const struct puc_prototype *prototype = &call->facts->prototype;
        if (REGISTERS_PRESERVED >> i & 1 && registers_know(in_loop, i) &&
            in_loop->value[i] != prototype->code && has_code(prototype, in_loop->value[i])) {
            call->next = (in_loop->value[i] - prototype->code) / PUC_INSTRUCTION_BYTES;
            return;
        }
    }
}

enum captured_stack_outcome puc_frames_read(struct puc_frames *frames, struct walk *walk,
                                            struct cursor capture, const struct registers *in_loop)
{
    if (frames->all_facts.count > MAX_FUNCTIONS ||
        frames->known.count + frames->names.by_identity.count > MAX_ENTRIES)
        forget(frames);
    frames->threads.count = frames->calls.count = frames->list.count = frames->runs.count = 0;
    struct puc_record record;
    for (size_t calls = 0; cursor_left(&capture) >= sizeof(record);) {
        cursor_copy(&capture, &record, sizeof(record));
        if (record.type == PUC_RECORD_THREAD) {
            *ARRAY_PUSH(&frames->threads) = record;
        } else if (record.type == PUC_RECORD_CALL) {
            bool added = frames->threads.count && add_call(frames, &record);
            if (added && !calls)
                locate_innermost(frames->calls.items, in_loop);
            if (calls++ >= UNSETTLED_CALLS && !added)
                break;
        } else {
            search_for_names(frames, walk->sample->time_ns);
            add_runs(frames, walk);
            return record.type == PUC_RECORD_END ? CAPTURED_STACK_WHOLE : CAPTURED_STACK_CUT;
        }
    }
    return CAPTURED_STACK_UNREADABLE;
}
