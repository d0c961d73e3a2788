# Which points and features drive a model.

"""
    explain(model, x::Bags; covariates, ids, options...)

A score for each point, from the linear model of the points that best follows the model's scores. The weighted mean of
a bag's point scores is its own score, at average covariates.

There is a row for each point, in the order of [`points`](@ref) or [`count_entries`](@ref), and a column for each of
[`classes`](@ref) or each output. A single output gives a vector.
"""
function explain(model::Model, x::Compared; options...)
    bags, settings = model_input(model, x, options)
    scores = prediction_matrix(model, point_count(bags), model.classes === nothing ? :response : :score)
    compute(:dk_explain, (model, bags), settings, scores)
    return vector_if_single(scores)
end

"""
    feature_importance(model, x::Bags; covariates, ids, options...) -> (; importance, features, covariate_importance, covariates, ...)

How much of the spread of the model's scores for `x` is lost when each feature is shuffled among the points, and each
covariate among the bags. `features` is `nothing` if they have no names. `importance_interval` and
`covariate_importance_interval` have `(; estimate, lower, upper)` for each, at `level`.
"""
function feature_importance(model::Model, x::Compared; options...)
    bags, settings = model_input(model, x, options)
    facts = compute_entries(:dk_feature_importance, (model, bags), settings)
    lists = Dict{Symbol,Any}(name => listed(value) for (name, value) in facts if endswith(String(name), "_interval"))
    return merge((importance = nothing, features = nothing), named(facts, lists))
end
