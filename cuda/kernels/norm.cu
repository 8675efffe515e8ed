/* KERNEL_NORM. A team takes a row, but for the columns' sums a thread takes one split of a column. OPTION
 * says that rows are centred. WIDTH divides the length. */
#include "cuda/kernels/packet.cuh"

enum { LIKE_X, WIDE }; /* the operands whose dtypes the variant has */

typedef struct {
    Value first, second;
} State;

INLINE State combine(State a, State b) {
    return MAKE(State){a.first + b.first, a.second + b.second};
}

#include "cuda/kernels/team.cuh"

typedef struct {
    Value at[WIDTH];
} Values;

INLINE Values load_values(Operand from, int like, int64_t offset) {
    Packet packet = load_run(from, like, offset, 1, WIDTH);
    Values values;
    EACH (i, WIDTH)
        values.at[i] = get(&packet, like, i);
    return values;
}

#define EACH_RUN(column) \
    for (int64_t column = first; column < end; column += (int64_t)p->team.members * WIDTH)

INLINE State row_means(const NormParameters *p, State sums) {
    sums = team_total(p->team, sums);
    return MAKE(State){sums.first / (Value)p->length, sums.second / (Value)p->length};
}

INLINE void normalise(const NormParameters *p, int64_t row, int64_t first, int64_t end) {
    const int64_t start = row * p->length;
    State sums = {0};
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, start + column);
        EACH (i, WIDTH)
            sums.first += x.at[i];
    }
    const Value mean = OPTION ? row_means(p, sums).first : 0;
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, start + column);
        EACH (i, WIDTH)
            sums.second += (x.at[i] - mean) * (x.at[i] - mean);
    }
    const Value scale = 1 / sqrt(row_means(p, sums).second + (Value)p->epsilon);
    if (first == 0 && end > 0)
        set(p->stats.data, WIDE, 2 * row, mean), set(p->stats.data, WIDE, 2 * row + 1, scale);
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, start + column), weight = load_values(p->weight, WIDE, column),
               bias = load_values(p->other, WIDE, column);
        Packet out;
        EACH (i, WIDTH)
            set(&out, LIKE_X, i, (x.at[i] - mean) * scale * weight.at[i] + bias.at[i]);
        store_run(p->out, LIKE_X, start + column, 1, WIDTH, &out);
    }
}

INLINE void pull_back(const NormParameters *p, int64_t row, int64_t first, int64_t end) {
    const int64_t start = row * p->length;
    const Value mean = end ? get(p->stats.data, WIDE, 2 * row) : 0,
                scale = end ? get(p->stats.data, WIDE, 2 * row + 1) : 0;
    State sums = {0};
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, start + column),
               g = load_values(p->other, LIKE_X, start + column),
               weight = load_values(p->weight, WIDE, column);
        EACH (i, WIDTH)
            sums =
                combine(sums, MAKE(State){g.at[i] * weight.at[i], g.at[i] * weight.at[i] * (x.at[i] - mean)});
    }
    const State means = row_means(p, sums);
    const Value offset = OPTION ? means.first : 0, slope = means.second * scale * scale;
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, start + column),
               g = load_values(p->other, LIKE_X, start + column),
               weight = load_values(p->weight, WIDE, column);
        Packet out;
        EACH (i, WIDTH)
            set(&out, LIKE_X, i, (g.at[i] * weight.at[i] - offset - (x.at[i] - mean) * slope) * scale);
        store_run(p->out, LIKE_X, start + column, 1, WIDTH, &out);
    }
}

INLINE void scale_columns(const NormParameters *p, int64_t row, int64_t first, int64_t end) {
    EACH_RUN (column) {
        Values x = load_values(p->x, LIKE_X, row * p->length + column),
               centre = load_values(p->stats, WIDE, column);
        Values weight = load_values(p->weight, WIDE, column), bias = load_values(p->other, WIDE, column);
        Packet out;
        EACH (i, WIDTH)
            set(&out, LIKE_X, i, (x.at[i] - centre.at[i]) * weight.at[i] + bias.at[i]);
        store_run(p->out, LIKE_X, row * p->length + column, 1, WIDTH, &out);
    }
}

INLINE void pull_back_columns(const NormParameters *p, int64_t row, int64_t first, int64_t end) {
    EACH_RUN (column) {
        const int64_t at = row * p->length + column;
        Values x = load_values(p->x, LIKE_X, at), g = load_values(p->other, LIKE_X, at);
        Values gain = load_values(p->weight, WIDE, column),
               slope = load_values(p->weight, WIDE, p->length + column),
               offset = load_values(p->weight, WIDE, 2 * p->length + column);
        Packet out;
        EACH (i, WIDTH)
            set(&out, LIKE_X, i, g.at[i] * gain.at[i] + (x.at[i] * slope.at[i] + offset.at[i]));
        store_run(p->out, LIKE_X, at, 1, WIDTH, &out);
    }
}

INLINE void sum_columns(const NormParameters *p) {
    int64_t split = thread_number(), column = take_digit(&split, p->length / WIDTH) * WIDTH;
    const int64_t first = split * p->rows_per_split;
    if (first >= p->rows)
        return;
    Values products = {0}, plain = {0}, centre = {0};
    if (KIND != NORM_ROW_SUMS)
        centre = load_values(p->stats, WIDE, column);
    for (int64_t row = first; row < smaller(p->rows, first + p->rows_per_split); row++) {
        Values x = load_values(p->x, LIKE_X, row * p->length + column),
               g = load_values(p->other, LIKE_X, row * p->length + column);
        EACH (i, WIDTH) {
            Value deviation = KIND == NORM_ROW_SUMS ? (x.at[i] - get(p->stats.data, WIDE, 2 * row)) *
                                                          get(p->stats.data, WIDE, 2 * row + 1)
                                                    : x.at[i] - centre.at[i];
            Value factor = KIND == NORM_SQUARES ? deviation : g.at[i];
            products.at[i] += factor * deviation, plain.at[i] += factor;
        }
    }
    EACH (i, WIDTH) {
        set(p->out.data, WIDE, 2 * split * p->length + column + i, products.at[i]);
        set(p->out.data, WIDE, (2 * split + 1) * p->length + column + i, plain.at[i]);
    }
}

KERNEL(NormParameters) {
    if (makes_sums((NormKind)KIND)) {
        sum_columns(p);
        return;
    }
    const int64_t row = team_number(p->team), first = member_number(p->team) * WIDTH,
                  end = row < p->rows ? p->length : 0;
    if (KIND == NORM_ROWS)
        normalise(p, row, first, end);
    else if (KIND == NORM_COLUMNS)
        scale_columns(p, row, first, end);
    else if (KIND == NORM_COLUMNS_GRAD)
        pull_back_columns(p, row, first, end);
    else
        pull_back(p, row, first, end);
}
