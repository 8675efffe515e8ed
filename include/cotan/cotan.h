/* cotan: a reverse-mode autodiff tensor engine. This header includes all the others. */
#ifndef COTAN_H
#define COTAN_H

#include <cotan/autograd.h>
#include <cotan/batches.h>
#include <cotan/copy.h>
#include <cotan/create.h>
#include <cotan/device.h>
#include <cotan/error.h>
#include <cotan/index.h>
#include <cotan/io.h>
#include <cotan/loss.h>
#include <cotan/matmul.h>
#include <cotan/model.h>
#include <cotan/optimizer.h>
#include <cotan/pointwise.h>
#include <cotan/progress.h>
#include <cotan/random.h>
#include <cotan/reduce.h>
#include <cotan/scan.h>
#include <cotan/scope.h>
#include <cotan/shape.h>
#include <cotan/types.h>
#include <cotan/update.h>

#endif
