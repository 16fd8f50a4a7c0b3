#include "memory/methods.h"

#include "base/text.h"
#include "memory/allocators.h"
#include "runtimes/runtime.h"

/* Any other runtime is an interpreter. */
static const struct {
    const char *runtime;
    unsigned traits;
} runtime_traits[] = {
    { "Go", TRAIT_GO },
    { "Java", TRAIT_JAVA | TRAIT_OPAQUE_HEAP },
    { "Node.js", TRAIT_INTERPRETER | TRAIT_MOVES_YOUNG },
    { ".NET", TRAIT_OPAQUE_HEAP },
    { "Erlang", TRAIT_OPAQUE_HEAP },
    { "Mono", TRAIT_OPAQUE_HEAP },
    { "PyPy", TRAIT_OPAQUE_HEAP },
};

static unsigned traits_of_runtime(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtime_traits); i++)
        if (text_equal(runtime_traits[i].runtime, name))
            return runtime_traits[i].traits;
    return TRAIT_INTERPRETER;
}

unsigned methods_traits_of(struct image *image, const char *path)
{
    unsigned traits = allocator_is_in(image) ? TRAIT_ALLOCATOR : 0;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->recognize(image, path))
            traits |= traits_of_runtime((*runtime)->name);
    return traits;
}

static void add_part(struct buffer *out, size_t start, const char *text, const char *name)
{
    buffer_printf(out, "%s%s%s", out->size > start ? "; " : "", text, name);
}

void methods_describe_alloc(struct memory_facts facts, struct buffer *out)
{
    size_t start = out->size;
    if (facts.traits & TRAIT_JAVA) {
        buffer_add_text(out,
                        facts.has_java_probes
                            ? "probes on the JVM, with the class of each object"
                            : "none, as this libjvm.so is stripped; install its debug symbols");
        return;
    }
    if (facts.traits & TRAIT_GO)
        add_part(out, start, facts.has_go_records ? "Go's own records" : METHODS_GO_IS_OFF, "");
    if (facts.allocator)
        add_part(out, start, "probes on the allocator in ", facts.allocator);
    if (facts.allocator && facts.traits & TRAIT_INTERPRETER)
        add_part(out, start, "page faults, for the growth of the interpreter's arenas", "");
    if (facts.traits & TRAIT_OPAQUE_HEAP)
        add_part(out, start, "none for objects in the garbage-collected heap", "");
    if (out->size == start)
        buffer_add_text(out, "none, as no file has a symbol for malloc; kind=pagefault is nearest");
}

void methods_describe_heap(struct memory_facts facts, struct buffer *out)
{
    size_t start = out->size;
    if (facts.traits & TRAIT_GO)
        add_part(out, start, facts.has_go_records ? "Go's own records" : METHODS_GO_IS_OFF, "");
    if (facts.allocator)
        add_part(out, start, "probes on the allocator in ", facts.allocator);
    if (facts.traits & TRAIT_OPAQUE_HEAP)
        add_part(out, start, "none for objects in the garbage-collected heap", "");
    else if (!(facts.traits & TRAIT_GO) || facts.allocator)
        add_part(out, start, "page faults, for who first touched ",
                 facts.allocator ? "other memory" : "each page");
    if (facts.traits & TRAIT_MOVES_YOUNG)
        add_part(out, start, "none for small JavaScript objects", "");
}
