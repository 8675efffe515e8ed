fashion_mnist = executable('fashion_mnist', 'fashion_mnist.c', 'options.c', c_args: strict_warnings, dependencies: cotan)
