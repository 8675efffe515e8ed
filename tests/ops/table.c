#include "table.h"

#include "layer_rows.h"
#include "reference.h"

#include <math.h>
#include <string.h>

static int64_t few(int64_t size) {
    return size < 5 ? size : 5;
}

static ct_tensor last_part(const ct_tensor *parts, int count) {
    return count > 0 ? parts[count - 1] : NULL;
}

static ct_dims rotation(int rank) {
    ct_dims order = {.count = rank};
    for (int d = 0; d < rank; d++)
        order.at[d] = (d + 1) % rank;
    return order;
}

static ct_dims ones(int rank) {
    return (ct_dims){rank, {1, 1, 1, 1, 1, 1, 1, 1}};
}

static Real padded(Array a, ct_dims index, int64_t position) {
    return position < 0 ? 0 : at(a, with(index, -1, position));
}

static int64_t inside(int64_t position, int64_t size) {
    return position < size ? position : -1;
}

static int64_t reflected(int64_t position, int64_t size) {
    return position < 0 ? -position : position < size ? position : 2 * (size - 1) - position;
}

static int64_t clipped(int64_t position, int64_t size) {
    return position < 0 ? 0 : position < size ? position : size - 1;
}

static int64_t circled(int64_t position, int64_t size) {
    return (position + size) % size;
}

/* In f32 or f64. */
static ct_tensor two_by_twos(ct_tensor a, ct_tensor b, ct_tensor c) {
    const ct_dtype dtype = ct_dtype_of(a) == CT_F64 ? CT_F64 : CT_F32;
    a = ct_cast(a, dtype);
    ct_tensor top = ct_stack((ct_tensor[]){ct_add(a, ct_int(4)), ct_cast(b, dtype)}, 2, -1),
              bottom = ct_stack((ct_tensor[]){ct_cast(c, dtype), ct_full_like(a, ct_int(2))}, 2, -1);
    return ct_stack((ct_tensor[]){top, bottom}, 2, -2);
}

static ct_tensor corner(ct_tensor matrices, int64_t row, int64_t column) {
    return ct_select(ct_select(matrices, -2, row), -1, column);
}

#define MAYBE __attribute__((unused))
#define INPUT(number, inputs) in[(number) < sizeof(inputs) - 1 ? (number) : 0]
#define ARRAYS(inputs)                                                 \
    MAYBE Array a = in[0], b = INPUT(1, inputs), c = INPUT(2, inputs); \
    MAYBE ct_dims s = a.shape;                                         \
    MAYBE int64_t n = size_at(s, dim), last = size_at(s, -1)
#define LINE line(a, i, dim)

#define CALL(name, inputs, call)                                                         \
    static ct_tensor call_##name(const ct_tensor *in, int dim) {                         \
        MAYBE ct_tensor a = in[0], b = INPUT(1, inputs), c = INPUT(2, inputs), parts[2]; \
        return call;                                                                     \
    }

#define ELEMENTWISE(name, inputs, takes, gives, call, reference, torch)                        \
    CALL(name, inputs, call)                                                                   \
    static ct_dims shape_##name(const Array *in, int dim) {                                    \
        return broadcast(in, sizeof(inputs) - 1);                                              \
    }                                                                                          \
    static Real element_##name(const Array *in, int dim, ct_dims i) {                          \
        MAYBE Real a = at(in[0], i), b = at(INPUT(1, inputs), i), c = at(INPUT(2, inputs), i); \
        MAYBE bool whole = !ct_dtype_is_float(in[0].dtype);                                    \
        return reference;                                                                      \
    }
#define STRUCTURED(name, inputs, takes, gives, call, shape, element, torch) \
    CALL(name, inputs, call)                                                \
    static ct_dims shape_##name(const Array *in, int dim) {                 \
        ARRAYS(inputs);                                                     \
        return shape;                                                       \
    }                                                                       \
    static Real element_##name(const Array *in, int dim, ct_dims i) {       \
        ARRAYS(inputs);                                                     \
        MAYBE int64_t k = place_at(i, dim);                                 \
        return element;                                                     \
    }
#include "elementwise.def"
#include "layers.def"
#include "linalg.def"
#include "structured.def"
#undef ELEMENTWISE
#undef STRUCTURED

