# Matrices between bags, and their gradients.

const OtherBags = Union{Nothing,Bags}

"The kernel that was given, with whatever it lacks fitted to `x`. Two sets of bags need a complete one."
function kernel_for(kernel, x::Bags, other::OtherBags, @nospecialize(keywords))
    given = kernel === nothing ? nothing : Kernel(kernel::KernelLike)
    given !== nothing && is_fitted(given) && return given
    # Count bags without coordinates have no distances to fit a kernel to, so theirs cannot disagree.
    other === nothing || feature_count(x) == 0 || throw(ArgumentError(
        "two sets of bags need the kernel of the training bags, or their matrices would disagree: " *
        "fit it once with `kernel = fit_kernel(train)`, and pass `kernel` to every call",
    ))
    settings = filter!(setting -> first(setting) in (:context, :progress), settings_of(keywords))
    settings[:kernel] = given
    return Kernel(compute_new(:kernel, :dk_fit_kernel, (x,), settings))
end

matrix_between(x::Bags, other::OtherBags) = output_matrix(Float64, length(x), length(something(other, x)))

function fill_between!(out, name::Symbol, x::Bags, other::OtherBags, kernel, @nospecialize(keywords))
    compute(name, (kernel_for(kernel, x, other, keywords)::Kernel, x, other), keywords, writable(out), Reported())
    return out
end

"""
    gram(x::Bags; kernel = fit_kernel(x), report, options...)
    gram(x::Bags, other::Bags; kernel, report, options...)

The mean of `kernel` over the pairs of points of each two bags, with a row for each bag of `x` and a column for each of
`other`. Named features are matched by name. A vector of kernels gives a vector of matrices, in one pass over the pairs.
Without `other`, a bandwidth that the kernel lacks comes from [`fit_kernel`](@ref). A `Dict` given as `report` receives
how the work was done.

The sums are exact unless `tolerance` is set. The report then has the `:route` taken and the `:estimated_error`.

    gram(pool::Distributed.AbstractWorkerPool, x::Bags, [other::Bags]; kernel, options...)

The exact Gram, in blocks on the workers of `pool`. Each is sent only the bags of its block.

```julia
G = gram(x; kernel = GaussianKernel(2.0), precision = :double)
G = gram(x; tolerance = 0.01)
G = gram(WorkerPool(addprocs(4)), x; context = Context(threads = 2))
```
"""
function gram(x::Bags, other::OtherBags = nothing; kernel = nothing, options...)
    kernel isa List || return fill_between!(matrix_between(x, other), :dk_gram, x, other, kernel, options)
    kernels = Kernel[kernel_for(each, x, other, options) for each in kernel]
    grams = Matrix{Float64}[matrix_between(x, other) for _ in kernels]
    compute(:dk_grams, (kernels, length(kernels), x, other), options, grams, Reported())
    return grams
end

"""
    gram!(out, x::Bags, [other::Bags]; kernel, options...)

[`gram`](@ref) into a strided matrix of `Float64` or `Float32`, which a failure leaves unchanged.
"""
gram!(out::AbstractMatrix, x::Bags, other::OtherBags = nothing; kernel = nothing, options...) =
    fill_between!(out, :dk_gram, x, other, kernel, options)

"""
    distances(x::Bags, [other::Bags]; kernel, report, options...)

The maximum mean discrepancy `√(Gᵢᵢ + Gⱼⱼ - 2Gᵢⱼ)` between bags, with the arguments of [`gram`](@ref) and the
options `squared` and `debiased`.
"""
distances(x::Bags, other::OtherBags = nothing; kernel = nothing, options...) =
    fill_between!(matrix_between(x, other), :dk_distances, x, other, kernel, options)

"""
    distances!(out, x::Bags, [other::Bags]; kernel, options...)

[`distances`](@ref) into a strided matrix of `Float64` or `Float32`, which a failure leaves unchanged.
"""
distances!(out::AbstractMatrix, x::Bags, other::OtherBags = nothing; kernel = nothing, options...) =
    fill_between!(out, :dk_distances, x, other, kernel, options)

