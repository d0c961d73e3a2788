"""
    Kernel
    Kernel(encoder)

A kernel between two points, or between two bags. It comes from [`GaussianKernel`](@ref) or [`fit_kernel`](@ref), or is
the one between encoded points that `encoder` was trained for.
"""
struct Kernel <: Native
    handle::Handle
end

Kernel(family::Textual, bandwidth::Real) = Kernel(create(:kernel, Symbol(:dk_kernel_, family), Float64(bandwidth)))

Base.:(==)(a::Kernel, b::Kernel) = facts_of(a) == facts_of(b)
Base.hash(kernel::Kernel, seed::UInt) = hash(facts_of(kernel), seed)

"""
    GaussianKernel(bandwidth)

The [`Kernel`](@ref) `exp(-r^2 / (2 * bandwidth^2))` at distance `r`.
"""
GaussianKernel(bandwidth::Real) = Kernel(:gaussian, bandwidth)

"""
    fit_kernel(x::Bags) -> Kernel

A Gaussian kernel whose bandwidth suits the distances between the points of `x`. Fit it to the training bags, and use
the same one for new bags.

```julia
kernel = fit_kernel(train)
gram(train; kernel), gram(test, train; kernel)
```
"""
fit_kernel(x::Bags; options...) = Kernel(compute_new(:kernel, :dk_fit_kernel, (x,), options))
