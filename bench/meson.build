executable('workloads', 'workloads.c', 'models.c', 'timing.c', c_args: strict_warnings, dependencies: [cotan, libm])
executable('products', 'products.c', 'timing.c', c_args: [strict_warnings, '-ffp-contract=fast'],
  dependencies: [cotan, threads])
