/* Sentences for the profile's reader. */
#pragma once

/* Writes a NOTE, unless the same one was written before or there have lately been too many. Main
 * thread only. */
__attribute__((format(printf, 1, 2))) void notes_add(const char *format, ...);
