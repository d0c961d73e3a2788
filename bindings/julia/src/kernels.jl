"""
    Kernel(family::Symbol, parameters...; named_parameters...)
    Kernel(notation::AbstractString)
    Kernel(encoder)

A kernel between two points, or between two bags: a family such as `:laplacian`, `:matern52` or `:polynomial`, text in
the library's notation, or the kernel between encoded points that `encoder` was trained for. An unknown family is an
error that lists the known ones.

A bandwidth is a number, or a vector with one for each feature, or is left for [`fit_kernel`](@ref) to choose. Kernels
can be added, and multiplied by numbers that are not negative.

```julia
Kernel(:matern52, 2.0)
0.5 * Kernel(:cauchy; bandwidth = [1, 2, 4]) + Kernel(:linear)
Kernel("0.5*cauchy(bandwidth=1 2 4) + linear")
```
"""
struct Kernel <: Native
    handle::Handle
end

Kernel(notation::AbstractString) = Kernel(create(:kernel, :dk_kernel_parse, notation))

function Kernel(family::Symbol, parameters...; named_parameters...)
    spelled(value) = join(numbers(value, "a kernel's parameter"), ' ')
    parts = String[spelled(value) for value in parameters]
    append!(parts, ["$name=$(spelled(value))" for (name, value) in named_parameters])
    return Kernel("$family($(join(parts, ", ")))")
end

"Wherever a kernel is expected, its family or its notation will do."
const KernelLike = Union{Kernel,Textual}

Kernel(kernel::Kernel) = kernel

"Text that reads back as exactly this kernel."
notation(kernel::Kernel) = entry(describe(kernel.handle), :kernel)::String
is_fitted(kernel::Kernel) = entry(describe(kernel.handle), :fitted)::Bool

set_option(options, name, kernel::Kernel) = set_option(options, name, notation(kernel))
text(kernel::Kernel) = notation(kernel)

Base.:(==)(a::Kernel, b::Kernel) = notation(a) == notation(b)
Base.hash(kernel::Kernel, seed::UInt) = hash(notation(kernel), seed)

weighted_sum(kernels, weights) = Kernel(create(:kernel, :dk_kernel_sum, kernels, weights, length(kernels)))

Base.:+(a::Kernel, b::Kernel) = weighted_sum([a, b], nothing)
Base.:*(weight::Real, kernel::Kernel) = weighted_sum([kernel], Float64[weight])
Base.:*(kernel::Kernel, weight::Real) = weight * kernel

"""
    GaussianKernel([bandwidth])

The [`Kernel`](@ref) `exp(-r^2 / (2 * bandwidth^2))` at distance `r`.
"""
GaussianKernel(bandwidth::Real) = Kernel(create(:kernel, :dk_kernel_gaussian, Float64(bandwidth)))
GaussianKernel(parameters...; named_parameters...) = Kernel(:gaussian, parameters...; named_parameters...)

"""
    fit_kernel(x::Bags; kernel) -> Kernel

`kernel`, or else a Gaussian one, with any bandwidth that it lacks chosen from the distances between the points of `x`.
Fit it to the training bags, and use the same one for new bags.

```julia
kernel = fit_kernel(train; kernel = :laplacian)
gram(train; kernel), gram(test, train; kernel)
```
"""
fit_kernel(x::Bags; options...) = Kernel(compute_new(:kernel, :dk_fit_kernel, (x,), options))
