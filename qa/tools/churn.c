/* churn JOBS READERS: runs so many jobs of fake-collector, while readers come and go, and fetch at
 * their own paces. Each must get every record once and in order, or be told that it missed it.
 *
 * The order is that seen by one more reader, who fetches before each job is started and so cannot
 * fall behind: the event log must hold what JOBS_AT_ONCE jobs send. */
#include "base/cleanup.h"
#include "base/map.h"
#include "base/memory.h"
#include "metrics/metrics.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    JOBS_AT_ONCE = 4,
    STACKS = 20,
    STREAMS = 2,
};

static const enum metric_id streams[STREAMS] = { METRIC_EVENT_SAMPLES, METRIC_EVENT_JOBS };
static const unsigned records_of_job[STREAMS] = { STACKS, 2 };

struct reader {
    int context;
    unsigned fetches_one_in;
    bool placed[STREAMS];
    uint64_t passed[STREAMS]; /* the place of the last record that it got or missed */
};

static struct map places[STREAMS]; /* of records, by their hashes, from 1 */
static struct reader witness;
static uint64_t got, missed, readers_seen;

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "churn: %s\n", otherwise);
    exit(EXIT_FAILURE);
}

static int check(int status)
{
    require(status >= 0, pmErrStr(status));
    return status;
}

static pmResult *fetch(const struct reader *reader, enum metric_id id)
{
    pmResult *result;
    check(pmUseContext(reader->context));
    check(pmFetch(1, (pmID[]){ metric_pmid(id, METRIC_DOMAIN) }, &result));
    require(check(result->vset[0]->numval) == 1, "a metric has no value");
    return result;
}

static void place_record(struct reader *reader, int stream, uint64_t hash)
{
    uint64_t place = map_number(&places[stream], hash);
    if (reader == &witness) {
        require(!place, "a record came twice");
        map_set_number(&places[stream], hash, ++reader->passed[stream]);
        return;
    }
    require(place, "a reader got a record that the first did not");
    require(!reader->placed[stream] || place == reader->passed[stream] + 1,
            "a reader's records and missed counts do not add up");
    reader->passed[stream] = place;
    reader->placed[stream] = true;
    got++;
}

/* Frees the result, and returns its number of records. */
static int take_records(struct reader *reader, int stream, pmResult *result)
{
    const pmEventArray *array = (const void *)result->vset[0]->vlist[0].value.pval;
    const char *at = (const char *)array->ea_record;
    int count = array->ea_nrecords;
    for (int i = 0; i < count; i++) {
        const pmEventRecord *record = (const void *)at;
        at += offsetof(pmEventRecord, er_param);
        if (record->er_flags & PM_EVENT_FLAG_MISSED) {
            require(reader != &witness, "the event log is too small for this test");
            reader->passed[stream] += record->er_nparams;
            missed += record->er_nparams;
            continue;
        }
        uint64_t hash = 0;
        for (int left = record->er_nparams; left; left--) {
            size_t size = sizeof(pmID) + ((const pmEventParameter *)at)->ep_len;
            hash = XXH64(at, size, hash);
            at += (size + 3) / 4 * 4;
        }
        place_record(reader, stream, hash);
    }
    reader->placed[stream] = true;
    pmFreeResult(result);
    return count;
}

static void catch_up_witness(int stream)
{
    while (take_records(&witness, stream, fetch(&witness, streams[stream])))
        continue;
}

static int read_once(struct reader *reader, int stream)
{
    pmResult *result = fetch(reader, streams[stream]);
    catch_up_witness(stream);
    return take_records(reader, stream, result);
}

static struct reader new_reader(void)
{
    readers_seen++;
    return (struct reader){ check(pmNewContext(PM_CONTEXT_HOST, "local:")), 1U << random() % 9 };
}

static void take_turn(struct reader *reader)
{
    if (random() % reader->fetches_one_in == 0 && random() % 4 == 0)
        read_once(reader, (int)(random() % STREAMS));
    if (random() % 300)
        return;
    check(pmDestroyContext(reader->context));
    *reader = new_reader();
}

static void start_job(void)
{
    AUTO(free) char *request = xasprintf("pid=%d title=start,stacks:%d,finish", getpid(), STACKS);
    pmValueSet set = {
        metric_pmid(METRIC_CONTROL_START, METRIC_DOMAIN), 1, PM_VAL_SPTR, { { .inst = PM_IN_NULL } }
    };
    size_t size = strlen(request) + 1;
    AUTO(free) pmValueBlock *block = xcalloc(1, sizeof(*block) + size);
    block->vtype = PM_TYPE_STRING;
    block->vlen = PM_VAL_HDR_SIZE + size;
    memcpy((char *)block + PM_VAL_HDR_SIZE, request, size);
    set.vlist[0].value.pval = block;
    check(pmUseContext(witness.context));
    check(pmStore(&(pmResult){ .numpmid = 1, .vset = { &set } }));
}

static uint64_t count_of(enum metric_id id)
{
    pmResult *result = fetch(&witness, id);
    const pmValueSet *set = result->vset[0];
    pmAtomValue value;
    check(pmExtractValue(set->valfmt, set->vlist, metrics[id].type, &value, PM_TYPE_U64));
    pmFreeResult(result);
    return value.ull;
}

static void run_jobs(uint64_t jobs, struct reader *readers, size_t reader_count)
{
    uint64_t before = count_of(METRIC_AGENT_DONE), started = 0;
    for (uint64_t done; (done = count_of(METRIC_AGENT_DONE) - before) < jobs;) {
        if (started == jobs || started - done == JOBS_AT_ONCE) {
            require(!count_of(METRIC_AGENT_FAILED), "a job failed");
            usleep(3000);
            continue;
        }
        for (int stream = 0; stream < STREAMS; stream++)
            catch_up_witness(stream);
        start_job();
        started++;
        for (size_t i = 0; i < reader_count; i++)
            take_turn(&readers[i]);
    }
}

int main(int argc, char **argv)
{
    require(argc == 3, "give the numbers of jobs and of readers");
    uint64_t jobs = strtoull(argv[1], NULL, 10);
    size_t reader_count = strtoul(argv[2], NULL, 10);
    witness = new_reader();
    uint64_t earlier[STREAMS];
    for (int stream = 0; stream < STREAMS; stream++) {
        catch_up_witness(stream);
        earlier[stream] = witness.passed[stream];
    }
    AUTO(free) struct reader *readers = xcalloc(reader_count, sizeof(*readers));
    for (size_t i = 0; i < reader_count; i++)
        readers[i] = new_reader();
    run_jobs(jobs, readers, reader_count);

    for (int stream = 0; stream < STREAMS; stream++) {
        catch_up_witness(stream);
        require(witness.passed[stream] - earlier[stream] == jobs * records_of_job[stream],
                "the jobs' records are not all there");
        for (size_t i = 0; i < reader_count; i++) {
            while (read_once(&readers[i], stream))
                continue;
            require(readers[i].passed[stream] == witness.passed[stream], "a reader ended short");
        }
    }
    printf("%" PRIu64 " readers %" PRIu64 " got %" PRIu64 " missed\n", readers_seen - 1, got,
           missed);
    return EXIT_SUCCESS;
}
