"""
    stream_bags(read, files; dims = 1, features, bag_names, feature_names)

Bags that need not fit in memory, since each is read when it is needed. Results are the same as with [`Bags`](@ref).

`read` takes one of `files`, which may be any values, and gives a matrix or a table of numbers: the same each time, and
with no missing values. If it throws, so does the call that is reading, with an error that names the bag. Paths name
their bags, unless there are `bag_names`.

`features` names the columns of tables to use. Without it, columns that never vary within a bag, row numbers and a clock
named time are left out, with a warning.

Each file is read once here, twice by a fit, three times by a validation and once by a prediction;
`docs/large-data.md` has the details.

```julia
x = stream_bags(seed -> randn(Xoshiro(seed), 1000, 3), 1:20)
```
"""
function stream_bags(read, files; dims::Integer = 1, features = nothing, options...)
    files isa AbstractString && throw(ArgumentError("give a vector of files, with one for each bag"))
    items, settings = collect(files), settings_of(options)
    all(item -> item isa AbstractString, items) && get!(settings, :bag_names, items)
    get!(settings, :bag_level_features, features === nothing ? "drop_named" : "keep")
    reader = Loan(bag -> named_rows(read(items[bag]), dims, features))
    callback = @cfunction(on_read, Cvoid, (Ptr{Cvoid}, Csize_t, Ptr{Cvoid}))
    return new_bags(:dk_bags_from_reader, (length(items), callback, nothing, reader), settings, dims)
end

function named_rows(matrix::AbstractMatrix, dims::Integer, features)
    features === nothing || throw(ArgumentError("`features` names columns of tables, but this bag is a matrix"))
    return point_rows(float_type(eltype(matrix)), matrix, dims, "the points"), nothing
end

function named_rows(table, ::Integer, features)
    columns = chosen_columns(columns_of(table), features)
    allequal(length.(last.(columns))) || throw(DimensionMismatch("the columns differ in length"))
    count = isempty(columns) ? 0 : length(last(first(columns)))
    rows = Matrix{common_float_type(last.(columns))}(undef, count, length(columns))
    for (index, (name, column)) in enumerate(columns)
        copy_numbers!(view(rows, :, index), column, "the feature \"$name\"")
    end
    return rows, String[first(column) for column in columns]
end
