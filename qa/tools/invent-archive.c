/* invent-archive NAME CPUS MINUTES [START+SECONDS...]: the archive that the shipped pmlogconf group
 * would leave of a continuous job on that many busy CPUs, from 2026-03-14 00:00 UTC on, without its
 * start record. In each such stretch, in seconds from then, a backup keeps one more CPU busy.
 * CPUS may be a fraction. With another $SEED, the same programs give other samples.
 *
 * libpcp_import cannot write events, and pmlogger would take that long. See LOGARCHIVE(5). */
#include "blocks/writer.h"
#include "metrics/metrics.h"
#include "support/synthetic.h"

#include <arpa/inet.h>

enum {
    START_SECONDS = 1773446400,
    RATE = 19,
    BLOCK_SECONDS = 60,
    FETCH_SECONDS = 10,
    FETCHES_PER_INDEX_ENTRY = 30,
    LABEL_MAGIC = 0x50052602,
    DESCRIPTOR_TAG = 1,
    PDU_HEADER_WORDS = 3,
};

#define JOB_ID "20260314-000000000-0123abcd"

static void add_word(struct buffer *out, uint32_t word)
{
    buffer_add_u32(out, htonl(word));
}

static void add_padded(struct buffer *out, const void *bytes, size_t size, size_t room)
{
    buffer_add(out, bytes, size);
    for (; size < room; size++)
        buffer_add_char(out, '\0');
}

static void write_record(FILE *file, struct buffer *record)
{
    uint32_t length = htonl(record->size + 2 * sizeof(length));
    fwrite(&length, sizeof(length), 1, file);
    fwrite(record->data, record->size, 1, file);
    fwrite(&length, sizeof(length), 1, file);
    buffer_release(record);
}

static FILE *open_part(const char *name, const char *suffix, int volume)
{
    AUTO(free) char *path = xasprintf("%s.%s", name, suffix);
    FILE *file = fopen(path, "we");
    if (!file) {
        perror(path);
        exit(1);
    }
    struct buffer label = { 0 };
    const uint32_t words[] = { LABEL_MAGIC, 1, START_SECONDS, 0, volume };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        add_word(&label, words[i]);
    add_padded(&label, "invented", strlen("invented"), PM_LOG_MAXHOSTLEN);
    add_padded(&label, "UTC", strlen("UTC"), PM_TZ_MAXLEN);
    write_record(file, &label);
    return file;
}

static bool is_logged(enum metric_id id)
{
    return metrics[id].cluster == CLUSTER_EVENT || metrics[id].cluster == CLUSTER_PARAM;
}

static void describe(FILE *meta, enum metric_id id)
{
    uint32_t units;
    memcpy(&units, &metrics[id].units, sizeof(units));
    const uint32_t words[] = { DESCRIPTOR_TAG,
                               metric_pmid(id, METRIC_DOMAIN),
                               metrics[id].type,
                               PM_INDOM_NULL,
                               metrics[id].semantics,
                               units,
                               1,
                               strlen(metrics[id].name) };
    struct buffer record = { 0 };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        add_word(&record, words[i]);
    buffer_add_text(&record, metrics[id].name);
    write_record(meta, &record);
}

struct job {
    struct block_head head;
    struct block_writer *writer;
    struct buffer unfetched; /* event records */
    uint32_t unfetched_count;
    char **backups;
};

static void seal(struct job *job, uint64_t time_ns)
{
    AUTO(buffer_release) struct buffer block = { 0 };
    struct block_head *head = &job->head;
    head->number++;
    head->end_ns = time_ns;
    block_writer_encode(job->writer, head, (struct block_extras){ 0 }, &block);
    const uint32_t words[] = { head->start_ns / NS_PER_SECOND,
                               0,
                               PM_EVENT_FLAG_POINT,
                               1,
                               metric_pmid(METRIC_PARAM_BLOCK, METRIC_DOMAIN),
                               PM_TYPE_AGGREGATE << 24 | (PM_VAL_HDR_SIZE + block.size) };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        add_word(&job->unfetched, words[i]);
    add_padded(&job->unfetched, block.data, block.size, (block.size + 3) / 4 * 4);
    job->unfetched_count++;
    head->first_sequence += head->entries;
    head->before = head->after;
    block_writer_free(job->writer);
    job->writer = block_writer_new(time_ns, NS_PER_SECOND / RATE);
}

