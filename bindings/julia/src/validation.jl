"""
    CrossValidation

The result of [`cross_validate`](@ref). [`details`](@ref) gives all its properties as a named tuple.

| property | value |
| :-- | :-- |
| `accuracy`, `balanced_accuracy`, `auc` | for classes, `(; estimate, lower, upper)` at `level` |
| `rmse` | the same for a regression; a vector of them for several outputs |
| `baseline_accuracy` and so on | the same for a model of the bags' means |
| `baselines`, `differences` | baselines × measures: each simpler model's measure; the model's minus that, paired |
| `p_value`, `distinct_shuffles` | if `permutations` were asked for |
| `predictions` | bags × columns × rounds: each of the `classes`' probability, or each output; `NaN` if untested |
| `ranks` | for classes, in that shape: each bag's place among its training bags, comparable between folds |
| `observed` | the labels, in the order of the bags |
| `fold` | bags × rounds: the fold that tests the bag, or `missing` |
| `confusion` | for classes: how often each was predicted (columns) for the bags of each (rows), over all rounds |
| `dimnames` | the name and the labels of each axis of the arrays |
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
each fold, an `encoder` too, and `groups` stay whole. `baselines = false` skips the simpler models.

`folds` is their number, or gives the fold that tests each bag, matched to the bags as labels are: a vector, a matrix
with a column for each round, or flags for one split that tests the bags that are `true`.

```julia
validation = cross_validate(x, y; groups = patients, repeats = 5)
validation.auc.estimate, validation.baseline_auc.estimate
```
"""
function cross_validate(x::Compared, labels; options...)
    report, own = study(:report, :dk_cross_validate, x, labels, options)
    facts = entries(report)
    known = Dict(facts)
    shaped = merge(known, own_labels(own, known), Dict(:names => bag_names(x)))
    # Rounds go last, as a stack of matrices does in Julia.
    for (name, axes) in pairs(known[:dimnames])
        first(keys(axes)) == :round || continue
        shaped[name] = permutedims(known[name], [2:length(axes); 1])
        shaped[:dimnames] = merge(shaped[:dimnames], [name => merge(Base.tail(axes), axes[(:round,)])])
    end
    shaped[:fold] = map(fold -> isnan(fold) ? missing : Int(fold), shaped[:fold])
    return CrossValidation(named(facts, shaped))
end

"""
    roc_curve(validation; class = last(validation.classes), round = 1)

The held-out ROC curve of `class` against the rest, as `(; threshold, false_positive_rate, true_positive_rate)`. The
rates are those of calling a bag positive when its entry in `ranks` reaches the threshold.
"""
function roc_curve(validation::CrossValidation; class = nothing, round::Integer = 1)
    hasproperty(validation, :classes) || throw(ArgumentError("a ROC curve needs classes, but this is a regression"))
    class = something(class, last(validation.classes))
    column = findfirst(isequal(class), validation.classes)
    column === nothing && throw(ArgumentError("$(repr(class)) is not among the classes $(validation.classes)"))
    scores, positive = validation.ranks[:, column, round], Vector{Int32}(isequal(class).(validation.observed))
    curve = named(entries(create(:report, :dk_roc_curve, scores, positive, length(scores))))
    return curve[(:threshold, :false_positive_rate, :true_positive_rate)]
end
