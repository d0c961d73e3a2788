"""
    Populations

The result of [`find_populations`](@ref). [`findings`](@ref) is its table, and [`predict`](@ref) applies its rules.
[`details`](@ref) has the rest, such as each population's `medians` and its `shares` of the bags.
"""
struct Populations <: Native
    handle::Handle
    "The type in which the caller gave the bags' names."
    name_type::Type
end

"""
    find_populations(x::Bags, labels; ids, groups, adjust, covariates, types, options...) -> Populations

Finds the populations of points, or the items of count bags, whose shares differ with the labels. Each population is a
rule on a few features, in the data's own units. There may be none. Labels, `groups`, `adjust` and `covariates` are
given as to [`test_groups`](@ref).

`types` has a cell type, or `missing`, for each row that the bags were made from. The types' shares are then tested
too. For a subset, give a vector for each bag, or a `Dict` of those by the bags' names.

```julia
found = find_populations(x, y; adjust = (batch = batches,))
findings(found).population, predict(found, x)
```
"""
function find_populations(x::Bags, labels; types::Union{Nothing,AbstractVector,AbstractDict} = nothing, options...)
    settings = settings_of(options)
    refuse(settings, :folds, :bag_weights, :class_weights, :encoder)
    bags, native, _ = labelled!(settings, x, labels)
    names = types === nothing ? nothing : type_names!(settings, types, x)
    inputs = (bags, native, names, length(something(names, ())))
    return Populations(compute_new(:populations, :dk_find_populations, inputs, settings), x.name_type)
end

function type_names!(settings, types, x::Bags)
    if types isa AbstractDict
        types = [get(types, name, ()) for name in something(bag_names(x), ())]
    elseif !all(part -> part isa AbstractVector, types)
        return texts(types)
    elseif entry(describe(x.handle), :grouped_by_id)
        throw(ArgumentError("the bags were grouped by id, so `types` for each bag come in a `Dict` by id"))
    end
    length.(types) == bag_sizes(x) || throw(DimensionMismatch("`types` needs a type for each point of each bag"))
    settings[:types_by_bag] = true
    return texts(Iterators.flatten(types))
end

const FINDING_COLUMNS = (:direction, :contrast, :share, :effect, :statistic, :p_adjusted)

function details(found::Populations)
    facts = entries(describe(found.handle))
    known = Dict(facts)
    own = own_names(found.name_type, known)
    for name in (:population, :type, :item, FINDING_COLUMNS..., Symbol.(:type_, FINDING_COLUMNS)...)
        haskey(known, name) && (own[name] = listed(known[name]))
    end
    haskey(own, :item) && (own[:item] = Int.(own[:item]) .+ 1)
    return named(facts, own)
end

"""
    findings(found::Populations; of = :populations) -> NamedTuple
    findings(checked::Outliers) -> NamedTuple

A table, as a named tuple of columns. With Tables.jl loaded, `DataFrame(found)` gives the same.

For populations it has a row for each, best first: its rule as `population`, the `direction` of its share in the
`contrast`, its mean `share`, the `effect` with its `lower` and `upper` ends, the `statistic` and `p_adjusted`.
`of = :types` gives those columns for each cell `type`. For [`outliers`](@ref) it has a row for each bag.
"""
function findings(found::Populations; of::Textual = :populations)
    facts, by_type = details(found), text(of) == "types"
    by_type || text(of) == "populations" || throw(ArgumentError("`of` is :populations or :types, not $(repr(of))"))
    by_type && !haskey(facts, :type) && throw(ArgumentError("these populations were found without `types`"))
    key, prefix = by_type ? (:type, "type_") : (:population, "")
    direction, contrast, share, effects, statistic, p_adjusted =
        (facts[Symbol(prefix, name)] for name in FINDING_COLUMNS)
    effect, lower, upper = (Float64[each[part] for each in effects] for part in 1:3)
    table = (; key => facts[key], direction, contrast, share, effect, lower, upper, statistic, p_adjusted)
    return by_type ? map(column -> column[sortperm(statistic; rev = true)], table) : table
end

"""
    predict(found::Populations, x::Bags; type = :population, options...)

Each point's population, as its row of [`findings`](@ref), or `missing`. A point is in the first population whose rule
it meets, and points come in the order of [`points`](@ref) or [`count_entries`](@ref). `type = :shares` gives the share
of each bag in each population, as bags × populations. Named features and items are matched by name.
"""
function predict(found::Populations, x::Bags; type::Textual = :population, options...)
    if text(type) == "shares"
        shares = output_matrix(Float64, length(x), entry(describe(found.handle), :populations)::Int)
        compute(:dk_population_shares, (found, x), options, shares)
        return shares
    end
    text(type) == "population" || throw(ArgumentError("`type` is :population or :shares, not $(repr(type))"))
    positions = output_matrix(Float64, point_count(x), 1)
    compute(:dk_assign_populations, (found, x), options, positions)
    return Union{Missing,Int}[isnan(position) ? missing : Int(position) + 1 for position in vec(positions)]
end
