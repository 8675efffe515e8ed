op_table = shared_library('op_table', 'ops/array.c', 'ops/layer_rows.c', 'ops/reference.c', 'ops/table.c', dependencies: [cotan, libm])

if not cmocka.found()
  subdir_done()
endif

support = declare_dependency(
  link_with: static_library('support', 'support.c', dependencies: [cotan, cmocka]),
  compile_args: get_option('b_sanitize') == 'none' ? [] : '-DSANITIZED',
  dependencies: [cotan, cmocka, libm, threads, zlib, jansson])

trials = declare_dependency(link_with: [static_library('trial', 'ops/trial.c', dependencies: support), op_table],
  dependencies: support)

# A cache folder that cannot exist keeps the tests out of the user's.
uncached = {'XDG_CACHE_HOME': '/dev/null'}

test_ops = executable('test_ops', 'test_ops.c', dependencies: trials,
  include_directories: all_includes,
  c_args: '-DPUBLIC_HEADERS="@0@"'.format(meson.project_source_root() / 'include' / 'cotan'))
foreach part : ['0', '1', '2', '3']
  test('ops_' + part, test_ops, args: [part, '4'], timeout: 600)
endforeach

# A sanitized library cannot be linked into an ordinary program.
if get_option('b_sanitize') == 'none'
  test('installed', find_program('adoption/installed.sh'), args: meson.project_build_root(), is_parallel: false, timeout: 120)
  test('docs', find_program('docs/run.sh'), args: meson.project_build_root(), timeout: 120)
endif

test('examples', find_program('examples.sh'), args: [meson.project_build_root() / 'examples', files('../docs/guide.md')],
  depends: example_programs, timeout: 300)

suites = {}
foreach name : [
  'autograd', 'checkpoints', 'compile', 'compile_code', 'compile_random', 'compile_training',
  'csv', 'custom', 'dlpack', 'dtypes', 'einsum', 'endurance', 'errors', 'files', 'gradcheck', 'halves', 'layers',
  'lbfgs', 'lifetime', 'linalg', 'loops', 'matmul', 'metrics', 'models', 'optimizers', 'out_of_memory', 'precision', 'print', 'process',
  'random', 'shapes', 'training', 'transforms',
]
  suites += {name: executable('test_' + name, 'test_' + name + '.c', dependencies: name == 'compile_random' ? trials : support,
    c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'))}
  test(name, suites[name], env: uncached, timeout: 600)
endforeach

test('pace', executable('test_pace', 'test_pace.c', '../autograd/compile/pace.c', dependencies: support,
  include_directories: all_includes))

public_headers = run_command('find', '../include/cotan', '-name', '*.h', '!', '-name', 'mpi.h', check: true).stdout().split()
calls = custom_target(input: public_headers, output: 'calls.def',
  command: [find_program('python3'), files('misuse/calls.py'), '@OUTPUT@', '@INPUT@'])
test('misuse', executable('test_misuse', 'misuse/test_misuse.c', calls, dependencies: support,
  c_args: '-Wno-missing-braces'), env: uncached, timeout: 600)

# Any compiler can check it, but only Clang can link it.
fuzz_target = static_library('fuzz_target', 'fuzz/fuzz.c', dependencies: cotan)
executable('fuzz_readers', link_whole: fuzz_target, link_args: '-fsanitize=fuzzer', dependencies: cotan, link_language: 'c',
  build_by_default: false)

solvers = [dependency('nlopt', required: false), dependency('gsl', required: false), cc.find_library('lbfgs', required: false)]
if solvers[0].found() and solvers[1].found() and solvers[2].found()
  test('callbacks', executable('test_callbacks', 'test_callbacks.c', dependencies: solvers + support))
else
  test('callbacks', find_program('sh'), args: ['-c', 'echo "SKIPPED: the callbacks need NLopt, GSL and liblbfgs"; exit 77'])
endif

mpirun = find_program('mpirun', required: false)
if mpi.found() and mpirun.found()
  test('mpi', executable('test_mpi', 'test_mpi.c', dependencies: [support, cotan_mpi],
    c_args: '-DMPIRUN="@0@"'.format(mpirun.full_path())), timeout: 300)
else
  test('mpi', find_program('sh'), args: ['-c', 'echo "SKIPPED: data-parallel training needs Open MPI"; exit 77'])
endif

subdir('cuda')
