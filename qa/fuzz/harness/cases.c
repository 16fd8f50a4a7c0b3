/* The fuzz targets without libFuzzer, for any compiler. It works in the current directory.
 *
 *   fuzz-cases list
 *   fuzz-cases seed TARGET [ARGUMENT...]   adds the seeds that the target makes to seeds/
 *   fuzz-cases run TARGET FILE...          prints how many of them got all the way
 */
#include "fuzz/harness/fuzz.h"

#include "base/file.h"

#include <fcntl.h>

static bool run_file(const char *path)
{
    AUTO(buffer_release) struct buffer contents = { 0 };
    SUCCEEDS(file_read(AT_FDCWD, path, 16 << 20, &contents));
    /* With no room to spare, so that a sanitizer sees a read past the end. */
    AUTO(free) void *exact = memcpy(xmalloc(contents.size), contents.data, contents.size);
    fprintf(stderr, "running %s\n", path);
    return fuzz_run(exact, contents.size);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "list")) {
        for (const struct fuzz_target *target = fuzz_targets; target; target = target->next)
            puts(target->name);
    } else if (argc >= 3 && text_equal(argv[1], "seed")) {
        fuzz_choose(argv[2]);
        if (fuzz_chosen->seed)
            fuzz_chosen->seed(argv + 3);
    } else if (argc >= 4 && text_equal(argv[1], "run")) {
        fuzz_choose(argv[2]);
        unsigned reached = 0;
        for (char **path = argv + 3; *path; path++)
            reached += run_file(*path);
        printf("%u\n", reached);
    } else {
        fputs("usage: fuzz-cases list | seed TARGET [ARGUMENT...] | run TARGET FILE...\n", stderr);
        return 2;
    }
    return 0;
}
