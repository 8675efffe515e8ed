/* What a user has asked for on one node of the tape. */
#pragma once

#include "autograd/walk.h"

/* Runs the node's hooks on the step's whole gradient. */
bool run_hooks(const Walk *walk, Step *step);
void hooks_free(Hook *hooks);
