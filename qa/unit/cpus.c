#include "perf/cpus.h"
#include "support/unit.h"

#include <stdio.h>
#include <sys/stat.h>

static void add_pmu(const char *name, const char *type, const char *cpus)
{
    char path[64];
    assert_int_equal(mkdir(name, 0700), 0);
    const char *files[][2] = { { "type", type }, { "cpus", cpus } };
    for (size_t i = 0; i < (cpus ? 2 : 1); i++) {
        snprintf(path, sizeof(path), "%s/%s", name, files[i][0]);
        FILE *file = fopen(path, "w");
        fprintf(file, "%s\n", files[i][1]);
        fclose(file);
    }
}

TEST(each_kind_of_core_gets_its_own_counters)
{
    struct cpu items[] = { { .number = 0 }, { .number = 3 }, { .number = 4 }, { .number = 9 } };
    cpu_list cpus = { .items = items, .count = 4 };
    add_pmu("software", "1", NULL);
    add_pmu("cpu_core", "4", "0-3");
    cpus_find_pmus(&cpus, ".");
    assert_int_equal(items[0].pmu, 0);

    add_pmu("cpu_atom", "10", "4-7,9");
    cpus_find_pmus(&cpus, ".");
    const uint32_t expected[] = { 4, 4, 10, 10 };
    for (size_t i = 0; i < cpus.count; i++)
        assert_int_equal(items[i].pmu, expected[i]);
}
