sources += files(
  'decimal.c',
  'idx.c',
  'print.c',
)
