/* Puts the event records of chosen jobs together into one profile. A record that comes twice counts
 * once, and the profile's notes say which never came. */
#pragma once

#include "history/selection.h"

#include "model/profile.h"

struct playback;

/* The selection is borrowed. Its title= and colors= are given to the profile. */
struct playback *playback_new(const struct selection *selection);
void playback_free(struct playback *playback);
DEFINE_AUTO(playback_free, struct playback *)

/* Asks for a job, oldest first. What is known of it stands in for records that may not come. */
void playback_want(struct playback *playback, const struct listed_job *job);

struct event_visitor playback_visitor(struct playback *playback);

/* Whether the last record of a wanted job has come. */
bool playback_saw_end(const struct playback *playback, const char *id);

/* Whether any record of it has. */
bool playback_saw_any(const struct playback *playback, const char *id);

/* The profile is of the time up to now, so that a job's having no end needs no note. */
void playback_expect_no_end(struct playback *playback);

/* Only playback_free() may follow. */
struct profile *playback_take(struct playback *playback);
