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

using Dates: AbstractTime, Date, DateTime, Day, FixedPeriod
using Libdl: dlclose, dlext, dlopen, dlsym
using LinearAlgebra: Adjoint, Transpose
using Serialization: Serialization, AbstractSerializer, deserialize, serialize

export Bags, stream_bags, count_bags, with_covariates, with_confounders, join_panels, panel, Precomputed
export bag_names, bag_sizes, feature_names, feature_count, point_count, points, count_entries
export Kernel, GaussianKernel, fit_kernel
export gram, gram!, distances, distances!, self_terms, diagnostics
export gram_pullback, entropy_loss, entropy_loss_pullback
export Comparison, fit_comparison, compare
export Landmarks, fit_landmarks, embed, embed_chunks, save_landmarks, load_landmarks
export Encoder, fit_encoder, resume_encoder, encode, item_vectors, item_kernel, save_encoder, load_encoder
export Surv, Model, fit_model, predict, fitted, residuals, classes, save_model, load_model
export CrossValidation, cross_validate, roc_curve, Assessment, assess, explain, feature_importance
export map_bags, PermutationTest, test_bags, test_groups
export Populations, find_populations, findings, save_populations, load_populations, Outliers, outliers
export BagClassifier, BagRegressor, BagEmbedding, bag_vector
export Context, DistKernError, details

include("native/locate.jl")
include("native/handles.jl")
include("native/arguments.jl")
include("native/loans.jl")
include("native/interrupts.jl")
include("native/calls.jl")
include("native/options.jl")
include("native/reports.jl")
include("context.jl")
include("bags.jl")
include("tables.jl")
include("categories.jl")
include("bags_input.jl")
include("stream_bags.jl")
include("count_bags.jl")
include("panels.jl")
include("kernels.jl")
include("gram.jl")
include("comparison.jl")
include("landmarks.jl")
include("encoder.jl")
include("precomputed.jl")
include("outcomes.jl")
include("labels.jl")
include("covariates.jl")
include("results.jl")
include("model.jl")
include("validation.jl")
include("assessment.jl")
include("explanation.jl")
include("exploration.jl")
include("populations.jl")
include("outliers.jl")
include("mlj.jl")
include("saving.jl")
include("show.jl")

function __init__()
    open_library()
    atexit(stop_releasing)
    Base.Experimental.register_error_hint(hint_at_bags, MethodError)
    Base.Experimental.register_error_hint(hint_at_mlj, MethodError)
end

include("precompile.jl")

end
