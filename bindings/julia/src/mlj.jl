# The names of the MLJ models, whose types can exist only in the extension, and bags as the vector that MLJ resamples.

"""
    BagClassifier(; features, views, learner, kernel, bandwidth, landmarks, penalty, seed, options = (;))

[`fit_model`](@ref) as a probabilistic MLJ model, available once MLJ is loaded.

`X` has an item for each bag: it is a vector of matrices, a vector of tables, or a [`bag_vector`](@ref). `y` is
categorical and in the same order; an `OrderedFactor` gets a model of ordered classes. A machine may also take a weight
for each bag.

`features` chooses the columns of tables, as in [`Bags`](@ref). The other hyperparameters are keywords of `fit_model`,
where `nothing` is the default, and `options` holds any more. `fitted_params(mach).model` is the [`Model`](@ref), and
the report is its [`details`](@ref).

```julia
mach = fit!(machine(BagClassifier(options = (balance = true,)), matrices, categorical(y)))
predict_mode(mach, new_matrices)
```
"""
function BagClassifier end

"""
    BagRegressor(; features, views, learner, kernel, bandwidth, landmarks, penalty, seed, options = (;))

A deterministic MLJ model that is otherwise like [`BagClassifier`](@ref). `y` is a vector of numbers, or a table with
a column for each output.
"""
function BagRegressor end

"""
    BagEmbedding(; features, kernel, landmarks, seed, options = (;))

[`fit_landmarks`](@ref) and [`embed`](@ref) as an MLJ transformer, available once MLJ is loaded. It takes the `X` of
[`BagClassifier`](@ref), and gives a table with a row for each bag, for any other model in a pipeline.
`fitted_params(mach).landmarks` are the [`Landmarks`](@ref).
"""
function BagEmbedding end

function hint_at_mlj(io::IO, failure::MethodError, types, keywords)
    failure.f in (BagClassifier, BagRegressor, BagEmbedding) && isempty(methods(failure.f)) &&
        print(io, "\nThis is an MLJ model: run `using MLJ` first.")
end

struct BagVector <: AbstractVector{Bags}
    bags::Bags
end

"""
    bag_vector(x::Bags, [ids]) -> AbstractVector{Bags}

The bags with these `ids`, in that order, as a vector that MLJ can split and resample. The points are shared.

MLJ pairs bags with labels by position, so bags that were grouped by id need the `ids` of the labels.

```julia
machine(BagClassifier(), bag_vector(Bags(cells; bag = :patient), patients.id), categorical(patients.status))
```
"""
bag_vector(x::Bags, ids::AbstractVector) = BagVector(x[texts(ids)])

function bag_vector(x::Bags)
    entry(describe(x.handle), :grouped_by_id) && throw(DistKernError(
        :data,
        "the bags were grouped by id, so their order must be that of the labels: give `bag_vector(x, ids)`",
    ))
    return BagVector(x)
end

Base.size(vector::BagVector) = (length(vector.bags),)
Base.getindex(vector::BagVector, position::Int) = vector.bags[position]
function Base.getindex(vector::BagVector, positions::Union{AbstractVector{<:Integer},Colon})
    chosen = eachindex(vector)[positions]
    # The library has no empty set of bags.
    return isempty(chosen) ? Bags[] : BagVector(vector.bags[chosen])
end
