#include "worker/memory_notes.h"

#include "analysis/amount.h"
#include "process/notes.h"

#include <math.h>

/* Of the growth, from which a weakness is worth a note. */
#define NOTED_PART 0.1

void memory_notes_gather(struct memory_findings *findings, const struct memory_process *memory)
{
    bool is_go = memory->go_module && memory->go.rate;
    findings->traits |= memory->traits;
    findings->growth += (double)(memory->latest.anonymous + memory->latest.mapped) -
                        (double)(memory->at_start.anonymous + memory->at_start.mapped);
    findings->has_go_records |= is_go;
    findings->lacks_go_records |= memory->go_module && !is_go;
    findings->lacks_go_collection |= is_go && !memory->go.has_collected;
    findings->is_unreadable |=
        memory->was_seen &&
        (memory->residency.pagemap < 0 || (memory->traits & TRAIT_GO && !memory->go_module));
    findings->was_full |= memory->account.blocks.was_full || memory->account.pages.was_full;
}

struct error *memory_notes_refusal(const struct memory_findings *findings,
                                   const struct request *request)
{
    if (findings->has_probes || findings->has_go_records)
        return NULL;
    if (findings->lacks_go_records)
        return error_new(ERROR_UNSUPPORTED, METHODS_GO_IS_OFF);
    if (findings->was_refused && !request->probes)
        return error_new(ERROR_USAGE, "kind=alloc needs probes, except on Go programs: leave out "
                                      "probes=no, or try kind=heap");
    if (findings->was_refused || findings->is_unreadable)
        return error_new(ERROR_DENIED,
                         "no permission: kind=alloc puts probes on the allocator, which takes root "
                         "or a grant from the agent, and a kernel with uprobes; kind=heap does "
                         "without");
    if (findings->traits & TRAIT_JAVA)
        return error_new(ERROR_UNSUPPORTED,
                         "this libjvm.so has no symbols for AllocTracer, where "
                         "kind=alloc puts its probes: install its debug symbols");
    return error_new(ERROR_UNSUPPORTED,
                     "none of the target's files has a symbol for malloc, as in a static program "
                     "that is stripped: try kind=heap or kind=pagefault");
}

static void note_common(const struct memory_findings *findings)
{
    if (findings->lacks_go_records)
        notes_add("Go's heap is not attributed: " METHODS_GO_IS_OFF ".");
    if (findings->is_unreadable)
        notes_add("Some processes' memory cannot be read, so it is not attributed; run as root.");
}

void memory_notes_of_alloc(const struct memory_findings *findings)
{
    if (findings->has_go_records)
        notes_add("Method for Go: the runtime's own records, which sample about one allocation in "
                  "each 512 KiB and do not tell threads apart.");
    if (findings->has_probes && findings->traits & TRAIT_JAVA)
        notes_add("Method for Java: probes on the JVM. An object that finds its thread's buffer "
                  "full stands for the whole of the next buffer, so a stack that allocates little "
                  "gets nothing or too much, and so can one in a loop that repeats exactly.");
    else if (findings->has_probes)
        notes_add(
            "Method: probes on malloc() and its relatives. It counts the bytes asked for, and "
            "misses mmap() and what a program's own pools hand out again.");
    if (findings->has_probes && findings->traits & TRAIT_INTERPRETER)
        notes_add("An interpreter's small objects count only when they make its arenas grow, "
                  "under " FRAME_FIRST_TOUCH ". Those that reuse freed space are not seen.");
    if ((findings->traits & (TRAIT_OPAQUE_HEAP | TRAIT_JAVA)) == TRAIT_OPAQUE_HEAP)
        notes_add("Objects in this runtime's garbage-collected heap are not seen; kind=cpu shows "
                  "who runs its allocator.");
    note_common(findings);
}

static void add_size(struct buffer *text, const char *before, double bytes, const char *after)
{
    buffer_add_text(text, before);
    spell_amount(text, round(fabs(bytes)), UNIT_BYTES);
    buffer_add_text(text, after);
}

static void add_growth(struct buffer *text, double growth)
{
    add_size(text, growth < 0 ? "; resident memory shrank by " : "; resident memory grew by ",
             growth, ".");
}

void memory_notes_total_alloc(const struct memory_findings *findings, double bytes)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    add_size(&text, "Allocated ", bytes, "");
    add_growth(&text, findings->growth);
    notes_add("%s kind=heap shows what is kept.", buffer_text(&text));
}

