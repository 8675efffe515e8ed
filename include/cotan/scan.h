/* Running results along one dim. */
#ifndef COTAN_SCAN_H
#define COTAN_SCAN_H

#include <cotan/types.h>

CT_BEGIN_API

/* Integer sums and products are 64-bit. */
ct_tensor ct_cumsum(ct_tensor x, int dim);
ct_tensor ct_cumprod(ct_tensor x, int dim);
/* The values only. Of equal elements, the latest gets the gradient. */
ct_tensor ct_cummin(ct_tensor x, int dim);
ct_tensor ct_cummax(ct_tensor x, int dim);

CT_END_API

#endif
