mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
if not mpi.found()
  subdir_done()
endif

cotan_mpi_library = shared_library('cotan-mpi', 'checkpoint.c', 'gradients.c', 'replicas.c', 'world.c',
  c_args: strict_warnings, include_directories: all_includes, dependencies: [cotan, mpi.as_system()],
  gnu_symbol_visibility: 'hidden', version: meson.project_version(), install: true)
cotan_mpi = declare_dependency(link_with: cotan_mpi_library, dependencies: cotan)
meson.override_dependency('cotan-mpi', cotan_mpi)
import('pkgconfig').generate(cotan_mpi_library, description: 'Data-parallel training for cotan', requires: cotan_shared)
install_headers('../include/cotan/mpi.h', subdir: 'cotan')
