sources += files(
  'batches.c',
  'linear.c',
  'model.c',
  'optimizer.c',
  'progress.c',
)
