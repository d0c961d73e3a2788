"""
    Precomputed(K; bag_names, training_names)

Your own kernel matrix, with a row for each bag and a column for each training bag. It stands for the bags in
[`fit_model`](@ref), [`predict`](@ref), [`cross_validate`](@ref), [`map_bags`](@ref), [`test_groups`](@ref) and
[`with_covariates`](@ref). With `training_names`, the columns are matched to the training bags' `bag_names`.

```julia
model = fit_model(Precomputed(K[train, train]), y[train])
predict(model, Precomputed(K[test, train]))
```
"""
struct Precomputed
    "A bag of one point for each row, which is how the library takes the matrix."
    rows::Bags
end

Precomputed(K::AbstractMatrix; bag_names = nothing, training_names = nothing, context = nothing) =
    Precomputed(Bags(K; sizes = ones(Int, size(K, 1)), bag_names, feature_names = training_names, context))

Base.length(x::Precomputed) = length(x.rows)
bag_names(x::Precomputed) = bag_names(x.rows)

"What the library can learn from."
const Compared = Union{Bags,Precomputed}

"The bags and the settings with which the library compares `x`."
compared(x::Bags, @nospecialize(keywords)) = x, settings_of(keywords)
function compared(x::Precomputed, @nospecialize(keywords))
    settings = settings_of(keywords)
    text(get(settings, :method, nothing)) in ("", "precomputed") ||
        throw(ArgumentError("a precomputed kernel takes no `method`"))
    settings[:method] = "precomputed"
    return x.rows, settings
end
