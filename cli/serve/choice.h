/* Which samples a call asks for: its parameters source, job, last, from, to, keys and group. */
#pragma once

#include "history/selection.h"
#include "serve/call.h"

#include "model/profile.h"

struct choice {
    const struct source *source;
    struct request *keys;
    struct filter filter;
    struct conditions where;    /* of an archive, where they choose jobs too */
    struct selection selection; /* borrows all these, and the call's strings */
    uint64_t last_ns;           /* of a host's job; 0 for all of it */
};

/* `prefix` comes before each parameter's name. Release the choice after a failure too. */
struct error *choice_read(const struct call *call, const char *prefix, struct choice *choice);
void choice_release(struct choice *choice);
DEFINE_AUTO_VALUE(choice_release, struct choice)

/* For a use that needs no more of labels and lines than the view does. */
void choice_keep_no_detail(struct choice *choice);

/* Whether from or to was given. */
bool choice_has_window(const struct choice *choice);

/* Reads the chosen samples, over a connection of its own. */
struct error *choice_profile(const struct choice *choice, struct profile **profile);

/* Reads from and to, and leaves the side that is not given as it is. */
struct error *choice_read_window(const struct call *call, const char *prefix,
                                 struct window *window);

/* Widened to the seconds that it touches. */
struct window window_in_whole_seconds(struct window window);
