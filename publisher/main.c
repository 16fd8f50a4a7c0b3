/* flamegraph-publisher: does the agent's slow work on the store. See store/publication.h. */
#include "base/text.h"
#include "monitor/protocol.h"
#include "os/privilege.h"
#include "renderer.h"
#include "store/publication.h"

#include <signal.h>
#include <sys/stat.h>

/* The renderer stops reading at a failure; the summary is final only once the stream has ended. */
static void skip_rest_of_stream(void)
{
    char ignored[16384];
    while (read(STDIN_FILENO, ignored, sizeof(ignored)) > 0)
        continue;
}

static bool has_graph(const struct renderer *renderer)
{
    struct stat svg;
    return fstat(renderer->files[STORE_SVG], &svg) == 0 && svg.st_size > 0;
}

static struct error *publish(const struct store *store)
{
    AUTO(summary_release) struct summary job = { 0 };
    TRY(summary_read(PUBLISHER_JOB_FD, &job));
    close(PUBLISHER_JOB_FD);
    AUTO(renderer_release) struct renderer renderer = { 0 };
    AUTO(error_free) struct error *undrawn = renderer_start(&renderer);
    store->type->hold(store);
    if (!undrawn)
        undrawn = renderer_await(&renderer);
    skip_rest_of_stream();

    TRY(summary_read(STDOUT_FILENO, &job));
    if (job.state < JOB_DONE)
        summary_fail(&job, AGENT_STOPPED_REASON);
    if (undrawn)
        summary_fail(&job, undrawn->message);
    else
        renderer_add_notes(&renderer, &job);
    store_publish(store, !undrawn && has_graph(&renderer) ? renderer.files : NULL, &job);
    job.stored_bytes = store_measure(store, job.id);
    return summary_write(&job, STDOUT_FILENO);
}

static struct error *remember(const struct store *store)
{
    AUTO(summary_release) struct summary job = { 0 };
    TRY(summary_read(PUBLISHER_JOB_FD, &job));
    store_publish(store, NULL, &job);
    return NULL;
}

static struct error *check_id(const char *id)
{
    return job_id_time_ns(id) && strlen(id) == JOB_ID_BYTES - 1
               ? NULL
               : error_new(ERROR_USAGE, "'%.40s' is not a job's id", id);
}

static struct error *offer_job(const struct store *store, const char *id)
{
    struct packet_fds fds = { 0 };
    struct publisher_offer offer = { 0 };
    AUTO(error_free) struct error *err = check_id(id);
    for (enum store_file file = 0; !err && file <= STORE_METADATA; file++) {
        err = store_open(store, id, file, &fds.items[fds.count]);
        fds.count += !err;
    }
    if (err) {
        offer.error_kind = err->kind;
        snprintf(offer.error, sizeof(offer.error), "%s", err->message);
    }
    packet_send(COMPANION_FD, &offer, sizeof(offer), &fds);
    packet_fds_close(&fds);
    return NULL;
}

static struct error *remove_jobs(const struct store *store, char **ids)
{
    struct error *first = NULL;
    for (; *ids; ids++) {
        struct error *err = check_id(*ids) ?: store_remove(store, *ids);
        if (first)
            error_free(err);
        else
            first = err;
    }
    return first;
}

static struct error *refuse_by_hand(void)
{
    return error_new(ERROR_USAGE, "this program is run by pmdaflamegraph(1), not by hand");
}

static struct error *run(int argc, char **argv)
{
    if (argc < 4)
        return refuse_by_hand();
    const char *mode = argv[1];
    if (text_equal(mode, "render"))
        renderer_run();
    TRY(privilege_drop(REACH_FILES, false));
    uint64_t group = 0;
    struct store store = { .directory = argv[3] };
    TRY(store_type_find(argv[2], &store.type));
    if (text_equal(mode, "publish") && argc == 5 && text_to_u64(argv[4], &group)) {
        store.group = group;
        return publish(&store);
    }
    if (text_equal(mode, "remember"))
        return remember(&store);
    if (text_equal(mode, "remove"))
        return remove_jobs(&store, argv + 4);
    if (text_equal(mode, "offer"))
        return argv[4] ? offer_job(&store, argv[4]) : NULL;
    return refuse_by_hand();
}

int main(int argc, char **argv)
{
    /* A service manager signals all of pmcd's processes at once; what was collected is still to be
     * stored. This process ends with its input. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    AUTO(error_free) struct error *err = run(argc, argv);
    if (!err)
        return EXIT_SUCCESS;
    fprintf(stderr, PUBLISHER_PROGRAM ": %s\n", err->message);
    return err->kind == ERROR_USAGE ? 2 : EXIT_FAILURE;
}
