#include "inspect/memory_methods.h"

#include "base/text.h"
#include "ipc/output.h"
#include "memory/allocators.h"
#include "memory/go_records.h"

static bool has_go_records(struct runtime_target target, int memory)
{
    AUTO(free) struct remote *remote = xcalloc(1, sizeof(*remote));
    struct go_records records = { 0 };
    remote_forget(remote, memory);
    go_records_read(&records, (struct go_target){ target.image, target.bias, remote });
    go_records_release(&records);
    return records.rate;
}

void memory_methods_learn(struct memory_facts *facts, struct runtime_target target, int memory)
{
    unsigned traits = methods_traits_of(target.image, target.path);
    const char *name = text_basename(target.path);
    facts->traits |= traits;
    /* Any other takes the place of the C library's. */
    if (traits & TRAIT_ALLOCATOR && (!facts->allocator || !text_starts_with(name, "libc.")))
        facts->allocator = name;
    if (traits & TRAIT_GO)
        facts->has_go_records |= memory < 0 || has_go_records(target, memory);
    AUTO(allocator_release) struct allocator allocator = { 0 };
    if (traits & TRAIT_JAVA)
        allocator_find_java(&allocator, target.image);
    facts->has_java_probes |= allocator.sites.count > 0;
}

static void report(const char *kind, void (*describe)(struct memory_facts, struct buffer *),
                   struct memory_facts facts)
{
    AUTO(buffer_release) struct buffer words = { 0 }, printable = { 0 };
    describe(facts, &words);
    text_add_printable(&printable, buffer_text(&words));
    output_text(MESSAGE_PLAN, "  method of kind=%s: %s", kind, buffer_text(&printable));
}

void memory_methods_report(struct memory_facts facts)
{
    report("alloc", methods_describe_alloc, facts);
    report("heap", methods_describe_heap, facts);
}
