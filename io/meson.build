sources += files(
  'archive.c',
  'decimal.c',
  'dlpack.c',
  'file.c',
  'idx.c',
  'npy.c',
  'print.c',
  'safetensors.c',
)
