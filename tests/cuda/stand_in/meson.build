# The sanitizers cannot follow its fibers, and have no business with it.
plain = ['b_sanitize=none']
stand_in_driver = shared_library('cuda', 'driver.c', 'memory.c', 'modules.c', 'threads.c', soversion: '1',
  include_directories: all_includes, override_options: plain, dependencies: threads,
  c_args: cc.get_supported_arguments('-fno-ipa-ra')) # a switch of fibers keeps no register
stand_in_cublas = shared_library('cublas', 'cublas.c', soversion: '13',
  include_directories: all_includes, override_options: plain, link_with: stand_in_driver)
stand_in_folder = meson.current_build_dir()

# In a folder of its own, so that a test can have the real NVRTC beside the other two.
subdir('nvrtc')
