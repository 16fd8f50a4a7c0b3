/* talk-to-agent HOST STEP...: on one connection, stores each NAME=VALUE and prints the strings of
 * each NAME, those in event records too. It stops at the first error. */
#include "base/cleanup.h"
#include "base/memory.h"

#include <pcp/pmapi.h>

static void check(int status)
{
    if (status >= 0)
        return;
    puts(pmErrStr(status));
    exit(EXIT_FAILURE);
}

static void print_strings(const pmValueSet *set)
{
    for (int i = 0; i < set->numval; i++) {
        const pmValueBlock *block = set->vlist[i].value.pval;
        if (set->valfmt != PM_VAL_INSITU && block->vtype == PM_TYPE_STRING)
            printf("%.*s\n", (int)(block->vlen - PM_VAL_HDR_SIZE), block->vbuf);
    }
}

static void fetch(const pmDesc *description)
{
    pmResult *result, **records;
    check(pmFetch(1, (pmID[]){ description->pmid }, &result));
    check(result->vset[0]->numval);
    print_strings(result->vset[0]);
    if (description->type == PM_TYPE_EVENT) {
        int count = pmUnpackEventRecords(result->vset[0], 0, &records);
        check(count);
        for (int i = 0; i < count; i++) {
            pmValueSet *const *parameters = records[i]->vset;
            for (int j = 0; j < records[i]->numpmid; j++)
                print_strings(parameters[j]);
        }
        if (count)
            pmFreeEventResult(records);
    }
    pmFreeResult(result);
}

static void store(const pmDesc *description, const char *text)
{
    pmValueSet set = { description->pmid, 1, PM_VAL_INSITU, { { .inst = PM_IN_NULL } } };
    size_t size = PM_VAL_HDR_SIZE + strlen(text) + 1;
    AUTO(free) pmValueBlock *block = xcalloc(1, sizeof(*block) + size);
    block->vtype = PM_TYPE_STRING;
    block->vlen = size;
    memcpy((char *)block + PM_VAL_HDR_SIZE, text, strlen(text) + 1);
    if (description->type == PM_TYPE_U32) {
        set.vlist[0].value.lval = atoi(text);
    } else {
        set.valfmt = PM_VAL_SPTR;
        set.vlist[0].value.pval = block;
    }
    check(pmStore(&(pmResult){ .numpmid = 1, .vset = { &set } }));
    puts("stored");
}

int main(int argc, char **argv)
{
    check(argc > 1 ? pmNewContext(PM_CONTEXT_HOST, argv[1]) : -EINVAL);
    for (int i = 2; i < argc; i++) {
        char *value = argv[i];
        AUTO(free) char *name = xasprintf("flamegraph.%s", strsep(&value, "="));
        pmID pmid;
        pmDesc description;
        check(pmLookupName(1, (const char *[]){ name }, &pmid));
        check(pmLookupDesc(pmid, &description));
        if (value)
            store(&description, value);
        else
            fetch(&description);
    }
    return EXIT_SUCCESS;
}
