sources += files(
  'cache.c',
  'factors.c',
  'fault.c',
  'pointwise.c',
  'product.c',
  'cpu/attention.c',
  'cpu/bands.c',
  'cpu/blis_gemm.c',
  'cpu/block.c',
  'cpu/cc.c',
  'cpu/convolution.c',
  'cpu/convolution_pairs.c',
  'cpu/convolution_weight.c',
  'cpu/copy.c',
  'cpu/cpu.c',
  'cpu/gemm.c',
  'cpu/gemm_exact.c',
  'cpu/gemm_step.c',
  'cpu/fill.c',
  'cpu/generated.c',
  'cpu/half_rows.c',
  'cpu/index.c',
  'cpu/isa.c',
  'cpu/lines.c',
  'cpu/matmul.c',
  'cpu/norm.c',
  'cpu/panels.c',
  'cpu/parallel.c',
  'cpu/pointwise.c',
  'cpu/pooling.c',
  'cpu/recurrent.c',
  'cpu/reduce.c',
  'cpu/tiles.c',
  'cpu/triangle.c',
  'cpu/update.c',
  'cpu/widen.c',
  'cpu/lapack/factor.c',
  'cpu/lapack/products.c',
  'cpu/lapack/symmetric.c',
  'cpu/lapack/triangles.c',
  'emit/emit.c',
)

# BLIS 2 renamed it.
blis_lookup = cc.has_function('bli_gks_lookup_nat_cntx', dependencies: [blis, libm, threads]) ? 'bli_gks_lookup_nat_cntx' : 'bli_gks_lookup_id'
library_arguments += '-DBLIS_CONTEXT_LOOKUP=' + blis_lookup

foreach element : ['F32', 'F64']
  loop_libraries += static_library('blas_' + element.to_lower(), 'cpu/lapack/fortran_matrices.c', 'cpu/lapack/fortran_vectors.c',
    c_args: [strict_warnings, '-DELEMENT_' + element], include_directories: all_includes, gnu_symbol_visibility: 'hidden')
endforeach

subdir('cpu/loops')

# Generated routines are compiled at run time, after these files, so their text goes into the library.
vocabulary = ''
foreach name : [
  '../include/cotan/base.h', '../include/cotan/error.h', '../include/cotan/types.h', '../tensor/dtype.h', 'cpu/loops/element.h',
  'cpu/loops/vector.h', 'cpu/loops/exponential.h', 'cpu/loops/vector_math.h', 'constants.h', 'gamma.h', 'cpu/loops/log_gamma.h',
  'formulas.h', 'half.h',
  'number.h', 'cpu/loops/generated.h',
]
  vocabulary += import('fs').read(name).replace('#include "', '// ').replace('#include <cotan', '// ')
endforeach
sources += configure_file(input: 'cpu/vocabulary.c.in', output: 'vocabulary.c',
  configuration: {'TEXT': vocabulary.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')})
library_arguments += '-DVECTOR_MATH_LIBRARY="@0@"'.format(vector_math_name)
