// Every CUDA kernel, as one module. `make ptx` turns it into distkern.ptx, which the library embeds.

#include "gram.cuh"
#include "layers.cuh"
#include "loss.cuh"
#include "packing.cuh"
#include "tensor_gradient.cuh"

// A launch's arguments lie in device memory, so that a graph of launches can be run again with others.
// The graph's grid may then be larger than the one that is wanted.
template <class Arguments> struct Call {
    unsigned grid[4];
    Arguments arguments;

    __device__ bool wants_block() const {
        return (blockIdx.x < grid[0]) & (blockIdx.y < grid[1]) & (blockIdx.z < grid[2]);
    }
};

// RESIDENT is the number of blocks that should fit one multiprocessor, which sets the registers allowed.
#define KERNEL(name, Arguments, RESIDENT, ...)                                                                        \
    namespace entries {                                                                                               \
    extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) name(const Call<Arguments> *__restrict__ call) {  \
        if (call->wants_block()) ::__VA_ARGS__(call->arguments);                                                      \
    }                                                                                                                 \
    }
#define PLAIN_KERNEL(name, Arguments) KERNEL(name, Arguments, 4, name)

// src/engine/cuda/arithmetic.rs chooses among these by name, and knows their rows for each lane.
#define TENSOR_KERNELS(STEPS, ROWS, RESIDENT)                                                                   \
    KERNEL(gaussian_plain##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::PLAIN>, true>)         \
    KERNEL(gaussian_split##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::FOLDED>, true>)        \
    KERNEL(gram_split##STEPS, Gram, RESIDENT, gram<TensorTile<STEPS, ROWS, Operands::SPLIT>, false>)

TENSOR_KERNELS(1, 8, 4)
TENSOR_KERNELS(2, 8, 3)
TENSOR_KERNELS(4, 4, 3)
TENSOR_KERNELS(8, 4, 2)
KERNEL(gram_split_deep, Gram, 2, gram<DeepTile, false>)
KERNEL(gaussian_difference, Gram, 4, gram<OrdinaryTile<float, 8>, true>)
KERNEL(gram_difference, Gram, 4, gram<OrdinaryTile<float, 8>, false>)
KERNEL(gram_wide, Gram, 3, gram<OrdinaryTile<double, 4>, false>)
KERNEL(gram_inner, Gram, 3, gram<OrdinaryTile<double, 4, false>, false>)

// It also knows the octets of features that a block of each of these takes.
KERNEL(gradient_folded1, Gradient, 4, tensor_gradient<1, 2, true>)
KERNEL(gradient_folded2, Gradient, 3, tensor_gradient<2, 4, true>)
KERNEL(gradient_folded4, Gradient, 2, tensor_gradient<4, 4, true>)
KERNEL(gradient_folded8, Gradient, 2, tensor_gradient<8, 4, true>)
KERNEL(gradient_split1, Gradient, 4, tensor_gradient<1, 2, false>)
KERNEL(gradient_split2, Gradient, 3, tensor_gradient<2, 4, false>)
KERNEL(gradient_split4, Gradient, 2, tensor_gradient<4, 4, false>)
KERNEL(gradient_split8, Gradient, 2, tensor_gradient<8, 2, false>)
KERNEL(gradient_difference, Gradient, 3, gradient<OrdinaryTile<float, 4>>)
KERNEL(gradient_wide, Gradient, 2, gradient<OrdinaryTile<double, 4>>)
KERNEL(gradient_inner, Gradient, 2, gradient<OrdinaryTile<double, 4, false>>)

KERNEL(add_chunks_f32, AddChunks, 1, add_chunks<float, float>)
KERNEL(add_chunks_widening, AddChunks, 1, add_chunks<float, double>)
KERNEL(add_chunks_f64, AddChunks, 1, add_chunks<double, double>)

PLAIN_KERNEL(split_points, SplitPoints)
PLAIN_KERNEL(split_sources, SplitSources)
PLAIN_KERNEL(pack_rows, PackRows)
PLAIN_KERNEL(sum_pieces, SumPieces)
PLAIN_KERNEL(add_sums, AddSums)
PLAIN_KERNEL(unpack_pulls, UnpackPulls)
PLAIN_KERNEL(copy_bytes, CopyBytes)
PLAIN_KERNEL(gather_rows, GatherRows)
PLAIN_KERNEL(scatter_rows, ScatterRows)
PLAIN_KERNEL(product, Product)
PLAIN_KERNEL(normalise, Normalise)
PLAIN_KERNEL(adam, Adam)
PLAIN_KERNEL(sphere_adam, SphereAdam)
PLAIN_KERNEL(loss_density, Density)
PLAIN_KERNEL(loss_gradient, LossGradient)
PLAIN_KERNEL(reduce_rows, ReduceRows)
PLAIN_KERNEL(add_transpose, AddTranspose)
PLAIN_KERNEL(symmetric_window, SymmetricWindow)
PLAIN_KERNEL(wide_product, WideProduct)
