#pragma once

#include "io/check.h"

#include <cotan/mpi.h>
#include <mpi.h>

/* cotan's own copy of MPI_COMM_WORLD, whose calls return their errors. */
extern MPI_Comm world;

/* These fail with an error that names the function. */
bool check_started(const char *function);
bool check_mpi(const char *function, int status);

/* Whether every rank is ok. Those that are get the error of the first that is not. */
bool all_agree(const char *function, bool ok);
/* The same, and that they all have this number, which describes what they are about to exchange. */
bool all_match(const char *function, bool ok, int64_t number, const char *what);
