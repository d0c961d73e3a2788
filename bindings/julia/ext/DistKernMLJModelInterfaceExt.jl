module DistKernMLJModelInterfaceExt

using DistKern: DistKern, Bags, BagVector, bag_names, bag_vector, classes, columns_of, describe, details, embed, entry
using DistKern: feature_names, fit_landmarks, fit_model, holds_tables, order_among, predict, reading_keywords, texts
using MLJModelInterface: MLJModelInterface as MMI, Continuous, Finite, Table

# Values are checked by the library, at the fit.
for (name, Kind) in (:BagClassifier => MMI.Probabilistic, :BagRegressor => MMI.Deterministic)
    @eval Base.@kwdef mutable struct $name <: $Kind
        features = nothing
        views = nothing
        learner = nothing
        kernel = nothing
        bandwidth = nothing
        landmarks::Union{Nothing,Int} = nothing
        penalty = nothing
        seed::Union{Nothing,Int} = nothing
        options::NamedTuple = (;)
    end
end

Base.@kwdef mutable struct BagEmbedding <: MMI.Unsupervised
    features = nothing
    kernel = nothing
    landmarks::Union{Nothing,Int} = nothing
    seed::Union{Nothing,Int} = nothing
    options::NamedTuple = (;)
end

const Predictor = Union{BagClassifier,BagRegressor}
const BagModel = Union{Predictor,BagEmbedding}

for name in (:BagClassifier, :BagRegressor, :BagEmbedding)
    @eval begin
        DistKern.$name(; hyperparameters...) = $name(; hyperparameters...)
        MMI.constructor(::Type{$name}) = DistKern.$name
        MMI.load_path(::Type{$name}) = $("DistKern.$name")
    end
end

MMI.package_name(::Type{<:BagModel}) = "DistKern"
MMI.package_uuid(::Type{<:BagModel}) = string(Base.PkgId(DistKern).uuid)
MMI.is_pure_julia(::Type{<:BagModel}) = false
MMI.supports_weights(::Type{<:Predictor}) = true
# MLJ has no scientific type for a bag, so the input's is left unknown.
MMI.target_scitype(::Type{BagClassifier}) = AbstractVector{<:Finite}
MMI.target_scitype(::Type{BagRegressor}) = Union{AbstractVector{<:Continuous},Table(Continuous)}
MMI.output_scitype(::Type{BagEmbedding}) = Table(Continuous)

# MLJ cannot take rows of `Bags`, and would hand every fold all of them.
MMI.reformat(::BagModel, x::Bags, rest...) = (bag_vector(x), rest...)
MMI.selectrows(x::Bags, rows) = MMI.selectrows(bag_vector(x), rows)
MMI.nrows(x::Bags) = length(x)

function training_bags(model::BagModel, X)
    model.features === nothing || X isa AbstractVector && !(eltype(X) <: Bags) && holds_tables(X) ||
        throw(ArgumentError("`features` chooses among the columns of tables, but these bags are not tables"))
    return bags_of(names -> (; model.features), X)
end

# New tables give the columns that the fit used, whatever those look like in these few bags.
new_bags(fitted, X) = bags_of(X) do names
    features = feature_names(fitted)
    features === nothing ? (;) : reading_keywords(features, names)
end

"`reading` gives the keywords with which to read tables, from the names of their columns."
bags_of(reading, X::BagVector) = X.bags
bags_of(reading, X::AbstractVector) = holds_tables(X) ? Bags(X; reading(first.(columns_of(first(X))))...) : Bags(X)
bags_of(reading, X::AbstractVector{Bags}) =
    throw(ArgumentError(isempty(X) ? "there are no bags" : "give `Bags` to MLJ as `bag_vector(x, ids)`"))
bags_of(reading, X) = throw(ArgumentError(
    "`X` needs an item for each bag, unlike a $(nameof(typeof(X))): give a vector of matrices or of tables, " *
    "or `bag_vector(Bags(table; bag = :id), ids)`",
))

"The keywords of a fit."
function keywords(model::BagModel)
    names = filter(name -> !(name in (:features, :options)) && getfield(model, name) !== nothing, propertynames(model))
    twice = intersect(names, keys(model.options))
    isempty(twice) || throw(ArgumentError("`$(first(twice))` is set both as a hyperparameter and among the `options`"))
    return (; (name => getfield(model, name) for name in names)..., model.options...)
end

"The keywords that also apply to new bags."
shared_keywords(model::BagModel) =
    (; (name => value for (name, value) in pairs(model.options) if name in (:context, :progress, :precision))...)

function fit_predictor(model::Predictor, X, labels, bag_weights; options...)
    x = training_bags(model, X)
    size(labels, 1) == length(x) ||
        throw(DimensionMismatch("there are $(size(labels, 1)) labels for $(length(x)) bags"))
    # `bag_vector` has already put such bags in the order of the labels.
    ids = entry(describe(x.handle), :grouped_by_id) ? bag_names(x) : nothing
    return fit_model(x, labels; keywords(model)..., ids, bag_weights, options...)
end

function MMI.fit(model::BagClassifier, verbosity::Integer, X, y, weights = nothing)
    fitted = fit_predictor(model, X, y, weights; task = order_among(y) === nothing ? :classify : :ordinal)
    # MLJ's measures need every level of `y`, in its order, even one that these bags lack.
    levels = MMI.classes(MMI.categorical(y))
    support = levels[Int.(indexin(texts(classes(fitted)), texts(levels)))]
    return (; model = fitted, support), nothing, details(fitted)
end

function MMI.fit(model::BagRegressor, verbosity::Integer, X, y, weights = nothing)
    columns = y isa AbstractVector{<:Union{Real,Missing}} ? nothing : columns_of(y)
    labels, output_names = columns === nothing ? (y, nothing) : (stack(last.(columns)), Symbol.(first.(columns)))
    fitted = fit_predictor(model, X, labels, weights; task = :regress, output_names)
    return (; model = fitted, output_names), nothing, details(fitted)
end

function MMI.fit(model::BagEmbedding, verbosity::Integer, X)
    # Only `embed` has a precision.
    landmarks = fit_landmarks(training_bags(model, X); keywords(model)..., precision = nothing)
    return (; landmarks), nothing, details(landmarks)
end

MMI.fitted_params(::BagModel, fitresult) = fitresult

predictions(model::Predictor, fitted, X; options...) =
    predict(fitted, new_bags(fitted, X); shared_keywords(model)..., options...)

MMI.predict(model::BagClassifier, fitresult, X) =
    MMI.UnivariateFinite(fitresult.support, predictions(model, fitresult.model, X; type = :prob))

function MMI.predict(model::BagRegressor, fitresult, X)
    values, names = predictions(model, fitresult.model, X), fitresult.output_names
    return names === nothing ? values : MMI.table(reshape(values, :, length(names)); names)
end

MMI.transform(model::BagEmbedding, (; landmarks), X) =
    MMI.table(embed(landmarks, new_bags(landmarks, X); shared_keywords(model)...))

end
