# Labels and groups for the library, and its classes back in the caller's own values.

"Labels as the caller holds them. `ids` is `nothing` where they go by position."
struct Labels
    values::AbstractVecOrMat
    ids::Union{Nothing,Vector{String}}
end

function labels_of(given, ids, what)
    if given isa Union{AbstractDict,AbstractVector{<:Pair}}
        ids === nothing || throw(ArgumentError("the $what carry their own ids; leave out `ids`"))
        return Labels([last(pair) for pair in given], String[text(first(pair)) for pair in given])
    end
    given isa AbstractVecOrMat ||
        throw(ArgumentError("the $what must be a vector, a matrix, or pairs of id and value, not a $(typeof(given))"))
    return Labels(given, ids === nothing ? nothing : texts(ids))
end

# Groups only need to be told apart, which text does for every type.
function groups_of(given, ids)
    groups = labels_of(given, given isa Union{AbstractDict,AbstractVector{<:Pair}} ? nothing : ids, "groups")
    return Labels(texts(groups.values), groups.ids)
end

is_absent(value) = value === missing || value === nothing
holds_only(::Type{T}, values) where {T} = all(value -> value isa T || is_absent(value), values)

function native_labels(labels::Labels, x::Bags)
    # The library would fall back on positions, and a dictionary's order means nothing.
    labels.ids === nothing || bag_names(x) !== nothing ||
        throw(ArgumentError("labels and groups with ids need bags with names: see `Bags(matrices; bag_names)`"))
    values = labels.values
    handle = if size(values, 2) == 1 && holds_only(Bool, values)
        create(:labels, :dk_labels_flags, vec(Int32[is_absent(flag) ? -1 : flag for flag in values]), length(values))
    elseif size(values, 2) != 1 || holds_only(Real, values)
        flat = numbers(vec(Any[is_absent(value) ? missing : value for value in values]), "a matrix of labels")
        create(:labels, :dk_labels_numbers, reshape(flat, size(values, 1), size(values, 2)))
    else
        stray = findfirst(value -> value isa Union{AbstractArray,Tuple}, values)
        stray === nothing || throw(ArgumentError("label $stray is a collection; give several outputs as a matrix"))
        create(:labels, :dk_labels_texts, texts(values), length(values))
    end
    labels.ids === nothing || call(:dk_labels_set_ids, handle, labels.ids, length(labels.ids))
    return handle
end

"The classes of a model as its file records them: `Bool`, `Int`, `Float64` or `String`. `nothing` for a regression."
function stored_classes(facts::Dict{Symbol,Any})
    haskey(facts, :classes) || return nothing
    names = facts[:classes]::Vector{String}
    facts[:label_type] == "logical" && return parse.(Bool, names)
    facts[:label_type] == "number" || return names
    whole = tryparse.(Int, names)
    return nothing in whole ? parse.(Float64, names) : Vector{Int}(whole)
end

"The caller's own value for each class of a model that was fitted to `values`."
function own_classes(facts::Dict{Symbol,Any}, values::AbstractVecOrMat)
    haskey(facts, :classes) || return nothing
    by_number = facts[:label_type] == "number"
    value_of = Dict{Any,Any}()
    for value in values
        (is_absent(value) || value != value) && continue
        known = get!(value_of, by_number ? Float64(value) + 0.0 : text(value), value)
        known == value || throw(ArgumentError(
            "the labels $(repr(known)) and $(repr(value)) would be one class; give the classes distinct names",
        ))
    end
    return [value_of[by_number ? parse(Float64, name) : name] for name in facts[:classes]::Vector{String}]
end
