/* invent-perf-script MEGABYTES SEED: prints what `perf script` might for a busy host.
 *
 * Each program is a random call graph with a few hot paths and a long tail, and a sample is a walk
 * through it. A callee is called from several addresses and sampled at many, so lines and stacks go
 * on being new as they do in a real recording. */
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LAYERS = 48,
    MOST_CALLEES = 8,
    THREADS = 16,
};

enum language {
    C,
    CXX,
    JAVA,
};

struct function {
    char *name;
    uint64_t address;
    int callee_count, callees[MOST_CALLEES];
};

struct program {
    const char *comm, *module;
    uint64_t base;
    enum language language;
    int count;
    double depth; /* on average */
    struct function *functions;
};

static int below(int limit)
{
    return drand48() * limit;
}

/* Mostly 0, and each further number less often. */
static int skewed(int limit)
{
    int number = 0;
    while (number + 1 < limit && drand48() < 0.2)
        number++;
    return number;
}

static const char *word(void)
{
    static const char *const words[] = {
        "alloc", "batch",  "buffer", "cache",  "channel", "commit", "decode", "dispatch",
        "event", "flush",  "handle", "hash",   "index",   "lock",   "lookup", "merge",
        "page",  "parse",  "poll",   "query",  "queue",   "read",   "record", "request",
        "scan",  "select", "send",   "socket", "stream",  "table",  "update", "write",
    };
    return words[below(COUNT_OF(words))];
}

static char *invent_name(enum language language)
{
    const char *a = word(), *b = word(), *c = word(), *d = word();
    if (language == C)
        return below(2) ? xasprintf("%s_%s_%s", a, b, c) : xasprintf("__%s_%s_%s", a, b, c);
    if (language == JAVA)
        return below(8) ? xasprintf("Lorg/example/%s/%s%s;::%s", a, b, c, d)
                        : xasprintf("Lorg/example/%s/%s;::%s->Ljava/util/%s;::get", a, b, c, d);
    return below(4)
               ? xasprintf("db::%s::%s::%s", a, b, c)
               : xasprintf("std::vector<db::%s, std::allocator<db::%s> >::%s_%s(db::%s const&)", a,
                           a, b, c, d);
}

static void invent_program(struct program *program)
{
    int width = program->count / LAYERS;
    program->functions = xcalloc(program->count, sizeof(struct function));
    for (int i = 0; i < program->count; i++) {
        struct function *function = &program->functions[i];
        int layer = i / width;
        function->name = invent_name(program->language);
        function->address = program->base + 1024ULL * i;
        /* A third of all functions spend their time in one callee. */
        function->callee_count = layer + 1 >= LAYERS ? 0
                                 : below(3)          ? 2 + below(MOST_CALLEES - 1)
                                                     : 1;
        for (int callee = 0; callee < function->callee_count; callee++)
            function->callees[callee] = (layer + 1) * width + below(width);
    }
}

/* Prints a walk from the root, innermost frame first, and returns its size in bytes. */
static size_t print_walk(const struct program *program)
{
    const struct function *path[LAYERS] = { &program->functions[0] };
    int offsets[LAYERS], depth = 0;
    while (path[depth]->callee_count &&
           (depth < program->depth / 2 || drand48() > 2 / program->depth)) {
        int call = depth < program->depth / 4 ? 0 : skewed(path[depth]->callee_count);
        offsets[depth] = 23 + 97 * call + 41 * skewed(2);
        path[depth + 1] = &program->functions[path[depth]->callees[call]];
        depth++;
    }
    offsets[depth] = 4 * below(64);
    size_t size = 0;
    for (; depth >= 0; depth--) {
        unsigned long long address = path[depth]->address + offsets[depth];
        if (path[depth]->address / 1024 % 29 == 7)
            size += printf("\t%16llx [unknown] (%s)\n", address, program->module);
        else
            size += printf("\t%16llx %s+0x%x (%s)\n", address, path[depth]->name, offsets[depth],
                           program->module);
    }
    return size;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: invent-perf-script MEGABYTES SEED\n", stderr);
        return 2;
    }
    srand48(strtol(argv[2], NULL, 10));
    static struct program kernel = { "", "[kernel.kallsyms]", 0xffffffff81000000, C, 4800, 10 };
    static struct program programs[] = {
        { "java", "/tmp/perf-4100.map", 0x7f89cc400000, JAVA, 14400, 36 },
        { "dbserver", "/usr/lib/db/bin/dbserver", 0x400000, CXX, 9600, 22 },
        { "nginx", "/usr/sbin/nginx", 0x10000, C, 2400, 14 },
        { "cache worker", "/usr/local/bin/cache-server", 0x10000, C, 2400, 8 },
    };
    invent_program(&kernel);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        invent_program(&programs[i]);

    double seconds = 81234;
    for (double left = strtod(argv[1], NULL) * 1e6; left > 0;) {
        int which = below(COUNT_OF(programs));
        seconds += drand48() / 1000;
        left -= printf("%s %5d [%03d] %12.6f: %10d cycles: \n", programs[which].comm,
                       4100 + 100 * which + below(THREADS), below(32), seconds,
                       2000000 + below(1000000));
        if (below(3) == 0)
            left -= print_walk(&kernel);
        left -= print_walk(&programs[which]) + printf("\n");
    }
    return 0;
}
