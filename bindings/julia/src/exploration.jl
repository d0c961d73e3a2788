# A first look at bags: a map, and permutation tests.

"""
    map_bags(x::Bags; dimensions, distances, encoder, options...) -> (; coordinates, explained, names, distances)

Kernel PCA of the bags, under a model's averaged kernels. `coordinates` has a row for each bag, and `explained`
is each axis's share of the variance. `distances` is the matrix between the bags with `distances = true`, or else
`nothing`.

```julia
coordinates, explained = map_bags(x)
```
"""
function map_bags(x::Compared; encoder::Union{Nothing,Encoder} = nothing, options...)
    bags, settings = compared(x, options)
    facts = Dict(compute_entries(:dk_map_bags, (bags, encoder), settings))
    return (; coordinates = facts[:coordinates], explained = facts[:explained], names = bag_names(bags),
        distances = get(facts, :distances, nothing))
end

"""
    PermutationTest

The `statistic` of a test, which is HSIC over its sampling noise, its `p_value`, its `null` values under the
permutations, how many `distinct_shuffles` there could be, and the `covariates` that it adjusted for.
"""
struct PermutationTest
    statistic::Float64
    p_value::Float64
    null::Vector{Float64}
    distinct_shuffles::Float64
    covariates::Vector{String}
end

PermutationTest(report::Handle) = PermutationTest((entry(report, name) for name in fieldnames(PermutationTest))...)

"""
    test_bags(pair::Bags; encoder, permutations, options...) -> PermutationTest

Tests whether two bags come from one distribution, taking their points as independent draws.

```julia
test_bags(x[["before", "after"]]).p_value
```
"""
test_bags(pair::Bags; encoder::Union{Nothing,Encoder} = nothing, options...) =
    PermutationTest(compute_new(:report, :dk_test_bags, (pair, encoder), options))

"""
    test_groups(x::Bags, labels; ids, groups, covariates, encoder, permutations, options...) -> PermutationTest

Tests whether the bags' distributions differ by their labels, which are classes or numbers as for [`fit_model`](@ref).
It adjusts for covariates, which it also takes as `fit_model` does.
"""
test_groups(x::Compared, labels; options...) =
    PermutationTest(first(study(:report, :dk_test_groups, x, labels, options, :folds, :bag_weights)))
