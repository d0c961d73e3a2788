# The forms in which users hold their points.

function Bags(matrices::List; dims::Integer = 1, weights = nothing, options...)
    for (bag, matrix) in enumerate(matrices)
        matrix isa AbstractMatrix || throw(ArgumentError("bag $bag must be a matrix, not a $(typeof(matrix))"))
    end
    T = common_float_type(matrices)
    blocks = AbstractMatrix[point_rows(T, matrix, dims, "bag $bag") for (bag, matrix) in enumerate(matrices)]
    sizes = Int[size(block, 1) for block in blocks]
    inputs = (blocks, length(blocks), point_weights(weights, sizes))
    return new_bags(:dk_bags_from_matrices, inputs, settings_of(options), dims)
end

function Bags(matrix::AbstractMatrix; sizes = nothing, dims::Integer = 1, weights = nothing, options...)
    sizes === nothing &&
        throw(ArgumentError("a matrix needs `Bags(matrix, ids)` or `Bags(matrix; sizes)`, or is `Bags([matrix])`"))
    any(<(0), sizes) && throw(ArgumentError("the size of bag $(findfirst(<(0), sizes)) is negative"))
    rows = point_rows(float_type(eltype(matrix)), matrix, dims, "the points")
    sum(sizes) == size(rows, 1) ||
        throw(DimensionMismatch("the sizes add up to $(sum(sizes)), but there are $(size(rows, 1)) points"))
    offsets = cumsum(UInt64[0; collect(UInt64, sizes)])
    inputs = (rows, offsets, length(sizes), point_weights(weights, collect(Int, sizes)))
    return new_bags(:dk_bags_new, inputs, settings_of(options), dims)
end

function Bags(matrix::AbstractMatrix, ids::AbstractVector; dims::Integer = 1, weights = nothing, options...)
    rows = point_rows(float_type(eltype(matrix)), matrix, dims, "the points")
    return grouped_bags(rows, ids, weights, settings_of(options), dims)
end

Bags(table, ids::AbstractVector; features = nothing, weights = nothing, options...) =
    table_bags(columns_of(table), ids, features, weights, settings_of(options))

function Bags(table; bag::Union{Nothing,Textual} = nothing, features = nothing, weights = nothing, options...)
    columns = columns_of(table)
    bag === nothing && throw(ArgumentError("name the table's column of ids, as in `Bags(table; bag = :id)`"))
    ids = take_column!(columns, bag)
    return table_bags(columns, ids, features, weights, settings_of(options))
end

function new_bags(name::Symbol, @nospecialize(inputs::Tuple), settings::Settings, dims::Integer, ids = nothing)
    named_by = something(ids, get(settings, :bag_names, nothing), String[])
    # Names that are numbers would otherwise travel as a numeric option.
    for option in (:bag_names, :feature_names, :item_names)
        get(settings, option, nothing) isa List && (settings[option] = texts(settings[option]))
    end
    return Bags(compute_new(:bags, name, inputs, settings), dims, nonmissingtype(eltype(named_by)))
end

function point_rows(::Type{T}, matrix::AbstractMatrix, dims::Integer, what) where {T}
    dims in (1, 2) || throw(ArgumentError("`dims` must be 1 for points in rows or 2 for points in columns, not $dims"))
    return by_rows(readable(T, matrix, what), Int(dims))
end

point_weights(::Nothing, sizes) = nothing
function point_weights(weights, sizes)
    if !isempty(weights) && all(part -> part isa AbstractVector, weights)
        length(weights) == length(sizes) ||
            throw(DimensionMismatch("there are $(length(weights)) vectors of weights for $(length(sizes)) matrices"))
        for (bag, (part, size)) in enumerate(zip(weights, sizes))
            length(part) == size || throw(DimensionMismatch("bag $bag has $(length(part)) weights for $size points"))
        end
        return reduce(vcat, [numbers(part, "the weights") for part in weights])
    end
    length(weights) == sum(sizes) ||
        throw(DimensionMismatch("there are $(length(weights)) weights for $(sum(sizes)) points"))
    return numbers(weights, "the weights")
end

"Whether a double holds the id exactly. Other ids travel as text, so that no two merge."
is_number_id(id) = id isa Union{Base.BitInteger,NativeFloat} && -2^53 < id < 2^53

function grouped_bags(rows::AbstractMatrix, ids::AbstractVector, weights, settings::Settings, dims::Integer)
    count = size(rows, 1)
    length(ids) == count || throw(DimensionMismatch("there are $(length(ids)) bag ids for $count points"))
    name, native_ids =
        all(is_number_id, ids) ? (:dk_bags_from_number_ids, numbers(ids, "ids")) : (:dk_bags_from_text_ids, texts(ids))
    return new_bags(name, (rows, native_ids, point_weights(weights, [count])), settings, dims, ids)
end

const Columns = Vector{Pair{String,Any}}

named_values(table::AbstractDict) = sort!(Columns([text(name) => column for (name, column) in table]); by = first)
named_values(@nospecialize(table)) =
    Pair{String,Any}[text(name) => getproperty(table, name) for name in propertynames(table)]

columns_of(@nospecialize(table)) = checked(named_values(table))
columns_of(table::AbstractArray) =
    throw(ArgumentError("with ids, the points must be a matrix or a table of named columns, not a $(typeof(table))"))

function checked(columns::Columns)
    for (name, column) in columns
        column isa AbstractVector || throw(ArgumentError(
            "the column \"$name\" must be a vector, not a $(typeof(column)); " *
            "for named matrices, use `Bags(matrices; bag_names)`",
        ))
    end
    return columns
end

function find_column(columns::Columns, name)
    index = findfirst(column -> first(column) == text(name), columns)
    index === nothing &&
        throw(ArgumentError("there is no column \"$name\" among $(join(repr.(first.(columns)), ", "))"))
    return index
end

take_column!(columns::Columns, name) = last(popat!(columns, find_column(columns, name)))

function table_bags(columns::Columns, ids::AbstractVector, features, weights, settings::Settings)
    weights isa Textual && (weights = take_column!(columns, weights))
    if features === nothing
        # `Bags(table, table.id)` is the same request as `Bags(table; bag = :id)`.
        filter!(column -> last(column) !== ids && last(column) !== weights, columns)
        get!(settings, :bag_level_features, "drop")
    else
        columns = columns[Int[find_column(columns, name) for name in (features isa Textual ? [features] : features)]]
    end
    isempty(columns) || get!(settings, :feature_names, first.(columns))
    return with_scratch_matrix(common_float_type(last.(columns)), length(ids), length(columns)) do rows
        for (index, (name, column)) in enumerate(columns)
            length(column) == length(ids) ||
                throw(DimensionMismatch("the column \"$name\" has $(length(column)) values for $(length(ids)) ids"))
            copy_numbers!(view(rows, :, index), column, "the feature \"$name\"")
        end
        grouped_bags(rows, ids, weights, settings, 1)
    end
end

"Lends `work` a matrix, which it must not keep. Left to the collector, the copy would cost more than the conversion."
function with_scratch_matrix(work, ::Type{T}, rows::Int, columns::Int) where {T}
    memory = Ptr{T}(Libc.malloc(max(1, Base.checked_mul(sizeof(T), rows, columns))))
    memory == C_NULL && throw(OutOfMemoryError())
    try
        return work(unsafe_wrap(Array, memory, (rows, columns)))
    finally
        Libc.free(memory)
    end
end
