/* The text of every file that a kernel may include, which the build copies into the library. */
#pragma once

extern const int source_count;
extern const char *const source_names[], *const source_texts[];
