sources += files(
  'lbfgs.c',
  'lbfgs_model.c',
  'line_search.c',
  'problem.c',
)
