"""
    Model

A model of classes, numbers or survival times from [`fit_model`](@ref). [`details`](@ref) says what the fit chose.
"""
struct Model <: Native
    handle::Handle
    classes::Union{Nothing,Vector}
end

Model(handle::Handle) = Model(handle, stored_classes(facts_of(handle)))

"""
    fit_model(x::Bags, labels; ids, groups, covariates, adjust, order, bag_weights, class_weights, encoder, options...)

Fits a [`Model`](@ref), choosing its settings from these bags alone. `views = [:kernel, :quantiles]` says which ways to
compare bags to blend.

| labels | model |
| :-- | :-- |
| numbers | a regression, unless they are all 0 or 1 or `task = :classify` |
| a matrix with a column for each output, which `output_names` may name | a regression, or yes/no labels if all are `Bool`, or 0 or 1 |
| [`Surv`](@ref) | Cox's model of survival |
| values of any other type | a classifier |
| classes with an `order` that lists them from the lowest, or ordered categorical values | a classifier of ordered classes |

A bag whose label is `missing`, `nothing` or `NaN` is left out, with a warning.

Labels go by position, or are joined by id if they are a dictionary or pairs of id and label, or come with `ids`. They
may then be in any order, repeat, and cover other bags too. Bags that were grouped by id need that.

`groups` gives each bag a group, such as its patient, in the same ways. No split inside the fit separates a group.
`bag_weights` gives each a weight in the loss. `class_weights` is a dictionary by class; those left out have 1.

`kernel` and `outer` take a [`Kernel`](@ref), and `outer` a vector of them too. `operator_matrix` is a matrix with a
column for each output. `x` may be a [`Precomputed`](@ref) kernel matrix. It may have [covariates](@ref
with_covariates), or take their table as `covariates`, which shares `ids`. `adjust` is such a table of
[confounders](@ref with_confounders), which the model is kept from relying on. If the labels are a dictionary, or pairs
in another order than the bags, the columns of both tables need ids of their own too.

```julia
model = fit_model(x[train], y[train]; encoder = fit_encoder(x))
model = fit_model(Bags(cells; bag = :sample), samples.outcome; ids = samples.sample, groups = samples.patient)
```
"""
function fit_model(x::Compared, labels; options...)
    handle, own, _ = study(:model, :dk_fit_model, x, labels, options, :folds)
    return Model(handle, own)
end

task_of(model::Model) = entry(describe(model.handle), :task)::String

"""
    classes(model)

The classes, in the order of the columns of `predict(model, x; type = :prob)`. `nothing` if the model has none.
"""
classes(model::Model) = model.classes === nothing ? nothing : copy(model.classes)

Encoder(model::Model) = Encoder(create(:encoder, :dk_model_encoder, model))

"Room for predictions of this `type` for `rows` bags."
function prediction_matrix(model::Model, rows::Int, type, times = nothing)
    width = Ref{Csize_t}(0)
    call(:dk_prediction_width, model, native_options(Settings(:type => type, :times => times)), width)
    return output_matrix(Float64, rows, width[])
end

vector_if_single(values::Matrix) = size(values, 2) == 1 ? vec(values) : values

"Outputs, flags, or the `classes` that the library's indices stand for."
responses(::Nothing, task::String, values::Matrix{Float64}) =
    vector_if_single(task == "multilabel" ? Matrix{Bool}(values) : values)
responses(classes::Vector, task::String, indices::Matrix{Float64}) = classes[Vector{Int}(vec(indices)) .+ 1]

function present(model::Model, values::Matrix{Float64}, type)
    text(type) in ("", "response") && return responses(model.classes, task_of(model), values)
    text(type) == "survival" && return values
    text(type) == "interval" || return vector_if_single(values)
    prediction, lower, upper = (vector_if_single(values[:, first:3:end]) for first in 1:3)
    return (; prediction, lower, upper)
end

new_bags_for(::Model, x::Bags) = x
function new_bags_for(model::Model, x::Precomputed)
    entry(describe(model.handle), :method) == "precomputed" ||
        throw(ArgumentError("the model was fitted to bags, so it cannot predict from a kernel matrix"))
    return x.rows
end

"The bags for a model to work on, with any `covariates` and their `ids`, and the other keywords."
function model_input(model::Model, x::Compared, @nospecialize(keywords))
    bags, settings = new_bags_for(model, x), settings_of(keywords)
    covariates, ids = pop!(settings, :covariates, nothing), pop!(settings, :ids, nothing)
    return covariates === nothing ? bags : with_covariates(bags, covariates; ids), settings
end

"""
    predict(model, x::Bags; type, level, times, covariates, ids, options...)

A prediction for each bag. Named features are matched by name. A warning names bags far outside the training data.
`covariates` and `ids` give the model's covariates as in [`fit_model`](@ref), unless the bags have them.

| `type` | result |
| :-- | :-- |
| `:response` | a class in the type of the training labels, a number, a row of a matrix of outputs or of flags, or the `:risk` |
| `:prob`, `:score` | a column for each of [`classes`](@ref) or each yes/no label; scores are log probabilities up to a constant, or log odds |
| `:risk`, `:score` | for survival, the hazard relative to an average training bag, or its logarithm |
| `:survival` | bags × `times`: the chance of outlasting each. The default times are `details(model).times` |
| `:interval` | for a regression, `(; prediction, lower, upper)`, which cover the share `level` of new bags |
| `:novelty` | a number that is above 1 for a bag unlike those in training |
"""
function predict(model::Model, x::Compared; options...)
    bags, settings = model_input(model, x, options)
    type = get(settings, :type, nothing)
    values = prediction_matrix(model, length(x), type, get(settings, :times, nothing))
    compute(:dk_predict, (model, bags), settings, values)
    return present(model, values, type)
end

"""
    fitted(model; type, held_out, options...)

What [`predict`](@ref) gives for the training bags, without computing it again. With `held_out = true`, each bag is
predicted by a fit that left it out. A model from [`load_model`](@ref) has no training bags, and throws.
"""
function fitted(model::Model; options...)
    settings = settings_of(options)
    type = get(settings, :type, nothing)
    values = prediction_matrix(model, entry(describe(model.handle), :bags)::Int, type, get(settings, :times, nothing))
    call(:dk_model_fitted, model, native_options(settings), values)
    return present(model, values, type)
end

"""
    residuals(model; held_out)

The training labels of a regression, minus [`fitted`](@ref).
"""
function residuals(model::Model; held_out::Union{Nothing,Bool} = nothing)
    task_of(model) == "regress" ||
        throw(ArgumentError("residuals need a regression, but this model is a $(job_of(facts_of(model)))"))
    return -fitted(model; held_out) + details(model).observed
end

function details(model::Model)
    facts = entries(describe(model.handle))
    return named(facts, own_labels(model.classes, Dict(facts)))
end

"The classes and any observed labels of the report of a model or of its measures, as the caller gave them."
function own_labels(classes, facts::Dict{Symbol,Any})
    own = Dict{Symbol,Any}(:classes => classes === nothing ? nothing : copy(classes))
    haskey(facts, :observed) || return own
    observed, task = facts[:observed], facts[:task]
    own[:observed] = task == "survival" ? Surv(eachcol(observed)...) : responses(classes, task, observed)
    return own
end