static void note_totals(const struct memory_findings *findings,
                        const struct memory_summary *summary)
{
    const struct {
        double bytes;
        const char *words;
    } parts[] = { { summary->exact, " in blocks, exactly" },
                  { summary->estimated, " in blocks, estimated" },
                  { summary->first_touch, " by first touch" },
                  { summary->go, " by Go's records" },
                  { summary->headroom, " as the collector's headroom" } };
    AUTO(buffer_release) struct buffer text = { 0 }, list = { 0 };
    double attributed = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        attributed += parts[i].bytes;
        if (parts[i].bytes >= 1)
            add_size(&list, list.size ? ", " : " (", parts[i].bytes, parts[i].words);
    }
    buffer_add_text(&list, list.size ? ")" : "");
    add_size(&text, "Attributed ", attributed, buffer_text(&list));
    add_growth(&text, findings->growth);
    notes_add("%s%s", buffer_text(&text),
              findings->has_ended ? " That is as last seen before the target ended." : "");
}

static void note_heap_methods(const struct memory_findings *findings,
                              const struct memory_summary *summary)
{
    if (findings->has_probes)
        notes_add(
            "Method: probes on malloc() and free(). A block that is still held may be in use, "
            "as in a cache, and not leaked.");
    if (summary->estimated > 0)
        notes_add(
            "Estimated blocks are those that outlived a burst and whose stack was not seen "
            "to free or overwrite them later, scaled to the growth. Rare blocks that live long "
            "can be blamed wrongly.");
    if (summary->first_touch > 0)
        notes_add(
            "Method under " FRAME_FIRST_TOUCH ": page faults. It blames whoever first wrote to "
            "a page that is still resident, which may be a temporary whose space was reused.%s",
            !findings->has_probes && findings->traits & TRAIT_ALLOCATOR
                ? " Within malloc()'s memory that is likely, and only probes can tell: run "
                  "as root, with probes=yes."
                : "");
    if (findings->has_go_records)
        notes_add("Method for Go: the runtime's own records, as of its last collection. They "
                  "sample about one allocation in each 512 KiB. " FRAME_HEADROOM
                  " is the garbage that a larger live heap lets pile up.");
}

void memory_notes_of_heap(const struct memory_findings *findings,
                          const struct memory_summary *summary)
{
    double noted = fmax(findings->growth * NOTED_PART, 1);
    note_totals(findings, summary);
    note_heap_methods(findings, summary);
    if (summary->has_doubted && summary->unattributed > noted)
        notes_add("The target frees many blocks later than a burst lasts, so it cannot be told of "
                  "all whether they are kept; that memory is " FRAME_UNATTRIBUTED
                  ". overhead=100%% follows every block, and slows the target severely.");
    if (summary->has_reused && summary->unattributed > noted)
        notes_add("Pages that were overwritten after their first touch are " FRAME_UNATTRIBUTED
                  ": a temporary may have touched them, and a leak have taken them over.%s",
                  findings->traits & TRAIT_INTERPRETER
                      ? " Probes can tell if the interpreter takes each object from malloc(), as "
                        "Python does with PYTHONMALLOC=malloc."
                      : "");
    if (findings->lacks_go_collection)
        notes_add("Go's collector did not run during the job, so nothing is known to be held; "
                  "profile for 4 minutes or more, or use kind=alloc.");
    if (findings->traits & TRAIT_OPAQUE_HEAP)
        notes_add("Live objects inside a garbage-collected heap cannot be told from outside, so "
                  "its growth is under " FRAME_COLLECTED_HEAP ". %s",
                  findings->traits & TRAIT_JAVA
                      ? "kind=alloc shows who allocates them, and 'jcmd PID GC.class_histogram' "
                        "what is live."
                      : "Take a heap dump with the runtime's own tools.");
    if (summary->moved > noted)
        notes_add("Small JavaScript objects that survive are copied by the collector, so their "
                  "owners cannot be told; they are under " FRAME_MOVED
                  ". A heap snapshot from node --inspect shows them.");
    if (findings->was_full)
        notes_add(
            "More than %d blocks or pages of a process were held; the rest is " FRAME_UNATTRIBUTED
            ".",
            SURVIVORS_MAX);
    note_common(findings);
}
