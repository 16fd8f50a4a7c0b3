#include "events/saved_state.h"

#include "access/takeover.h"
#include "base/file.h"
#include "loop/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#define EVENTS_FILE "saved.events"
#define BLOCKS_FILE "recent.blocks"
#define DISABLED_FILE "disabled"

enum {
    /* Longer than an agent takes to exit, and shorter than pmcd waits for an answer. */
    LOCK_WAIT_MS = 2500
};

struct saved_state *saved_state_new(const struct config *config)
{
    struct saved_state *state = xcalloc(1, sizeof(*state));
    state->directory = config->state_dir;
    return state;
}

void saved_state_free(struct saved_state *state)
{
    if (!state)
        return;
    buffer_release(&state->events);
    buffer_release(&state->blocks);
    error_free(state->failure);
    free(state);
}

static char *path_of(const struct saved_state *state, const char *name)
{
    return xasprintf("%s/%s", state->directory, name);
}

static struct error *lock(const struct saved_state *state)
{
    TRY(file_make_directory(state->directory, 0755));
    AUTO(free) char *path = path_of(state, "agent.lock");
    int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    return file_lock(fd, LOCK_WAIT_MS)
               ? NULL
               : error_errno("cannot lock %s, which an earlier agent may still hold", path);
}

static void take_file(const struct saved_state *state, const char *name, struct buffer *bytes)
{
    AUTO(free) char *path = path_of(state, name);
    if (access(path, F_OK) < 0)
        return;
    log_warning(NULL, file_read(AT_FDCWD, path, SSIZE_MAX, bytes));
    unlink(path);
}

static void take_all(void *data)
{
    struct saved_state *state = data;
    takeover_finish(state->takeover);
    log_warning(NULL, lock(state));
    take_file(state, EVENTS_FILE, &state->events);
    take_file(state, BLOCKS_FILE, &state->blocks);
    AUTO(free) char *marker = path_of(state, DISABLED_FILE);
    state->disabled = access(marker, F_OK) == 0;
}

struct task *saved_state_start_taking(struct saved_state *state)
{
    return task_start_holding(take_all, state);
}

static struct error *leave_file(const struct saved_state *state, const char *name,
                                const struct buffer *bytes)
{
    TRY(file_make_directory(state->directory, 0755));
    AUTO(free) char *path = path_of(state, name);
    return file_write_private(path, bytes->data, bytes->size)
               ? NULL
               : error_errno("cannot write %s", path);
}

static void leave_all(void *data)
{
    const struct saved_state *state = data;
    if (state->events.size)
        log_warning("cannot leave the event records for the next agent",
                    leave_file(state, EVENTS_FILE, &state->events));
    if (state->blocks.size)
        log_warning("cannot leave the last minutes of continuous requests",
                    leave_file(state, BLOCKS_FILE, &state->blocks));
}

struct task *saved_state_start_leaving(struct saved_state *state)
{
    return task_start(leave_all, state);
}

static void write_switch(void *data)
{
    struct saved_state *state = data;
    AUTO(free) char *marker = path_of(state, DISABLED_FILE);
    if (state->disabled)
        state->failure = leave_file(state, DISABLED_FILE, &(struct buffer){ 0 });
    else if (unlink(marker) < 0 && errno != ENOENT)
        state->failure = error_errno("cannot remove %s", marker);
}

struct task *saved_state_start_switch(struct saved_state *state)
{
    return task_start(write_switch, state);
}