static void sample_backup(struct job *job, uint64_t second)
{
    static const char *const stacks[] = { "backup;main;back_up_table;read_rows;memcpy",
                                          "backup;main;back_up_table;write;vfs_write_[k]" };
    bool is_running = false;
    for (char **backup = job->backups, *end; *backup; backup++) {
        uint64_t start = START_SECONDS + strtoul(*backup, &end, 10);
        is_running |= second >= start && second < start + strtoul(end, NULL, 10);
    }
    for (unsigned i = 0; is_running && i < RATE; i++) {
        text_block_add(job->writer,
                       text_stack_at(second * NS_PER_SECOND + i * NS_PER_SECOND / RATE,
                                     (struct block_thread){ 900, 900, "backup", "/backup.service" },
                                     stacks[i % 2], 1, NS_PER_SECOND / RATE));
        job->head.after.samples++;
    }
}

static void sample_second(struct job *job, unsigned samples, uint64_t second)
{
    unsigned cpus = (samples + RATE - 1) / RATE;
    sample_backup(job, second);
    for (unsigned i = 0; i < samples; i++) {
        if (block_writer_is_full(job->writer))
            seal(job, second * NS_PER_SECOND);
        text_block_add(job->writer,
                       synthetic_sample(i % cpus,
                                        second * NS_PER_SECOND + i * NS_PER_SECOND / samples,
                                        NS_PER_SECOND / RATE));
        job->head.after.samples++;
    }
    if ((second + 1) % BLOCK_SECONDS == 0)
        seal(job, (second + 1) * NS_PER_SECOND);
}

static void fetch(FILE *volume, struct job *job, uint64_t second)
{
    uint32_t count = 0, value_words = PDU_HEADER_WORDS + 3;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        count += is_logged(id);
        value_words += !is_logged(id) ? 0 : metrics[id].cluster == CLUSTER_EVENT ? 5 : 2;
    }
    struct buffer record = { 0 };
    AUTO(buffer_release) struct buffer values = { 0 };
    add_word(&record, second);
    add_word(&record, 0);
    add_word(&record, count);
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (!is_logged(id))
            continue;
        add_word(&record, metric_pmid(id, METRIC_DOMAIN));
        add_word(&record, metrics[id].cluster == CLUSTER_EVENT);
        if (metrics[id].cluster != CLUSTER_EVENT)
            continue;
        add_word(&record, PM_VAL_DPTR);
        add_word(&record, PM_IN_NULL);
        add_word(&record, value_words + values.size / 4);
        size_t size = id == METRIC_EVENT_BLOCKS ? job->unfetched.size : 0;
        add_word(&values, PM_TYPE_EVENT << 24 | (offsetof(pmEventArray, ea_record) + size));
        add_word(&values, size ? job->unfetched_count : 0);
        buffer_add(&values, job->unfetched.data, size);
    }
    buffer_add(&record, values.data, values.size);
    write_record(volume, &record);
    job->unfetched.size = job->unfetched_count = 0;
}

static void add_to_index(FILE *index, uint64_t second, long meta_offset, FILE *volume)
{
    const uint32_t words[] = { htonl(second), 0, 0, htonl(meta_offset), htonl(ftell(volume)) };
    fwrite(words, sizeof(words), 1, index);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    unsigned samples = strtod(argv[2], NULL) * RATE, seconds = 60 * strtoul(argv[3], NULL, 10);
    FILE *meta = open_part(argv[1], "meta", -1), *index = open_part(argv[1], "index", -2);
    FILE *volume = open_part(argv[1], "0", 0);
    add_to_index(index, START_SECONDS, ftell(meta), volume);
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        if (is_logged(id))
            describe(meta, id);
    static struct job job = {
        .head = { .job = { JOB_ID, "host", "cpu", "scope=host kind=cpu seconds=0 hz=19 name=host",
                           "the host", "invented", .owner = "uid:0",
                           .started_ns = START_SECONDS * NS_PER_SECOND },
                  .first_sequence = 1 },
    };
    job.backups = argv + 4;
    synthetic_draws = strtoull(getenv("SEED") ?: "0", NULL, 10) << 40;
    job.writer = block_writer_new(START_SECONDS * NS_PER_SECOND, NS_PER_SECOND / RATE);
    for (uint64_t passed = 0; passed <= seconds; passed++) {
        if (passed && passed % (FETCH_SECONDS * FETCHES_PER_INDEX_ENTRY) == 0)
            add_to_index(index, START_SECONDS + passed, ftell(meta), volume);
        if (passed % FETCH_SECONDS == 0)
            fetch(volume, &job, START_SECONDS + passed);
        sample_second(&job, samples, START_SECONDS + passed);
    }
    add_to_index(index, START_SECONDS + seconds, ftell(meta), volume);
    return fclose(meta) || fclose(index) || fclose(volume);
}
