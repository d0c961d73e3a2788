"""
    DistKern

Kernels, encoders and learners for data in which each example is a bag of samples. Start with [`Bags`](@ref),
[`gram`](@ref) and [`fit_model`](@ref).

A keyword that a docstring does not list is one of the library's named options (`docs/options.md`). A wrong name or
value throws a [`DistKernError`](@ref) that lists the valid ones. Every computation also takes:

- `context`: a [`Context`](@ref), for other threads or another device.
- `progress`: a function of `(stage, fraction)`, called about 20 times a second. If it throws, the call is cancelled.
"""
module DistKern

using Libdl: dlclose, dlext, dlopen, dlsym
using LinearAlgebra: Adjoint, Transpose
using Serialization: Serialization, AbstractSerializer, deserialize, serialize

export Bags, count_bags, bag_names, bag_sizes, feature_names, feature_count, point_count, points
export Kernel, GaussianKernel, fit_kernel
export gram, gram!, distances, distances!, self_terms, diagnostics
export gram_pullback, entropy_loss, entropy_loss_pullback
export Encoder, fit_encoder, encode, save_encoder, load_encoder
export Model, fit_model, predict, fitted, residuals, classes, save_model, load_model
export Context, DistKernError, details

include("native/locate.jl")
include("native/handles.jl")
include("native/arguments.jl")
include("native/interrupts.jl")
include("native/calls.jl")
include("native/options.jl")
include("native/reports.jl")
include("context.jl")
include("bags.jl")
include("bags_input.jl")
include("count_bags.jl")
include("kernels.jl")
include("gram.jl")
include("encoder.jl")
include("labels.jl")
include("model.jl")
include("saving.jl")
include("show.jl")

function __init__()
    open_library()
    atexit(stop_releasing)
end

include("precompile.jl")

end
