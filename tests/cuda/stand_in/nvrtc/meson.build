stand_in_nvrtc = shared_library('nvrtc', 'nvrtc.c', soversion: '13',
  c_args: ['-DHOST_PLATFORM="@0@"'.format(meson.current_source_dir() / '..' / 'platform.cuh'),
           '-DTCC="@0@"'.format(tcc.full_path())],
  include_directories: all_includes, override_options: plain, link_with: stand_in_driver)
stand_in_nvrtc_folder = meson.current_build_dir()
