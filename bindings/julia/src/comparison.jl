"""
    Comparison

A distance between bags from [`fit_comparison`](@ref), with all that it chose from data.
"""
struct Comparison <: Native
    handle::Handle
end

"""
    fit_comparison(x::Bags, method; options...) -> Comparison

Fits the distance `:sliced_wasserstein1`, `:sliced_wasserstein2`, `:fisher`, `:density` or `:hausdorff`. What it chooses
(directions, a mixture, a width) is kept, so that all its distances agree. [`fit_model`](@ref) takes the same `method`.

```julia
comparison = fit_comparison(train, :sliced_wasserstein2; directions = 500)
compare(comparison, train), compare(comparison, test, train)
```
"""
fit_comparison(x::Bags, method::Textual; options...) =
    Comparison(compute_new(:comparison, :dk_fit_comparison, (x, String(method)), options))

"""
    compare(comparison, x::Bags, [other::Bags]; squared, options...)

The distances between bags, with a row for each bag of `x` and a column for each of `other`. Named features are matched
by name.
"""
function compare(comparison::Comparison, x::Bags, other::OtherBags = nothing; options...)
    out = matrix_between(x, other)
    compute(:dk_compare, (comparison, x, other), options, out)
    return out
end
