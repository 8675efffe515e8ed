/* Stable sorting and searching along lines. */
#include "kernels/cpu/loops/vector.h"

#ifdef ELEMENT_F32
typedef uint32_t Key;
#else
typedef uint64_t Key;
#endif

typedef struct {
    Key key;
    int64_t position;
} Entry;
_Static_assert(2 * sizeof(Entry) <= SORT_BYTES_PER_ELEMENT, "the spare holds two arrays of entries");

enum { DIGITS = 256, INSERTION_MOST = 48, SKIP = 16, SEARCHES_AT_ONCE = 32 };

/* A number that rises as x does, with -0 equal to 0 and NaN above all. */
INLINE Key key_of(Element x) {
    const Key top = (Key)1 << (8 * sizeof(Key) - 1);
    Key bits;
    memcpy(&bits, &x, sizeof bits);
    if (INTEGER_VALUES)
        return (Element)-1 > 0 ? bits : bits ^ top;
    /* Without branches, which would mispredict on the signs. */
    Key negative = -(bits >> (8 * sizeof(Key) - 1));
    return (((bits & ~top) ^ negative) - negative + top) | -(Key)is_nan(x);
}

static void insertion_sort(Entry *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        Entry moving = entries[i];
        int64_t place = i;
        for (; place > 0 && entries[place - 1].key > moving.key; place--)
            entries[place] = entries[place - 1];
        entries[place] = moving;
    }
}

/* A radix sort from the top, on the highest eight bits that tell the keys apart. */
static void sort_entries(Entry *entries, Entry *spare, int64_t count) {
    if (count <= INSERTION_MOST) {
        insertion_sort(entries, count);
        return;
    }
    Key least = entries[0].key, most = least;
    for (int64_t i = 1; i < count; i++) {
        least = entries[i].key < least ? entries[i].key : least;
        most = entries[i].key > most ? entries[i].key : most;
    }
    if (least == most)
        return;
    int shift = (int)max64(0, 56 - __builtin_clzll(most - least));
    int64_t ends[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        ends[((entries[i].key - least) >> shift) + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        ends[digit] += ends[digit - 1];
    for (int64_t i = 0; i < count; i++)
        spare[ends[(entries[i].key - least) >> shift]++] = entries[i];
    memcpy(entries, spare, (size_t)count * sizeof *entries);
    for (int64_t digit = 0, first = 0; shift > 0 && digit < DIGITS; first = ends[digit++])
        if (ends[digit] - first > 1)
            sort_entries(entries + first, spare, ends[digit] - first);
}

INLINE bool all_fail(const Element *x, Key flip, Key bar) {
    Key passes = 0;
#pragma GCC unroll 1
    for (int i = 0; i < SKIP; i++)
        passes |= (key_of(x[i]) ^ flip) <= bar;
    return !passes;
}

/* A key that `wanted` elements do not exceed, and few more: each of the line's interleaved groups has a least
 * key, and it is the wanted-th of those. */
INLINE Key first_bar(const Element *restrict x, int64_t length, int64_t wanted, Key flip, Entry *entries,
                     Entry *spare) {
    const int64_t groups = round_up(2 * wanted, SKIP);
    if (4 * groups > length)
        return ~(Key)0;
    Key *least = memset(spare, 0xff, (size_t)groups * sizeof(Key));
    for (int64_t first = 0, group = 0; first + SKIP <= length; first += SKIP) {
#pragma GCC unroll 1
        for (int i = 0; i < SKIP; i++) {
            const Key key = key_of(x[first + i]) ^ flip;
            least[group + i] = key < least[group + i] ? key : least[group + i];
        }
        group = group + SKIP < groups ? group + SKIP : 0;
    }
    for (int64_t i = 0; i < groups; i++)
        entries[i].key = least[i];
    sort_entries(entries, spare, groups);
    return entries[wanted - 1].key;
}

/* When only the first few are wanted, those within a bar collect in a short list. Sorting it whenever it
 * fills lowers the bar. */
INLINE void first_in_order(const Panel *panel, Key flip) {
    const int64_t length = panel->length, wanted = panel->out_length, room = min64(length, 2 * wanted + 8);
    Entry *entries = panel->spare, *spare = entries + length;
    for (int64_t line = 0; line < panel->lines; line++) {
        const Element *x = (const Element *)panel->in[0] + line * length;
        Key bar = first_bar(x, length, wanted, flip, entries, spare);
        for (int64_t i = 0, count = 0; i < length; count = wanted) {
            for (; i < length && count < room; i++) {
                while (room < length && i % SKIP == 0 && i + SKIP < length && all_fail(x + i, flip, bar))
                    i += SKIP;
                entries[count] = (Entry){key_of(x[i]) ^ flip, i};
                count += entries[count].key <= bar;
            }
            sort_entries(entries, spare, count);
            /* Of equal keys, the earlier comes first. */
            if (__builtin_sub_overflow(entries[wanted - 1].key, 1, &bar))
                break;
        }
        for (int64_t i = 0; i < wanted; i++)
            ((int64_t *)panel->out)[line * wanted + i] = entries[i].position;
    }
}

static void argsort(const Panel *panel) {
    first_in_order(panel, 0);
}

static void argsort_descending(const Panel *panel) {
    first_in_order(panel, ~(Key)0);
}

/* Several searches go in step, so that they wait for memory together. */
static void search(const Panel *panel) {
    for (int64_t line = 0; line < panel->lines; line++) {
        const Element *sorted = (const Element *)panel->in[0] + line * panel->length;
        for (int64_t done = 0; done < panel->out_length; done += SEARCHES_AT_ONCE) {
            const int64_t place = line * panel->out_length + done,
                          count = min64(SEARCHES_AT_ONCE, panel->out_length - done);
            const Element *wanted = (const Element *)panel->in[1] + place;
            int64_t firsts[SEARCHES_AT_ONCE] = {0};
            for (int64_t span = panel->length; span > 1; span -= span / 2)
                for (int64_t i = 0; i < count; i++)
                    firsts[i] += (sorted[firsts[i] + span / 2 - 1] <= wanted[i]) * (span / 2);
            for (int64_t i = 0; i < count; i++)
                ((int64_t *)panel->out)[place + i] = firsts[i] + (sorted[firsts[i]] <= wanted[i]);
        }
    }
}

const LineLoops PER_TYPE(orders) = {
    [LINE_ARGSORT] = argsort, [LINE_ARGSORT_DESCENDING] = argsort_descending, [LINE_SEARCH] = search};
