# What runs on a GPU, real or stood in for: a name, a program and its arguments.
gpu_tests = [['cuda', executable('test_cuda', 'test_cuda.c', dependencies: support), []]]
foreach name : [
  'autograd', 'checkpoints', 'compile', 'compile_random', 'compile_training',
  'custom', 'dlpack', 'dtypes', 'einsum', 'errors', 'files', 'halves', 'layers', 'linalg', 'loops',
  'matmul', 'models', 'optimizers', 'precision', 'print', 'random', 'shapes', 'training', 'transforms',
]
  gpu_tests += [[name, suites[name], []]]
endforeach
test_cuda_ops = executable('test_cuda_ops', 'test_cuda_ops.c', dependencies: trials)
foreach part : range(12)
  gpu_tests += [['ops_@0@'.format(part), test_cuda_ops, [part.to_string(), '12']]]
endforeach

add_test_setup('without_gpu', exclude_suites: 'gpu', is_default: true)
add_test_setup('with_gpu')
foreach entry : gpu_tests
  test(entry[0], entry[1], args: entry[2], suite: 'gpu', env: {'COTAN_TEST_DEVICE': 'cuda'}, timeout: 300)
endforeach

toolkit_headers = '-I' + get_option('toolkit') / 'include'
if cc.has_header('cublas_v2.h', args: toolkit_headers)
  test('nvidia_abi', executable('abi_check', 'abi_check.c', c_args: ['-isystem', get_option('toolkit') / 'include'],
    include_directories: all_includes))
else
  test('nvidia_abi', find_program('sh'), args: ['-c', 'echo "SKIPPED: no CUDA headers to compare with"; exit 77'])
endif

tcc = find_program('tcc', required: false)
if not tcc.found()
  test('stand_in', find_program('sh'), args: ['-c', 'echo "SKIPPED: the stand-in for a GPU needs tcc"; exit 77'])
  subdir_done()
endif
subdir('stand_in')

# A crash inside a kernel must not be survived.
stood_in = environment({'COTAN_TEST_DEVICE': 'cuda', 'XDG_CACHE_HOME': '/dev/null', 'CMOCKA_TEST_ABORT': '1'})
stood_in.prepend('LD_LIBRARY_PATH', stand_in_folder, stand_in_nvrtc_folder)
host_logic = executable('test_host_logic', 'test_host_logic.c', dependencies: support, include_directories: all_includes)
# The sanitizers see only the host's side, which a few suites cover.
sanitized = get_option('b_sanitize') != 'none'
foreach entry : gpu_tests + [['host_logic', host_logic, []]]
  if not sanitized or entry[0] in ['compile_training', 'cuda', 'host_logic', 'ops_11']
    test(entry[0], entry[1], args: entry[2], suite: 'stand_in', env: stood_in, timeout: 600)
  endif
endforeach

test_nvrtc = executable('test_nvrtc', 'test_nvrtc.c', dependencies: trials, link_with: stand_in_driver)
if not sanitized
  compiled_for_real = environment({'XDG_CACHE_HOME': '/dev/null'})
  compiled_for_real.prepend('LD_LIBRARY_PATH', stand_in_folder)
  test('nvrtc', test_nvrtc, env: compiled_for_real, timeout: 600, priority: 1)
endif
