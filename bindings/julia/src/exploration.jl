# A first look at bags: a map, and permutation tests.

"""
    map_bags(x::Bags; distances, adjust, ids, encoder, options...) -> (; coordinates, explained, names, distances)

Kernel PCA of the bags, under a model's averaged kernels. `coordinates` has a row for each bag, and `explained`
is each axis's share of the variance. `distances` is the matrix between the bags with `distances = true`, or else
`nothing`. `adjust` is a table of [confounders](@ref with_confounders) to remove, with its `ids`.

```julia
coordinates, explained = map_bags(x)
```
"""
function map_bags(x::Compared; encoder::Union{Nothing,Encoder} = nothing, adjust = nothing, ids = nothing, options...)
    bags, settings = compared(adjust === nothing ? x : with_confounders(x, adjust; ids), options)
    facts = Dict(compute_entries(:dk_map_bags, (bags, encoder), settings))
    return (; coordinates = facts[:coordinates], explained = facts[:explained], names = bag_names(bags),
        distances = get(facts, :distances, nothing))
end

"""
    PermutationTest

The `statistic` of a test, which is HSIC over its sampling noise, its `p_value`, its `null` values under the
permutations, how many `distinct_shuffles` there could be, and the `covariates` that it adjusted for,
confounders included.

From [`test_groups`](@ref), `terms` is a table of effect sizes. Its columns are `term`, `df`, `sum_of_squares`,
`r_squared`, `omega_squared` and `pseudo_f`. `left_out` has the positions of the bags whose label was missing.
"""
struct PermutationTest
    statistic::Float64
    p_value::Float64
    null::Vector{Float64}
    distinct_shuffles::Float64
    covariates::Vector{String}
    terms::Union{Nothing,NamedTuple}
    left_out::Vector{Int}
end

function PermutationTest(report::Handle)
    facts = facts_of(report)
    terms = haskey(facts, :terms) ? as_table(facts[:terms], facts[:dimnames].terms) : nothing
    shared = (facts[name] for name in (:statistic, :p_value, :null, :distinct_shuffles, :covariates))
    return PermutationTest(shared..., terms, get(facts, :left_out, Int[]))
end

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
    test_groups(x::Bags, labels; ids, groups, adjust, encoder, permutations, options...) -> PermutationTest

Tests whether the bags' distributions differ by their labels, which are of any kind that [`fit_model`](@ref) takes.
It adjusts for confounders and for covariates, which it takes as `fit_model` does.
"""
test_groups(x::Compared, labels; options...) =
    PermutationTest(first(study(:report, :dk_test_groups, x, labels, options, :folds, :bag_weights)))
