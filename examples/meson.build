fashion_mnist = executable('fashion_mnist', 'fashion_mnist.c', c_args: strict_warnings, dependencies: cotan)
