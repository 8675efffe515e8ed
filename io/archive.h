#pragma once

#include <cotan/cotan.h>
#include <jansson.h>

#define METADATA_KEY "__metadata__"

/* Jansson's objects serve as the hash tables, and check the text's UTF-8. */
typedef struct {
    json_t *keys;   /* an array, in order of arrival */
    json_t *values; /* an object */
} Dictionary;

struct ct_archive {
    Dictionary tensors; /* each value is a kept handle, as an integer */
    Dictionary metadata;
};
