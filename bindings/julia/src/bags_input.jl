# The forms in which users hold their points.

function Bags(matrices::List; bag = nothing, weights = nothing, options...)
    # A `CSV.File` is a vector of rows.
    bag === nothing || return Bags(matrices, bag; weights, options...)
    holds_tables(matrices) && return list_bags(matrices, weights, settings_of(options))
    return matrix_bags(matrices; weights, options...)
end

holds_tables(list::List) = !isempty(list) && all(item -> is_record(item) || is_rows(item), list)

function matrix_bags(matrices; dims::Integer = 1, weights = nothing, options...)
    for (bag, matrix) in enumerate(matrices)
        matrix isa AbstractMatrix || throw(ArgumentError(
            "bag $bag must be a matrix, not a $(typeof(matrix))" *
            (matrix isa AbstractVector ? "; for points of one feature, use `reshape(values, :, 1)`" : ""),
        ))
    end
    T = common_float_type(matrices)
    blocks = AbstractMatrix[point_rows(T, matrix, dims, lazy"bag $bag") for (bag, matrix) in enumerate(matrices)]
    sizes = Int[size(block, 1) for block in blocks]
    inputs = (blocks, length(blocks), point_weights(weights, sizes))
    return new_bags(:dk_bags_from_matrices, inputs, settings_of(options), dims)
end

function Bags(matrix::AbstractMatrix; bag = nothing, sizes = nothing, dims::Integer = 1, weights = nothing, options...)
    # Some matrices with named axes are Tables.jl sources too.
    bag === nothing || return Bags(matrix, bag::Textual; weights, options...)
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

function Bags(table, ids::Union{AbstractVector,Textual}; features = nothing, weights = nothing, options...)
    columns, settings = columns_of(table), settings_of(options)
    ids isa Textual && (ids = take_column!(columns, ids))
    weights isa Textual && (weights = take_column!(columns, weights))
    # `Bags(table, table.id)` is the same request as `Bags(table; bag = :id)`.
    features === nothing && filter!(column -> last(column) !== ids && last(column) !== weights, columns)
    build(rows) = grouped_bags(rows, ids, weights, settings, 1)
    return with_features(build, columns, features, length(ids), settings)
end

function Bags(table; bag::Union{Nothing,Textual} = nothing, options...)
    bag === nothing || return Bags(table, bag; options...)
    columns_of(table)    # refuses what is no table at all
    throw(ArgumentError("name the table's column of ids, as in `Bags(table; bag = :id)`"))
end

"A bag for each table."
function list_bags(tables, weights, settings::Settings)
    parts = Columns[named_values(table) for table in tables]
    any(last(column) isa AbstractVector for part in parts for column in part) ||
        throw(ArgumentError("these are the rows of a table; name its column of ids, as in `Bags(rows; bag = :id)`"))
    columns, sizes = stacked_columns(checked.(parts), get(settings, :bag_names, nothing))
    weights isa Textual && (weights = take_column!(columns, weights))
    return with_features(columns, pop!(settings, :features, nothing), sum(sizes), settings) do rows
        Bags(rows; sizes, weights, settings...)
    end
end

function new_bags(name::Symbol, @nospecialize(inputs::Tuple), settings::Settings, dims::Integer, ids = nothing)
    named_by = something(ids, get(settings, :bag_names, nothing), String[])
    startswith(String(name), "dk_count") || get!(settings, :bag_level_features, "drop_time")
    # Names that are numbers would otherwise travel as a numeric option.
    for option in (:bag_names, :feature_names, :item_names, :text_features, :text_levels)
        get(settings, option, nothing) isa List && (settings[option] = texts(settings[option]))
    end
    if haskey(BORROWING, name) && !pop!(settings, :copy, true)
        name, inputs = BORROWING[name], (inputs..., nothing, Loan(first(inputs)))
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

chosen_columns(columns::Columns, ::Nothing) = columns
chosen_columns(columns::Columns, features::Regex) = filter(column -> occursin(features, first(column)), columns)
chosen_columns(columns::Columns, features) =
    columns[Int[find_column(columns, name) for name in (features isa Textual ? [features] : features)]]

"Lends `work`, which makes bags, the matrix of a table's features, and names them in `settings`."
function with_features(work, columns::Columns, features, count::Int, settings::Settings)
    get!(settings, :bag_level_features, features === nothing ? "drop" : "keep")
    get(settings, :copy, true) || throw(ArgumentError("a table is always copied; `copy = false` is for matrices"))
    columns = chosen_columns(columns, features)
    isempty(columns) || get!(settings, :feature_names, first.(columns))
    numeric, coded = with_codes(columns, settings)
    T = common_float_type([column for (name, column) in columns if !(name in coded)])
    # A narrow type could not tell many codes apart.
    length(get(settings, :text_levels, ())) > maxintfloat(T) && (T = Float64)
    x = with_scratch_matrix(T, count, length(columns)) do rows
        for (index, (name, column)) in enumerate(numeric)
            length(column) == count ||
                throw(DimensionMismatch("the column \"$name\" has $(length(column)) values for $count ids"))
            copy_numbers!(view(rows, :, index), column, "the feature \"$name\"")
        end
        work(rows)
    end
    isempty(coded) || check_categories(x, columns)
    return x
end

"Adds to the error of a call that got raw data in place of bags."
function hint_at_bags(io::IO, failure::MethodError, types, keywords)
    takers = (fit_model, cross_validate, predict, explain, feature_importance, fit_encoder, encode, gram, distances,
        fit_kernel, fit_landmarks, embed, map_bags, test_groups, assess, find_populations, outliers)
    failure.f in takers && !any(T -> T <: Union{Bags,Precomputed}, types) &&
        print(io, "\nThis takes bags: make them first, with `Bags` or `count_bags`.")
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