"""
    self_terms(x::Bags; kernel = fit_kernel(x), report, options...)

The diagonal of [`gram`](@ref), without the work for the rest.
"""
function self_terms(x::Bags; kernel = nothing, options...)
    out = output_matrix(Float64, length(x), 1)
    compute(:dk_self_terms, (kernel_for(kernel, x, nothing, options)::Kernel, x), options, out, Reported())
    return vec(out)
end

"""
    gram_pullback(x::Bags, [other::Bags]; kernel, options...) -> G, pullback

[`gram`](@ref), and a function from the gradient of a loss in `G` to its gradient in the points, laid out like
[`points`](@ref). With `other`, the function returns a gradient for each of the two.

```julia
G, pullback = gram_pullback(x; kernel = GaussianKernel(1.0))
gradient = pullback(2G)    # of sum(abs2, G)
```
"""
function gram_pullback(x::Bags, other::OtherBags = nothing; kernel::KernelLike, options...)
    # Nothing is fitted here, since the gradient would leave out how the bandwidth moves with the points.
    fixed, settings, G = Kernel(kernel), settings_of(options), matrix_between(x, other)
    compute(:dk_gram, (fixed, x, other), settings, G, Reported())
    return G, upstream -> gram_backward(fixed, x, other, upstream, settings)
end

function gram_backward(kernel::Kernel, x::Bags, other::OtherBags, upstream::AbstractMatrix, settings::Settings)
    inputs = (kernel, x, other, readable(upstream, "the upstream gradient"))
    in_x = similar_points(x)
    in_other = other === nothing ? nothing : similar_points(other)
    outputs = (by_rows(in_x, x.dims), other === nothing ? nothing : by_rows(in_other, other.dims))
    compute(:dk_gram_backward, inputs, settings, outputs..., Reported())
    return other === nothing ? in_x : (in_x, in_other)
end

function loss_of(x::Bags, inner::KernelLike, outer::KernelLike, gradient, @nospecialize(keywords))
    loss = Ref(0.0)
    compute(:dk_entropy_loss, (Kernel(inner), Kernel(outer), x), keywords, loss, gradient, Reported())
    return loss[]
end

"""
    entropy_loss(x::Bags; inner, outer, report, options...)

The loss that trains an encoder, for the points as they are, with the kernel `inner` between points and `outer` between
bags. It is lower where the bags are more distinct. A `Dict` given as `report` receives the `:entropy`.
"""
entropy_loss(x::Bags; inner::KernelLike, outer::KernelLike, options...) = loss_of(x, inner, outer, nothing, options)

"""
    entropy_loss_pullback(x::Bags; inner, outer, options...) -> loss, pullback

[`entropy_loss`](@ref), and a function from a gradient in the loss to the gradient in the points, laid out like
[`points`](@ref). `examples/custom_encoder.jl` trains an encoder with it.

```julia
loss, pullback = entropy_loss_pullback(x; inner = GaussianKernel(1.0), outer = GaussianKernel(0.3))
gradient = pullback(1)
```
"""
function entropy_loss_pullback(x::Bags; inner::KernelLike, outer::KernelLike, options...)
    gradient = similar_points(x)
    loss = loss_of(x, inner, outer, by_rows(gradient, x.dims), options)
    return loss, upstream -> eltype(gradient)(upstream) * gradient
end

"""
    diagnostics(x::Bags; inner = fit_kernel(x), outer = :gaussian, options...) -> NamedTuple

How distinct the bags are, with the kernel `inner` between points and `outer` between bags: the `spectrum` of their
kernel matrix, its Rényi `entropy` at the option `orders`, their distributional `variance`, and more.
"""
function diagnostics(x::Bags; inner = nothing, outer::KernelLike = :gaussian, options...)
    inputs = (kernel_for(inner, x, nothing, options), Kernel(outer), x)
    return named(compute_entries(:dk_diagnostics, inputs, options))
end
