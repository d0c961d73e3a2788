"""
    Model

A classifier or a regression from [`fit_model`](@ref). [`details`](@ref) says what the fit chose.
"""
struct Model <: Native
    handle::Handle
    classes::Union{Nothing,Vector}
end

Model(handle::Handle) = Model(handle, stored_classes(facts_of(handle)))

"""
    fit_model(x::Bags, labels; ids, groups, encoder, output_names, options...) -> Model

Fits a classifier or a regression, choosing its settings from these bags alone. Numbers regress, unless they are all 0
or 1 or `task = :classify`; values of any other type classify. A matrix has a row for each bag and a column for each
output.

Labels go by position, or are joined by id if they are a dictionary or pairs of id and label, or come with `ids`. They
may then be in any order, repeat, and cover other bags too. Bags that were grouped by id need that.

`groups` gives each bag a group, such as its patient, in the same ways. No split inside the fit separates a group.

```julia
model = fit_model(x[train], y[train]; encoder = fit_encoder(x))
model = fit_model(Bags(cells; bag = :sample), samples.outcome; ids = samples.sample, groups = samples.patient)
```
"""
function fit_model(
    x::Bags, labels;
    ids = nothing, groups = nothing, encoder::Union{Nothing,Encoder} = nothing, output_names = nothing, options...,
)
    given = labels_of(labels, ids, "labels")
    native = native_labels(given, x)
    output_names === nothing || call(:dk_labels_set_output_names, native, texts(output_names), length(output_names))
    groups === nothing || call(:dk_labels_set_groups, native, native_labels(groups_of(groups, ids), x))
    handle = compute_new(:model, :dk_fit_model, (x, native, encoder), options)
    return Model(handle, own_classes(facts_of(handle), given.values))
end

"""
    classes(model)

The classes, in the order of the columns of `predict(model, x; type = :prob)`. `nothing` for a regression.
"""
classes(model::Model) = model.classes === nothing ? nothing : copy(model.classes)

Encoder(model::Model) = Encoder(create(:encoder, :dk_model_encoder, model))

"Room for the predictions of `rows` bags."
function prediction_matrix(model::Model, rows::Int, options::Handle)
    width = Ref{Csize_t}(0)
    call(:dk_prediction_width, model, options, width)
    return output_matrix(Float64, rows, width[])
end

function present(model::Model, values::Matrix{Float64})
    size(values, 2) == 1 || return values
    return model.classes === nothing ? vec(values) : model.classes[Vector{Int}(vec(values)) .+ 1]
end

"""
    predict(model, x::Bags; options...)

A prediction for each bag: a class in the type of the training labels, a number, or a row of a matrix of outputs. With
`type = :prob` or `type = :score`, a matrix with a column for each of [`classes`](@ref). Named features are matched by
name.
"""
predict(model::Model, x::Bags; options...) = predictions(model, x, settings_of(options))

function predictions(model::Model, x::Bags, settings::Settings)
    options = native_options(filter(setting -> first(setting) == :type, settings))
    values = prediction_matrix(model, length(x), options)
    compute(:dk_predict, (model, x), settings, values)
    return present(model, values)
end

"""
    fitted(model; options...)

What [`predict`](@ref) gives for the training bags, without computing it again.
"""
function fitted(model::Model; options...)
    native = native_options(settings_of(options))
    values = prediction_matrix(model, entry(describe(model.handle), :bags)::Int, native)
    call(:dk_model_fitted, model, native, values)
    return present(model, values)
end

"The training labels, shaped like predictions."
function observed(model::Model)
    report = describe(model.handle)
    by_row = entry(report, :observed)::Vector{Float64}
    return present(model, permutedims(reshape(by_row, :, entry(report, :bags)::Int)))
end

"""
    residuals(model)

The training labels of a regression, minus [`fitted`](@ref).
"""
function residuals(model::Model)
    model.classes === nothing || throw(ArgumentError("residuals need a regression, but this model is a classifier"))
    return observed(model) - fitted(model)
end

function details(model::Model)
    own = Dict{Symbol,Any}(:observed => observed(model), :classes => classes(model))
    return (; Pair{Symbol,Any}[name => get(own, name, value) for (name, value) in entries(describe(model.handle))]...)
end
