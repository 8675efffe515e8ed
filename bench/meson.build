executable('workloads', 'workloads.c', 'answers.c', 'models.c', 'networks.c', 'step.c', 'timing.c', c_args: strict_warnings, dependencies: [cotan, libm])
executable('products', 'products.c', 'timing.c', c_args: [strict_warnings, '-ffp-contract=fast'],
  dependencies: [cotan, threads])
executable('scalars', 'scalars.c', 'timing.c', c_args: strict_warnings, dependencies: cotan)
shared_module('op_timing', 'op_timing.c', 'timing.c', c_args: strict_warnings, include_directories: all_includes,
  dependencies: cotan)
executable('gpu', 'gpu.c', 'timing.c', c_args: strict_warnings, include_directories: all_includes, dependencies: cotan)
# timing.c also holds a module to AVX2, when that is asked for.
shared_module('numerics', 'numerics.c', 'timing.c', c_args: strict_warnings, dependencies: cotan)
shared_module('features', 'features.c', 'timing.c', c_args: strict_warnings, dependencies: cotan)
executable('start', 'start.c', 'timing.c', c_args: strict_warnings, dependencies: cotan)