#define ROW(name, inputs, takes, gives, call, torch, broadcasts)          \
    {#name,         inputs,     #call,       torch,        TAKES_##takes, \
     GIVES_##gives, broadcasts, call_##name, shape_##name, element_##name},
#define ELEMENTWISE(name, inputs, takes, gives, call, reference, torch) \
    ROW(name, inputs, takes, gives, call, torch, true)
#define STRUCTURED(name, inputs, takes, gives, call, shape, element, torch) \
    ROW(name, inputs, takes, gives, call, torch, false)
static const OpRow rows[] = {
#include "elementwise.def"
#include "layers.def"
#include "linalg.def"
#include "structured.def"
};

const OpRow *op_row(int index) {
    return index < (int)(sizeof rows / sizeof *rows) ? &rows[index] : NULL;
}

bool row_takes(const OpRow *row, ct_dtype dtype) {
    bool is_float = ct_dtype_is_float(dtype);
    switch (row->takes) {
    case TAKES_NUMBERS: return dtype != CT_BOOL;
    case TAKES_FLOATS: return is_float;
    case TAKES_BITS: return !is_float;
    case TAKES_INTEGERS: return !is_float && dtype != CT_BOOL;
    default: return true;
    }
}

ct_dtype row_gives(const OpRow *row, ct_dtype dtype) {
    static const ct_dtype widened[CT_F64 + 1] = {
        [CT_U8] = CT_U16, [CT_I8] = CT_I16, [CT_U16] = CT_U32, [CT_I16] = CT_I32};
    bool is_float = ct_dtype_is_float(dtype);
    switch (row->gives) {
    case GIVES_NUMBER: return dtype == CT_BOOL ? CT_I64 : dtype;
    case GIVES_FLOAT: return is_float ? dtype : CT_F32;
    case GIVES_BOOL: return CT_BOOL;
    case GIVES_TOTAL: return is_float || dtype == CT_U64 ? dtype : CT_I64;
    case GIVES_MEAN: return is_float ? dtype : CT_F64;
    case GIVES_I64: return CT_I64;
    case GIVES_PRODUCT: return widened[dtype] ? widened[dtype] : dtype;
    case GIVES_F32: return CT_F32;
    default: return dtype;
    }
}

static ct_tensor random_values(char letter, ct_dims shape, ct_dtype dtype) {
    bool is_float = ct_dtype_is_float(dtype);
    if (letter == 'e')
        return ct_cast(ct_randint(shape, 0, dtype == CT_BOOL ? 2 : 4, CT_I64), dtype);
    /* For integers, `u` gives 1 or -1, so that products are not simply zero. */
    ct_tensor sizes =
        is_float ? ct_uniform(shape, 0.25, letter == 'u' ? 0.95 : 3, CT_F64)
                 : ct_randint(shape, letter != 'x', letter == 'u' || dtype == CT_BOOL ? 2 : 10, CT_I64);
    if (letter != 'p' && (is_float || ct_dtype_name(dtype)[0] == 'i'))
        sizes = ct_where(ct_bernoulli(shape, ct_float(0.5), CT_BOOL), sizes, ct_neg(sizes));
    return ct_cast(sizes, dtype);
}

static ct_tensor random_positions(ct_dims shape, int64_t size) {
    return ct_randint(shape, 0, size ? size : 1, CT_I64);
}

static ct_tensor make_input(char letter, ct_dims shape, ct_dims first, int dim, ct_dtype dtype) {
    int64_t last = size_at(first, -1);
    switch (letter) {
    case 'M': return ct_bernoulli(first, ct_float(0.5), CT_BOOL);
    case 'I': return random_positions(first, size_at(first, dim));
    case 'L': return random_positions(CT_DIMS(size_at(first, dim)), size_at(first, dim));
    case 'T': return random_positions(without(first, -1), last);
    case 'R': return random_positions(CT_DIMS(size_at(first, 0)), size_at(first, 0));
    case 'K': return random_values('u', CT_DIMS(3, 3), dtype);
    case 'W': return random_values('u', CT_DIMS(last, last), dtype);
    case 'V': return random_values('u', CT_DIMS(last), dtype);
    default: return random_values(letter, shape, dtype);
    }
}

void make_inputs(const OpRow *row, const ct_dims *shapes, int dim, ct_dtype dtype, ct_tensor *inputs) {
    CT_SCOPED;
    for (int i = 0; row->inputs[i]; i++)
        inputs[i] = ct_escape(make_input(row->inputs[i], shapes[i], shapes[0], dim, dtype));
}
