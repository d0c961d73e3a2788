"""
    Assessment

The result of [`assess`](@ref). It has the measures of a [`CrossValidation`](@ref), its `observed` and `confusion`, and
these. [`details`](@ref) gives all its properties as a named tuple.

| property | value |
| :-- | :-- |
| `brier` | except for a regression: the mean squared error of the probabilities, as `(; estimate, lower, upper)` |
| `calibration` | a table with a row for each class or `output` and each bin of like predictions: their mean `predicted` value, what was `observed`, its `lower` and `upper` ends, and the number of `bags` |
| `predictions` | bags × columns: each of the `classes`' probability, or each output |
| `horizon` | for survival: the time by which `brier` and `calibration` count events |
"""
struct Assessment <: Result
    facts::NamedTuple
end

"""
    assess(model, x::Bags, labels; ids, groups, covariates, level, horizon, options...) -> Assessment

Scores a model on a cohort that it was not fitted to. The labels are given as to [`fit_model`](@ref), and need not have
all the model's classes. The intervals count each of the `groups` once.

```julia
result = assess(model, new, new_labels)
result.auc, result.brier, result.calibration
```
"""
function assess(model::Model, x::Compared, labels; options...)
    settings = settings_of(options)
    refuse(settings, :folds, :bag_weights, :class_weights, :adjust, :encoder)
    bags, native, _ = labelled!(settings, new_bags_for(model, x), labels)
    facts = compute_entries(:dk_assess, (model, bags, native), settings)
    known = Dict(facts)
    own = merge(own_labels(model.classes, known), own_names(bags.name_type, known))
    outputs = something(classes(model), first(known[:dimnames].calibration))
    own[:calibration] = calibration_table(known[:calibration], outputs)
    own[:dimnames] = Base.structdiff(known[:dimnames], NamedTuple{(:calibration,)})
    return Assessment(named(facts, own))
end

"A row for each bin that has bags."
function calibration_table(curves::Array{Float64,3}, outputs::AbstractVector)
    bins = [(output, bin) for output in axes(curves, 1) for bin in axes(curves, 2) if curves[output, bin, 5] > 0]
    predicted, observed, lower, upper, bags = (Float64[curves[bin..., column] for bin in bins] for column in 1:5)
    return (; output = outputs[first.(bins)], predicted, observed, lower, upper, bags = Int.(bags))
end
