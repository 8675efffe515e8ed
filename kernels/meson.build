sources += files(
  'cache.c',
  'fault.c',
  'pointwise.c',
  'product.c',
  'cpu/attention.c',
  'cpu/bands.c',
  'cpu/blis_gemm.c',
  'cpu/block.c',
  'cpu/convolution.c',
  'cpu/convolution_weight.c',
  'cpu/copy.c',
  'cpu/cpu.c',
  'cpu/gemm.c',
  'cpu/gemm_exact.c',
  'cpu/gemm_step.c',
  'cpu/generate.c',
  'cpu/index.c',
  'cpu/isa.c',
  'cpu/lines.c',
  'cpu/matmul.c',
  'cpu/norm.c',
  'cpu/panels.c',
  'cpu/parallel.c',
  'cpu/pointwise.c',
  'cpu/pool.c',
  'cpu/recurrent.c',
  'cpu/reduce.c',
  'cpu/tiles.c',
  'cpu/update.c',
  'cpu/widen.c',
)

# BLIS 2 renamed it.
blis_lookup = cc.has_function('bli_gks_lookup_nat_cntx', dependencies: [blis, libm, threads]) ? 'bli_gks_lookup_nat_cntx' : 'bli_gks_lookup_id'
library_arguments += '-DBLIS_CONTEXT_LOOKUP=' + blis_lookup

subdir('cpu/loops')
