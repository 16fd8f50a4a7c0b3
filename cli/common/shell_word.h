/* For commands that are printed for the user to run. */
#pragma once

#include "base/buffer.h"

/* Appends the text so that a shell takes it as one word, whatever it holds. */
void shell_word_add(struct buffer *out, const char *text);
