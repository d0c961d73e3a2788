// Every CUDA kernel, as one module. `make ptx` turns it into distkern.ptx, which the library embeds.

#include "gradient.cuh"
#include "gram.cuh"
#include "layers.cuh"
#include "loss.cuh"

// RESIDENT is the number of blocks that should fit one multiprocessor, which sets the registers allowed.
#define KERNEL(name, Arguments, RESIDENT, ...) \
    extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) name(const Arguments p) { __VA_ARGS__(p); }

// src/engine/cuda/arithmetic.rs chooses among these by name, and knows their rows for each lane.
#define TENSOR_KERNELS(STEPS, ROWS, RESIDENT)                                                                   \
    KERNEL(gaussian_plain##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::PLAIN>, true>)         \
    KERNEL(gaussian_split##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::FOLDED>, true>)        \
    KERNEL(gram_split##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::SPLIT>, false>)

TENSOR_KERNELS(1, 8, 4)
TENSOR_KERNELS(2, 8, 3)
TENSOR_KERNELS(4, 4, 3)
TENSOR_KERNELS(8, 4, 2)
KERNEL(gaussian_difference, Gram, 4, gram<OrdinaryTile<float, 8>, true>)
KERNEL(gram_difference, Gram, 4, gram<OrdinaryTile<float, 8>, false>)
KERNEL(gram_wide, Gram, 3, gram<OrdinaryTile<double, 4>, false>)
KERNEL(gram_inner, Gram, 3, gram<OrdinaryTile<double, 4, false>, false>)

KERNEL(gradient_split1, Gradient, 3, gradient<TensorTile<1, 4, Operands::SPLIT>>)
KERNEL(gradient_split2, Gradient, 3, gradient<TensorTile<2, 4, Operands::SPLIT>>)
KERNEL(gradient_split4, Gradient, 2, gradient<TensorTile<4, 4, Operands::SPLIT>>)
KERNEL(gradient_split8, Gradient, 2, gradient<TensorTile<8, 4, Operands::SPLIT>>)
KERNEL(gradient_difference, Gradient, 3, gradient<OrdinaryTile<float, 4>>)
KERNEL(gradient_wide, Gradient, 2, gradient<OrdinaryTile<double, 4>>)
KERNEL(gradient_inner, Gradient, 2, gradient<OrdinaryTile<double, 4, false>>)

KERNEL(add_chunks_f32, AddChunks, 1, add_chunks<float, float>)
KERNEL(add_chunks_widening, AddChunks, 1, add_chunks<float, double>)
KERNEL(add_chunks_f64, AddChunks, 1, add_chunks<double, double>)
