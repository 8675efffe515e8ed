#include "array.h"

#include <stdlib.h>

Array array_of(ct_tensor t) {
    Array array = {ct_shape(t), ct_dtype_of(t), calloc((size_t)ct_numel(t) + 1, sizeof(Real))};
    union {
        double real;
        int64_t integer;
        uint64_t natural;
    } *raw = calloc((size_t)ct_numel(t) + 1, sizeof *raw);
    bool is_float = ct_dtype_is_float(array.dtype);
    if (ct_read(t, raw, ct_numel(t), is_float ? CT_F64 : CT_I64))
        abort();
    for (int64_t i = 0; i < ct_numel(t); i++)
        array.values[i] = is_float                ? (Real)raw[i].real
                          : array.dtype == CT_U64 ? (Real)raw[i].natural
                                                  : (Real)raw[i].integer;
    free(raw);
    return array;
}

int64_t count_of(ct_dims shape) {
    int64_t count = 1;
    for (int d = 0; d < shape.count; d++)
        count *= shape.at[d];
    return count;
}

ct_dims index_of(ct_dims shape, int64_t position) {
    ct_dims index = shape;
    for (int d = 0; d < shape.count; d++) {
        int64_t inner = 1;
        for (int later = d + 1; later < shape.count; later++)
            inner *= shape.at[later];
        index.at[d] = position / inner % shape.at[d];
    }
    return index;
}

Real at(Array array, ct_dims index) {
    int64_t position = 0;
    for (int d = 0; d < array.shape.count; d++)
        position = position * array.shape.at[d] +
                   (array.shape.at[d] == 1 ? 0 : index.at[index.count - array.shape.count + d]);
    return array.values[position];
}

Real wrapped(Real value, ct_dtype dtype) {
    if (ct_dtype_is_float(dtype) || dtype == CT_BOOL)
        return dtype == CT_BOOL ? value != 0 : value;
    __int128_t period = (__int128_t)1 << 8 * ct_dtype_size(dtype), kept = (__int128_t)value & (period - 1);
    return (Real)(ct_dtype_name(dtype)[0] == 'i' && kept >= period / 2 ? kept - period : kept);
}

static int from_start(int dim, int rank) {
    return dim < 0 ? dim + rank : dim;
}

int64_t size_at(ct_dims shape, int dim) {
    return abs(dim) <= shape.count && shape.count ? shape.at[from_start(dim, shape.count)] : 1;
}

int64_t place_at(ct_dims index, int dim) {
    return index.count ? size_at(index, dim) : 0;
}

ct_dims with(ct_dims dims, int dim, int64_t value) {
    if (dims.count && dim >= -dims.count)
        dims.at[from_start(dim, dims.count)] = value;
    return dims;
}

ct_dims without(ct_dims dims, int dim) {
    ct_dims rest = {0};
    for (int d = 0; d < dims.count; d++)
        if (d != from_start(dim, dims.count))
            rest.at[rest.count++] = dims.at[d];
    return rest;
}

ct_dims inserted(ct_dims dims, int dim, int64_t value) {
    ct_dims longer = {.count = dims.count + 1};
    for (int d = 0, old = 0; d < longer.count; d++)
        longer.at[d] = d == from_start(dim, longer.count) ? value : dims.at[old++];
    return longer;
}

ct_dims swapped(ct_dims dims, int dim0, int dim1) {
    return with(with(dims, dim0, size_at(dims, dim1)), dim1, size_at(dims, dim0));
}

ct_dims broadcast(const Array *arrays, int count) {
    ct_dims shape = {0};
    for (int i = 0; i < count; i++) {
        while (shape.count < arrays[i].shape.count)
            shape = inserted(shape, 0, 1);
        for (int back = 1; back <= arrays[i].shape.count; back++)
            if (size_at(shape, -back) == 1)
                shape = with(shape, -back, size_at(arrays[i].shape, -back));
    }
    return shape;
}

ct_dims only_if(bool valid, ct_dims shape) {
    return valid ? shape : (ct_dims){.count = -1};
}

Array line(Array array, ct_dims index, int dim) {
    static Real values[1 << 14];
    Array result = {CT_DIMS(size_at(array.shape, dim)), array.dtype, values};
    for (int64_t i = 0; i < result.shape.at[0]; i++)
        values[i] = at(array, with(index, dim, i));
    return result;
}

Array flat(Array array) {
    return (Array){CT_DIMS(count_of(array.shape)), array.dtype, array.values};
}

Array up_to(Array values, int64_t last) {
    values.shape.at[0] = last + 1;
    return values;
}
