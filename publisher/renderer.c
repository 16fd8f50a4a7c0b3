#include "renderer.h"

#include "base/file.h"
#include "collector/assembly.h"
#include "export/output.h"
#include "monitor/protocol.h"
#include "os/ending.h"
#include "os/privilege.h"
#include "store/publication.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    MAX_REPORT_BYTES = 4096,
    READ_BYTES = 65536,
};

static const struct output_format *const formats[STORE_METADATA] = {
    [STORE_FOLDED] = &output_folded,
    [STORE_PPROF] = &output_pprof,
    [STORE_SVG] = &output_svg,
};

/* The error says why the stream is not that of a whole job. */
static struct error *assemble(struct assembly *assembly)
{
    AUTO(buffer_release) struct buffer input = { 0 };
    ssize_t got;
    while ((got = read(STDIN_FILENO, buffer_reserve(&input, READ_BYTES), READ_BYTES)) > 0) {
        input.size += got;
        struct cursor stream = cursor_over(input.data, input.size);
        for (bool found = true; found;) {
            struct message message;
            TRY(message_decode(&stream, &message, &found));
            if (found)
                TRY(assembly_add(assembly, &message));
        }
        buffer_consume(&input, stream.offset);
    }
    return assembly->finished ? NULL : error_new(ERROR_FAILED, AGENT_STOPPED_REASON);
}

static struct error *write_files(const struct profile *profile, const struct renderer *renderer)
{
    for (enum store_file file = 0; file < STORE_METADATA; file++) {
        AUTO(fclose) FILE *out = fdopen(renderer->files[file], "w");
        struct error *err = out ? output_write(formats[file], profile, NULL, out)
                                : error_errno("cannot open a file in memory");
        if (err)
            return error_prefix(err, "cannot make the %s file", formats[file]->extension);
    }
    return NULL;
}

static struct error *draw(const struct summary *job, const struct renderer *renderer)
{
    AUTO(request_free) struct request *request = request_new();
    TRY(request_parse(request, job->request ? job->request : ""));
    AUTO(assembly_free) struct assembly *assembly = assembly_new(request, DETAIL_EVERYTHING);
    string_replace(&assembly->profile->info.job, job->id);
    string_replace(&assembly->profile->info.host, job->host);
    AUTO(error_free) struct error *cut_short = assemble(assembly);
    if (!assembly->started)
        return NULL;

    size_t known_notes = assembly->profile->notes.count;
    AUTO(profile_free) struct profile *profile = assembly_take(assembly);
    size_t all_notes = profile->notes.count;
    if (cut_short) {
        cut_short = error_prefix(cut_short, "This profile is incomplete");
        profile_note(profile, cut_short->message);
    }
    TRY(write_files(profile, renderer));
    if (!file_write_all(renderer->report, &profile->info.quality, sizeof(struct quality)))
        return error_errno("cannot write the report");
    for (size_t i = known_notes; i < all_notes; i++)
        dprintf(renderer->report, "%s\n", profile->notes.items[i]);
    return NULL;
}

void renderer_run(void)
{
    /* Standard output says whose job this is, so it stays out of reach. */
    struct error *err = privilege_give_up((struct confinement){
        REACH_NOTHING, KEEPING(STDIN_FILENO, PUBLISHER_JOB_FD, COMPANION_FD) });
    struct packet_fds fds;
    struct renderer renderer;
    if (packet_receive(COMPANION_FD, &renderer, sizeof(renderer), &fds) < 0 ||
        fds.count != STORE_METADATA + 1)
        _exit(EXIT_FAILURE);
    memcpy(renderer.files, fds.items, sizeof(renderer.files));
    renderer.report = fds.items[STORE_METADATA];
    struct summary job = { 0 };
    if (!err)
        err = summary_read(PUBLISHER_JOB_FD, &job);
    close(PUBLISHER_JOB_FD);
    if (!err)
        err = draw(&job, &renderer);
    if (err)
        dprintf(renderer.report, "%s", err->message);
    _exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
}

struct error *renderer_start(struct renderer *renderer)
{
    AUTO(close) int socket = COMPANION_FD;
    struct packet_fds fds = { .count = STORE_METADATA + 1 };
    bool made =
        (fds.items[STORE_METADATA] = renderer->report = memfd_create("report", MFD_CLOEXEC)) >= 0;
    for (enum store_file file = 0; file < STORE_METADATA; file++)
        made &= (fds.items[file] = renderer->files[file] =
                     memfd_create(formats[file]->name, MFD_CLOEXEC)) >= 0;
    /* If it has died already, waiting for it tells how. */
    return made && (packet_send(socket, "", 1, &fds) || errno == EPIPE)
               ? NULL
               : error_errno("cannot start the renderer");
}

static void read_report(const struct renderer *renderer, off_t offset, char text[MAX_REPORT_BYTES])
{
    ssize_t got = pread(renderer->report, text, MAX_REPORT_BYTES - 1, offset);
    text[got > 0 ? got : 0] = '\0';
}

struct error *renderer_await(const struct renderer *renderer)
{
    siginfo_t ending = { 0 };
    if (waitid(P_ALL, 0, &ending, WEXITED) < 0)
        return error_errno("cannot wait for the renderer");
    if (ending.si_code == CLD_EXITED && ending.si_status == EXIT_SUCCESS)
        return NULL;
    char reason[MAX_REPORT_BYTES];
    read_report(renderer, 0, reason);
    AUTO(free) char *how = ending_describe(&ending);
    return *reason ? error_new(ERROR_FAILED, "%s", reason)
                   : error_new(ERROR_FAILED, "the renderer %s", how);
}

void renderer_add_notes(const struct renderer *renderer, struct summary *job)
{
    char notes[MAX_REPORT_BYTES];
    struct quality drawn;
    /* The agent does not look into the blocks of a job with from=. */
    if (request_text_has_from(job->request) &&
        pread(renderer->report, &drawn, sizeof(drawn), 0) == sizeof(drawn))
        job->quality = drawn;
    read_report(renderer, sizeof(drawn), notes);
    for (char *rest = notes, *note; (note = strsep(&rest, "\n"));)
        summary_note(job, note);
}

void renderer_release(struct renderer *renderer)
{
    close(take_fd(&renderer->report));
    for (enum store_file file = 0; file < STORE_METADATA; file++)
        close(take_fd(&renderer->files[file]));
}
