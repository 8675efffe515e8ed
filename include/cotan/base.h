/* What every cotan header needs. */
#ifndef COTAN_BASE_H
#define COTAN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CT_MUST_USE __attribute__((warn_unused_result))

/* clang-format off */
#ifdef __cplusplus
#define CT_BEGIN_API extern "C" { _Pragma("GCC visibility push(default)")
#define CT_END_API _Pragma("GCC visibility pop") }
#else
#define CT_BEGIN_API _Pragma("GCC visibility push(default)")
#define CT_END_API _Pragma("GCC visibility pop")
#endif
/* clang-format on */

#endif
