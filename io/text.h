#pragma once

#include "io/file.h"

/* The rest of an open text file, without a byte-order mark, with "\n" for every line ending, and with a zero
 * after it. NULL on failure; otherwise free it. */
char *file_read_text(File *file, size_t *length);

bool is_utf8(const char *text);
