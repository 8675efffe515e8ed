#include "io/rows.h"

#include "io/check.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_COLUMNS = 1 << 24 };

typedef struct {
    RowReader *reader;
    void *context;
    int64_t line, row_line;
    char *text, **cells; /* the row's cells lie one after another in the text */
    size_t length, room, count, cell_room;
    int used;
    bool stopped, ran_out;
} Rows;

static bool reserve(void *array, size_t *room, size_t needed, size_t size) {
    void **items = array, *larger = needed <= *room ? *items : realloc(*items, (2 * needed) * size);
    if (larger && needed > *room)
        *items = larger, *room = 2 * needed;
    return larger != NULL;
}

/* A no-break space, in UTF-8, counts too. */
static size_t blank_at(const char *text, size_t left, bool ends_there) {
    if (left >= 1 && (text[-ends_there] == ' ' || text[-ends_there] == '\t'))
        return 1;
    return left >= 2 && memcmp(ends_there ? text - 2 : text, "\u00a0", 2) == 0 ? 2 : 0;
}

static void add_cell(void *data, size_t length, void *context) {
    Rows *rows = context;
    const char *text = length ? data : "";
    for (size_t blank; (blank = blank_at(text, length, false));)
        text += blank, length -= blank;
    for (size_t blank; (blank = blank_at(text + length, length, true));)
        length -= blank;
    if ((rows->ran_out |=
         rows->count == MOST_COLUMNS || !reserve(&rows->text, &rows->room, rows->length + length + 1, 1)))
        return;
    memcpy(rows->text + rows->length, text, length);
    rows->text[rows->length + length] = '\0';
    rows->length += length + 1, rows->count++;
    rows->used = length ? (int)rows->count : rows->used;
}

static void end_row(int terminator, void *context) {
    Rows *rows = context;
    rows->ran_out |= !reserve(&rows->cells, &rows->cell_room, (size_t)rows->used + 1, sizeof *rows->cells);
    char *cell = rows->text;
    for (int i = 0; !rows->ran_out && i < rows->used; i++, cell += strlen(cell) + 1)
        rows->cells[i] = cell;
    if (rows->used && !rows->stopped && !rows->ran_out)
        rows->stopped = !rows->reader(&(CsvRow){rows->row_line, rows->cells, rows->used}, rows->context);
    rows->length = rows->count = 0, rows->used = 0;
    rows->row_line = rows->line + 1;
}

bool read_rows(const File *file, const char *text, int64_t line, char delimiter, RowReader *reader,
               void *context) {
    struct csv_parser parser;
    Rows rows = {reader, context, line, line};
    csv_init(&parser, CSV_STRICT_FINI | CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_blk_size(&parser, strlen(text) / 16 + 128);
    bool ok = true;
    for (size_t length; ok && *text && !rows.stopped && !rows.ran_out; text += length, rows.line++) {
        length = (size_t)(strchrnul(text, '\n') - text);
        length += text[length] != '\0';
        ok = csv_parse(&parser, text, length, add_cell, end_row, &rows) == length;
    }
    ok = ok && (rows.stopped || csv_fini(&parser, add_cell, end_row, &rows) == 0);
    if (rows.ran_out || (!ok && csv_error(&parser) != CSV_EPARSE))
        ok = file_fail(file,
                       "has a row, at line %" PRId64 ", that is too large for memory or has over %d columns",
                       rows.row_line, MOST_COLUMNS);
    else if (!ok)
        file_fail(file,
                  "has a quote that is not closed, or is in the middle of a cell, at line %" PRId64
                  ", column %zu",
                  rows.row_line, rows.count + 1);
    csv_free(&parser);
    free(rows.text);
    free(rows.cells);
    return ok;
}
