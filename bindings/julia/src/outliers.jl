"""
    Outliers

The result of [`outliers`](@ref). [`findings`](@ref) is its table, and [`details`](@ref) gives all its properties.

| property | value |
| :-- | :-- |
| `score`, `p_adjusted`, `flagged` | each bag's greatest deviation, its p-value, and whether that is at most `alpha` |
| `reason` | for each flagged bag, the features that are off; empty for the others |
| `shifts`, `spreads` | bags × features: the signed deviation of each feature's level and spread. `dimnames` names them |
"""
struct Outliers <: Result
    facts::NamedTuple
end

"""
    outliers(x::Bags; alpha, options...) -> Outliers

Finds the bags that are unlike the others, without labels. `alpha` is the chance of any flag when no bag is bad.

```julia
x[.!outliers(x).flagged]
```
"""
function outliers(x::Bags; options...)
    facts = compute_entries(:dk_outliers, (x,), options)
    return Outliers(named(facts, own_names(x.name_type, Dict(facts))))
end

function findings(checked::Outliers)
    facts = details(checked)
    return (; bag = get(facts, :names, 1:facts.bags), facts[(:score, :p_adjusted, :flagged, :reason)]...)
end
