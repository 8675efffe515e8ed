#include "io/dialect.h"

#include "io/numeral.h"

#include <string.h>

enum { SAMPLE_ROWS = 100 };

static const char *next_line(const char *text) {
    text = strchrnul(text, '\n');
    return text + (*text != '\0');
}

static bool has_unquoted(const char *line, char wanted) {
    const char stops[] = {wanted, '"', '\n', '\0'};
    for (bool quoted = false; *(line += strcspn(line, stops)) && *line != '\n'; quoted ^= *line++ == '"')
        if (!quoted && *line == wanted)
            return true;
    return false;
}

/* A delimiter parts most of the first lines. A comma comes last, since it may be the decimal mark. */
static char likely_delimiter(const char *text) {
    for (const char *candidate = "\t;|"; *candidate; candidate++) {
        if (!strchr(text, *candidate))
            continue;
        int lines = 0, parted = 0, with_commas = 0;
        for (const char *line = text; *line && lines < SAMPLE_ROWS; line = next_line(line)) {
            int own = has_unquoted(line + strspn(line, " \t"), *candidate), commas = has_unquoted(line, ',');
            lines += own || commas, parted += own, with_commas += commas && !own;
        }
        if (parted > with_commas)
            return *candidate;
    }
    return ',';
}

bool is_numeral(const char *cell) {
    Numeral unused;
    return read_numeral(cell, '.', &unused) || read_numeral(cell, ',', &unused);
}

typedef struct {
    Dialect *dialect;
    const int *columns;
    int count, rows;
} Survey;

static bool survey_row(const CsvRow *row, void *context) {
    Survey *survey = context;
    Dialect *dialect = survey->dialect;
    bool has_number = false;
    for (int place = 0; place < (survey->count ? survey->count : row->count); place++) {
        Numeral unused;
        const int i = survey->count ? survey->columns[place] : place;
        if (i >= row->count || (has_number && dialect->mark) ||
            (survey->rows >= SAMPLE_ROWS && !strpbrk(row->cells[i], ".,")))
            continue;
        const bool by_point = read_numeral(row->cells[i], '.', &unused),
                   by_comma = (by_point && dialect->mark) || read_numeral(row->cells[i], ',', &unused);
        has_number |= by_point || by_comma;
        if (!dialect->mark && by_point != by_comma)
            dialect->mark = by_point ? '.' : ',';
    }
    if (has_number && survey->rows++ < SAMPLE_ROWS && row->count > dialect->width)
        dialect->width = row->count;
    return survey->rows < SAMPLE_ROWS || !dialect->mark;
}

bool survey_numbers(const File *file, Dialect *dialect, const int *columns, int count) {
    return read_rows(file, dialect->text, dialect->line, dialect->delimiter, survey_row,
                     &(Survey){dialect, columns, count});
}

Dialect find_dialect(const char *text, const ct_csv_options *options) {
    Dialect dialect = {text, 1,
                       .mark = (char)(options->decimal_mark == CT_CSV_DETECT ? 0 : options->decimal_mark)};
    /* Excel's own hint. */
    if (strncmp(text, "sep=", 4) == 0 && text[4] && text[5] == '\n')
        dialect.delimiter = text[4];
    for (; *dialect.text &&
           dialect.line <= (options->skip_lines ? options->skip_lines : dialect.delimiter != 0);
         dialect.line++)
        dialect.text = next_line(dialect.text);
    if (options->delimiter != CT_CSV_DETECT)
        dialect.delimiter = (char)options->delimiter;
    dialect.guesses_delimiter = !dialect.delimiter;
    if (dialect.guesses_delimiter)
        dialect.delimiter = likely_delimiter(dialect.text);
    return dialect;
}
