/* Copies a strided block without converting it. */
#include "kernels/cpu/loops/variant.h"

typedef uint16_t Shorts __attribute__((vector_size(16)));
typedef uint32_t Words __attribute__((vector_size(16)));
typedef uint64_t Longs __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(Type, a, b, ...) (Words) __builtin_shufflevector((Type)(a), (Type)(b), __VA_ARGS__)
#else
#define SHUFFLE(Type, a, b, ...) (Words) __builtin_shuffle((Type)(a), (Type)(b), (Type){__VA_ARGS__})
#endif

/* Takes elements of this size from a and b in turn, from their low halves or their high ones. */
INLINE Words interleave(Words a, Words b, int64_t size, bool high) {
    if (size == 2)
        return high ? SHUFFLE(Shorts, a, b, 4, 12, 5, 13, 6, 14, 7, 15)
                    : SHUFFLE(Shorts, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    if (size == 4)
        return high ? SHUFFLE(Words, a, b, 2, 6, 3, 7) : SHUFFLE(Words, a, b, 0, 4, 1, 5);
    return high ? SHUFFLE(Longs, a, b, 1, 3) : SHUFFLE(Longs, a, b, 0, 2);
}

/* Transposes a square of 16-byte rows: log2(side) perfect shuffles do it. Strides are in bytes. */
INLINE void transpose_square(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t size) {
    const int64_t side = 16 / size;
    Words rows[8], shuffled[8];
#pragma GCC unroll 8
    for (int64_t i = 0; i < side; i++)
        memcpy(&rows[i], from + i * from_stride, sizeof *rows);
#pragma GCC unroll 3
    for (int64_t done = 1; done < side; done *= 2) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < side; i++)
            shuffled[i] = interleave(rows[i / 2], rows[i / 2 + side / 2], size, i % 2);
#pragma GCC unroll 8
        for (int64_t i = 0; i < side; i++)
            rows[i] = shuffled[i];
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < side; i++)
        memcpy(to + i * to_stride, &rows[i], sizeof *rows);
}

/* Typed, so that loops of them vectorise. The program's own data may be unaligned. */
typedef uint16_t __attribute__((aligned(1), may_alias)) Short;
typedef uint32_t __attribute__((aligned(1), may_alias)) Word;
typedef uint64_t __attribute__((aligned(1), may_alias)) Long;

INLINE uint64_t get_element(const void *from, int64_t i, int64_t size) {
    switch (size) {
    case 1: return ((const uint8_t *)from)[i];
    case 2: return ((const Short *)from)[i];
    case 4: return ((const Word *)from)[i];
    default: return ((const Long *)from)[i];
    }
}

INLINE void set_element(void *to, int64_t i, uint64_t value, int64_t size) {
    switch (size) {
    case 1: ((uint8_t *)to)[i] = (uint8_t)value; break;
    case 2: ((Short *)to)[i] = (uint16_t)value; break;
    case 4: ((Word *)to)[i] = (uint32_t)value; break;
    default: ((Long *)to)[i] = value; break;
    }
}

/* The constant strides are there to be vectorised. */
INLINE void move_row(char *restrict to, int64_t to_stride, const char *restrict from, int64_t from_stride,
                     int64_t count, int64_t size) {
    if (to_stride == 1 && from_stride == 1 && count * size > 32) {
        memcpy(to, from, (size_t)(count * size));
    } else if (to_stride == 1 && from_stride == 0) {
        uint64_t value = get_element(from, 0, size);
        for (int64_t i = 0; i < count; i++)
            set_element(to, i, value, size);
    } else if (to_stride == 1 && from_stride == -1) {
        for (int64_t i = 0; i < count; i++)
            set_element(to, i, get_element(from, -i, size), size);
    } else {
        for (int64_t i = 0; i < count; i++)
            set_element(to, i * to_stride, get_element(from, i * from_stride, size), size);
    }
}

INLINE void move(Matrix to, Matrix from, int64_t rows, int64_t columns, int64_t size) {
    const int64_t side = 16 / size, to_row = to.row_stride * size, from_column = from.column_stride * size;
    int64_t square_rows = 0, square_columns = 0;
    if (size > 1 && to.column_stride == 1 && from.row_stride == 1 && rows >= side && columns >= side) {
        square_rows = rows / side * side, square_columns = columns / side * side;
        /* Bands one cache line deep use up each line that they read. */
        for (int64_t band = 0; band < square_rows; band += 4 * side)
            for (int64_t column = 0; column < square_columns; column += side)
                for (int64_t row = band; row < min64(square_rows, band + 4 * side); row += side)
                    transpose_square(to.data + row * to_row + column * size, to_row,
                                     from.data + column * from_column + row * size, from_column, size);
    }
    for (int64_t row = square_columns == columns ? square_rows : 0; row < rows; row++) {
        int64_t first = row < square_rows ? square_columns : 0;
        move_row(to.data + row * to_row + first * size, to.column_stride,
                 from.data + row * from.row_stride * size + first * from_column, from.column_stride,
                 columns - first, size);
    }
}

void PER_ISA(move)(Matrix to, Matrix from, int64_t rows, int64_t columns) {
    switch (dtype_size(to.dtype)) {
    case 1: move(to, from, rows, columns, 1); break;
    case 2: move(to, from, rows, columns, 2); break;
    case 4: move(to, from, rows, columns, 4); break;
    default: move(to, from, rows, columns, 8); break;
    }
}
