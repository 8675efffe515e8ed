/* The parts of KERNEL_MATMUL that cuBLAS lacks: the addresses of its batches, and exact integer products. */
#include "cuda/kernels/packet.cuh"

enum { C, A, B, ADDEND };

/* Three words, lowest first, hold any sum of products of 64-bit numbers. */
typedef struct {
    uint64_t low, middle, high;
} Wide;

INLINE bool is_negative(int64_t bits, int operand) {
    return dtype_of(operand) != CT_U64 && bits < 0;
}

INLINE Wide widened(int64_t bits, int operand) {
    uint64_t sign = is_negative(bits, operand) ? UINT64_MAX : 0;
    return MAKE(Wide){(uint64_t)bits, sign, sign};
}

INLINE Wide wide_sum(Wide x, Wide y) {
    uint64_t low = x.low + y.low, partial = x.middle + y.middle, middle = partial + (low < x.low);
    return MAKE(Wide){low, middle, x.high + y.high + (partial < x.middle || middle < partial)};
}

INLINE Wide wide_product(int64_t a, int64_t b) {
    bool a_negative = is_negative(a, A), b_negative = is_negative(b, B);
    uint64_t middle = __umul64hi(a, b) - (a_negative ? (uint64_t)b : 0) - (b_negative ? (uint64_t)a : 0);
    return MAKE(Wide){(uint64_t)a * (uint64_t)b, middle, a && b && a_negative != b_negative ? UINT64_MAX : 0};
}

INLINE Wide tile_sum(const int64_t *row, const int64_t *column) {
    Wide sum = {0};
    /* A tile of products of up to 48 bits fits in one word. */
    if (bytes_of(dtype_of(A)) + bytes_of(dtype_of(B)) <= 6) {
        int64_t narrow = 0;
        EACH (i, PRODUCT_TILE)
            narrow += row[i] * column[i * PRODUCT_TILE];
        return widened(narrow, A);
    }
    EACH (i, PRODUCT_TILE)
        sum = wide_sum(sum, wide_product(row[i], column[i * PRODUCT_TILE]));
    return sum;
}

INLINE int64_t place_of(const ProductParameters *p, int operand, const int64_t *offsets, int64_t row,
                        int64_t column) {
    return offsets[operand] + row * p->row_strides[operand] + column * p->column_strides[operand];
}

INLINE int64_t entry(const ProductParameters *p, int operand, const int64_t *offsets, int64_t row,
                     int64_t column) {
    return get(p->operands[operand].data, operand, place_of(p, operand, offsets, row, column));
}

/* A block makes one tile of c. */
INLINE void multiply_integers(const ProductParameters *p) {
    __shared__ int64_t a_tile[PRODUCT_TILE * PRODUCT_TILE], b_tile[PRODUCT_TILE * PRODUCT_TILE];
    const int down = threadIdx.x / PRODUCT_TILE, across = threadIdx.x % PRODUCT_TILE;
    int64_t batch = blockIdx.x, origins[PLAN_OPERANDS] = {0};
    const int64_t column = take_digit(&batch, (p->n - 1) / PRODUCT_TILE + 1) * PRODUCT_TILE + across;
    const int64_t row = take_digit(&batch, (p->m - 1) / PRODUCT_TILE + 1) * PRODUCT_TILE + down;
    const bool is_inside = row < p->m && column < p->n;
    add_offsets(&p->batches, 0, batch, origins);

    Wide sum = widened(dtype_of(ADDEND) && is_inside ? entry(p, ADDEND, origins, row, column) : 0, ADDEND);
    for (int64_t term = 0; term < p->term_count; term++) {
        int64_t offsets[PLAN_OPERANDS];
        EACH (i, PLAN_OPERANDS)
            offsets[i] = origins[i];
        add_offsets(&p->terms, 0, term, offsets);
        for (int64_t first = 0; first < p->k; first += PRODUCT_TILE) {
            a_tile[threadIdx.x] =
                row < p->m && first + across < p->k ? entry(p, A, offsets, row, first + across) : 0;
            b_tile[threadIdx.x] =
                first + down < p->k && column < p->n ? entry(p, B, offsets, first + down, column) : 0;
            __syncthreads();
            if (is_inside)
                sum = wide_sum(sum, tile_sum(a_tile + down * PRODUCT_TILE, b_tile + across));
            __syncthreads();
        }
    }
    if (!is_inside)
        return;
    bool fits = sum.high ? (sum.high & sum.middle) == UINT64_MAX && (int64_t)sum.low < 0 &&
                               (int64_t)sum.low >= p->least
                         : sum.middle == 0 && sum.low <= p->most;
    if (!fits)
        raise_fault(p->alarm, SUM_OVERFLOW, dtype_of(C), 0);
    set(p->operands[C].data, C, place_of(p, C, origins, row, column), (Value)sum.low);
}

KERNEL(ProductParameters) {
    if (KIND == PRODUCT_INTEGERS) {
        multiply_integers(p);
    } else if (thread_number() < p->batch_count) {
        int64_t offsets[PLAN_OPERANDS] = {0};
        add_offsets(&p->batches, 0, thread_number(), offsets);
        EACH (i, ADDEND)
            p->pointers[i * p->batch_count + thread_number()] =
                p->operands[i].data + offsets[i] * bytes_of(dtype_of(i));
    }
}
