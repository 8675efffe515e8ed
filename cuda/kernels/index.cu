/* Gather, scatter and search. All of a run's elements share one index. OPTION says that a scatter's index is
 * sorted. */
#include "cuda/kernels/packet.cuh"

INLINE int64_t number_at(const IndexParameters *p, const Run *run, int operand, int64_t position) {
    return ((const int64_t *)p->map.operands[operand]
                .data)[run->offsets[operand] + position * p->strides[operand]];
}

INLINE Run moved(const IndexParameters *p, Run run, int operand, int64_t position) {
    run.offsets[operand] += position * p->strides[operand];
    return run;
}

INLINE void gather(const IndexParameters *p, Run run) {
    int64_t index = number_at(p, &run, INDEX, 0);
    Packet packet = {0};
    if (is_in_range(p->map.alarm, index, p->size)) {
        run = moved(p, run, INDEXED, index);
        packet = load_mapped(&p->map, &run, INDEXED);
    }
    store_mapped(&p->map, &run, LISTED, &packet);
}

INLINE void scatter_one(const IndexParameters *p, Run run, int64_t position, int64_t index) {
    if (!is_in_range(p->map.alarm, index, p->size))
        return;
    run = moved(p, moved(p, run, LISTED, position), INDEXED, index);
    Packet packet = load_mapped(&p->map, &run, LISTED);
    if (KIND == INDEX_ADD) {
        Packet totals = load_mapped(&p->map, &run, INDEXED);
        EACH (i, WIDTH)
            set(&packet, INDEXED, i, get(&totals, INDEXED, i) + get(&packet, LISTED, i));
    }
    store_mapped(&p->map, &run, INDEXED, &packet);
}

/* One thread makes all the writes to a place, in the order of the list, so no atomics are needed. */
INLINE void scatter(const IndexParameters *p, Run run) {
    if (!OPTION) {
        for (int64_t position = 0; position < p->length; position++)
            scatter_one(p, run, position, number_at(p, &run, INDEX, position));
        return;
    }
    int64_t rank = run.offsets[RANK], index = number_at(p, &run, INDEX, number_at(p, &run, ORDER, rank));
    if (rank > 0 && number_at(p, &run, INDEX, number_at(p, &run, ORDER, rank - 1)) == index)
        return;
    for (; rank < p->length; rank++) {
        int64_t position = number_at(p, &run, ORDER, rank);
        if (number_at(p, &run, INDEX, position) != index)
            return;
        scatter_one(p, run, position, index);
    }
}

/* Looks for the value that INDEX holds. */
INLINE void search(const IndexParameters *p, Run run) {
    const Value wanted = get(p->map.operands[INDEX].data, INDEX, run.offsets[INDEX]);
    int64_t low = 0, high = p->size;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (get(p->map.operands[INDEXED].data, INDEXED, moved(p, run, INDEXED, middle).offsets[INDEXED]) <=
            wanted)
            low = middle + 1;
        else
            high = middle;
    }
    ((int64_t *)p->map.operands[LISTED].data)[run.offsets[LISTED]] = low;
}

KERNEL(IndexParameters) {
    Run run = run_at(&p->map.sweep, thread_number(), WIDTH);
    if (run.count == 0)
        return;
    if (KIND == INDEX_GATHER)
        gather(p, run);
    else if (KIND == INDEX_SEARCH)
        search(p, run);
    else
        scatter(p, run);
}
