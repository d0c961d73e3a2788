# Labels, with their groups, weights and folds, for the library, and its classes back in the caller's own values.

"Labels as the caller holds them. `ids` is `nothing` where they go by position."
struct Labels
    values::AbstractVecOrMat
    ids::Union{Nothing,Vector{String}}
end

const Keyed = Union{AbstractDict,AbstractVector{<:Pair}}

function labels_of(given, ids, what)
    if given isa Keyed
        ids === nothing || throw(ArgumentError("the $what carry their own ids; leave out `ids`"))
        return Labels([last(pair) for pair in given], String[text(first(pair)) for pair in given])
    end
    given isa AbstractVecOrMat || throw(ArgumentError(
        "the $what must be a vector, a matrix, or pairs of id and value, not a $(nameof(typeof(given))); " *
        "of a table, give the columns, as in `fit_model(x, table.status; ids = table.id)`",
    ))
    return Labels(given, ids === nothing ? nothing : texts(ids))
end

"Values that go with the labels, and share their `ids` unless they carry their own."
companion_of(given, ids, what) = labels_of(given, given isa Keyed ? nothing : ids, what)

# Groups only need to be told apart, which text does for every type.
function groups_of(given, ids)
    groups = companion_of(given, ids, "groups")
    return Labels(texts(groups.values), groups.ids)
end

is_unknown(value) = is_absent(value) || value != value
holds_only(::Type{T}, values) where {T} = all(value -> value isa T || is_absent(value), values)

function native_labels(labels::Labels)
    values = labels.values
    handle = if size(values, 2) == 1 && holds_only(Bool, values)
        create(:labels, :dk_labels_flags, vec(Int32[is_absent(flag) ? -1 : flag for flag in values]), length(values))
    elseif size(values, 2) != 1 || holds_only(Real, values)
        flat = numbers(vec(values), "a matrix of labels")
        create(:labels, :dk_labels_numbers, reshape(flat, size(values, 1), size(values, 2)))
    elseif holds_only(Surv, values)
        survival_labels(vec(values))
    else
        stray = findfirst(value -> value isa Union{AbstractArray,Tuple,NamedTuple}, values)
        stray === nothing || throw(ArgumentError(
            "label $stray is a collection; give several outputs as a matrix, or survival as `Surv(time, event)`",
        ))
        any(value -> value isa Surv, values) && throw(ArgumentError("only some of the labels are a `Surv`"))
        create(:labels, :dk_labels_texts, texts(values), length(values))
    end
    labels.ids === nothing || call(:dk_labels_set_ids, handle, labels.ids, length(labels.ids))
    return handle
end

"Refuses, by their Julia names, the keywords that a call does not use."
function refuse(settings::Settings, unused::Symbol...)
    for keyword in unused
        pop!(settings, keyword, nothing) === nothing || throw(ArgumentError("this call does not use `$keyword`"))
    end
end

"""
Takes the keywords that belong to the labels out of `settings`. Returns the bags with their covariates and confounders,
the native labels, and the caller's values.
"""
function labelled!(settings::Settings, x::Bags, @nospecialize(labels))
    haskey(settings, :weights) &&
        throw(ArgumentError("the weights of bags are `bag_weights`; those of points go to `Bags`"))
    keywords = (:ids, :groups, :bag_weights, :output_names, :order, :covariates, :adjust)
    ids, groups, weights, names, order, covariates, adjust = (pop!(settings, key, nothing) for key in keywords)
    given = labels_of(labels, ids, "labels")
    given.ids === nothing && entry(describe(x.handle), :grouped_by_id) && throw(DistKernError(
        :data,
        "the bags were grouped by id, so each label needs its bag's id: give `ids = `, or a `Dict` of id and label",
    ))
    native = native_labels(given)
    order === nothing && (order = order_among(given.values))
    order === nothing || call(:dk_labels_set_order, native, texts(order), length(order))
    names === nothing || call(:dk_labels_set_output_names, native, texts(names), length(names))
    groups === nothing || call(:dk_labels_set_groups, native, native_labels(groups_of(groups, ids)))
    weights === nothing || call(:dk_labels_set_weights, native, native_labels(companion_of(weights, ids, "weights")))
    if get(settings, :folds, nothing) isa Union{AbstractDict,AbstractVecOrMat}
        call(:dk_labels_set_folds, native, native_labels(companion_of(pop!(settings, :folds), ids, "folds")))
    end
    covariates === nothing || (x = with_covariates(x, beside_labels(covariates, "covariate", x, labels, ids); ids))
    adjust === nothing || (x = with_confounders(x, beside_labels(adjust, "confounder", x, labels, ids); ids))
    return x, native, given.values
end

"""
Calls the C function `name` on `x`, its labels and any encoder. Returns the new model or report, its classes in the
caller's own values, and the type of the bags' names.
"""
function study(kind::Symbol, name::Symbol, given_bags::Compared, labels, @nospecialize(keywords), unused::Symbol...)
    x, settings = compared(given_bags, keywords)
    refuse(settings, unused...)
    encoder = pop!(settings, :encoder, nothing)::Union{Nothing,Encoder}
    bags, native, values = labelled!(settings, x, labels)
    check_operator(get(settings, :operator_matrix, nothing), size(values, 2))
    name_class_weights!(settings)
    handle = compute_new(kind, name, (bags, native, encoder), settings)
    return handle, own_classes(facts_of(handle), values), x.name_type
end

# The library gets the rows one after another, and could not tell that they are of the wrong length.
check_operator(rows, outputs::Int) = !(rows isa AbstractMatrix) || size(rows, 2) == outputs ||
    throw(DimensionMismatch("`operator_matrix` has $(size(rows, 2)) columns for $outputs outputs"))

function name_class_weights!(settings::Settings)
    given = get(settings, :class_weights, nothing)
    given isa Union{Keyed,NamedTuple} || return
    by_class = collect(Pair, given isa NamedTuple ? pairs(given) : given)
    settings[:weighted_classes], settings[:class_weights] = texts(first.(by_class)), last.(by_class)
end

"The classes of a model as its file records them: `Bool`, `Int`, `Float64` or `String`. `nothing` if it has none."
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
        is_unknown(value) && continue
        known = get!(value_of, by_number ? Float64(value) + 0.0 : text(value), value)
        known == value || throw(ArgumentError(
            "the labels $(repr(known)) and $(repr(value)) would be one class; give the classes distinct names",
        ))
    end
    return [value_of[by_number ? parse(Float64, name) : name] for name in facts[:classes]::Vector{String}]
end
