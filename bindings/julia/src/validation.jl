"An estimate with the ends of its interval."
const Measure = @NamedTuple{estimate::Float64, lower::Float64, upper::Float64}
const MEASURES = (:accuracy, :balanced_accuracy, :auc, :rmse)

"""
    CrossValidation

The result of [`cross_validate`](@ref). [`details`](@ref) gives all its properties as a named tuple.

| property | value |
| :-- | :-- |
| `accuracy`, `balanced_accuracy`, `auc` | for classes, `(; estimate, lower, upper)` at `level` |
| `rmse` | the same for a regression; a vector of them for several outputs |
| `baseline_accuracy` and so on | the same for a model of the bags' means |
| `p_value` | if `permutations` were asked for |
| `predictions` | bags × columns × rounds: each of the `classes`' probability, or each output; `NaN` if untested |
| `observed` | the labels, in the order of the bags |
| `fold` | bags × rounds: the fold that tests the bag, or `missing` |
"""
struct CrossValidation
    facts::NamedTuple
end

details(validation::CrossValidation) = getfield(validation, :facts)
Base.propertynames(validation::CrossValidation) = keys(details(validation))
Base.getproperty(validation::CrossValidation, name::Symbol) = details(validation)[name]

"""
    cross_validate(x::Bags, labels; folds, repeats, permutations, options...) -> CrossValidation

Estimates how well [`fit_model`](@ref) with the same arguments would predict new bags. Everything is fitted afresh in
each fold, an `encoder` too, and `groups` stay whole.

`folds` is their number, or gives the fold that tests each bag, matched to the bags as labels are: a vector, a matrix
with a column for each round, or flags for one split that tests the bags that are `true`.

```julia
validation = cross_validate(x, y; groups = patients, repeats = 5)
validation.auc.estimate, validation.baseline_auc.estimate
```
"""
function cross_validate(x::Compared, labels; encoder::Union{Nothing,Encoder} = nothing, options...)
    bags, settings = compared(x, options)
    report, own = with_labels(bags, labels, settings) do native
        compute_new(:report, :dk_cross_validate, (bags, native, encoder), settings)
    end
    facts = entries(report)
    known = Dict(facts)
    count, rounds = length(bags), known[:rounds]
    shaped = Dict{Symbol,Any}(
        :classes => own,
        :observed => observed(own, known),
        :names => bag_names(bags),
        :predictions => permutedims(reshape(known[:predictions], :, count, rounds), (2, 1, 3)),
        :fold => map(fold -> isnan(fold) ? missing : Int(fold), reshape(known[:fold], count, rounds)),
    )
    for measure in MEASURES, name in (measure, Symbol(:baseline_, measure))
        haskey(known, name) || continue
        measures = Measure[Measure(three) for three in Iterators.partition(known[name], 3)]
        shaped[name] = length(measures) == 1 ? only(measures) : measures
    end
    return CrossValidation(named(facts, shaped))
end

"""
    roc_curve(validation; class = last(validation.classes), round = 1)

The held-out ROC curve of `class` against the rest, as `(; threshold, false_positive_rate, true_positive_rate)`. The
rates are those of calling a bag positive when its probability reaches the threshold.
"""
function roc_curve(validation::CrossValidation; class = nothing, round::Integer = 1)
    hasproperty(validation, :classes) || throw(ArgumentError("a ROC curve needs classes, but this is a regression"))
    class = something(class, last(validation.classes))
    column = findfirst(isequal(class), validation.classes)
    column === nothing && throw(ArgumentError("$(repr(class)) is not among the classes $(validation.classes)"))
    probabilities = validation.predictions[:, column, round]
    threshold = [Inf; sort!(unique(filter(!isnan, probabilities)); rev = true)]
    function rates(among::AbstractVector{Bool})
        falling = sort!(filter(!isnan, probabilities[among]); rev = true)
        return [searchsortedlast(falling, least; rev = true) / length(falling) for least in threshold]
    end
    positive = isequal(class).(validation.observed)
    return (; threshold, false_positive_rate = rates(.!positive), true_positive_rate = rates(positive))
end
