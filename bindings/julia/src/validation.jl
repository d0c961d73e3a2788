"""
    CrossValidation

The result of [`cross_validate`](@ref). [`details`](@ref) gives all its properties as a named tuple.

| property | value |
| :-- | :-- |
| `accuracy`, `balanced_accuracy`, `auc` | for classes, `(; estimate, lower, upper)` at `level` |
| `rmse` | the same for a regression; a vector of them for several outputs |
| `concordance` | the same for survival |
| `baseline_accuracy` and so on | the same for a model of the bags' means |
| `baselines`, `differences` | baselines × measures: each simpler model's measure; the model's minus that, paired |
| `p_value`, `distinct_shuffles` | if `permutations` were asked for |
| `predictions` | bags × columns × rounds: each of the `classes`' probability, or each output; `NaN` if untested |
| `ranks` | for classes, in that shape: each bag's place among its training bags, comparable between folds |
| `observed` | the labels, in the order of the bags |
| `left_out`, `left_out_names` | if some labels were missing: the positions and names of those bags, which have no row here |
| `fold` | bags × rounds: the fold that tests the bag, or `missing` |
| `confusion` | for classes: how often each was predicted (columns) for the bags of each (rows), over all rounds |
| `dimnames` | the name and the labels of each axis of the arrays |
"""
struct CrossValidation <: Result
    facts::NamedTuple
end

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
    report, own, name_type = study(:report, :dk_cross_validate, x, labels, options)
    facts = entries(report)
    known = Dict(facts)
    shaped = merge(known, own_labels(own, known), own_names(name_type, known))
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
rates are those of calling a bag positive when its entry in `ranks` reaches the threshold. For yes/no labels,
`class` is the name or the position of one.
"""
function roc_curve(validation::CrossValidation; class = nothing, round::Integer = 1)
    column, is_positive = positive_bags(details(validation), class)
    scores, positive = validation.ranks[:, column, round], Vector{Int32}(is_positive)
    curve = named(entries(create(:report, :dk_roc_curve, scores, positive, length(scores))))
    return curve[(:threshold, :false_positive_rate, :true_positive_rate)]
end

"The column of a class or of a yes/no label, and whether each bag has it."
function positive_bags(facts::NamedTuple, class)
    if facts.task == "multilabel"
        class === nothing && throw(ArgumentError("say which of the yes/no labels to use, with `class`"))
        column = class isa Textual ? findfirst(==(text(class)), get(facts, :output_names, String[])) : class
        column in 1:facts.outputs || throw(ArgumentError("$(repr(class)) is not among the yes/no labels"))
        return column, facts.observed[:, column]
    end
    haskey(facts, :classes) || throw(ArgumentError("a ROC curve needs classes, but this is a $(job_of(facts))"))
    class = something(class, last(facts.classes))
    column = findfirst(isequal(class), facts.classes)
    column === nothing && throw(ArgumentError("$(repr(class)) is not among the classes $(facts.classes)"))
    return column, isequal(class).(facts.observed)
end
