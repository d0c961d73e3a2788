# Tables, as named columns.

const Columns = Vector{Pair{String,Any}}

"The columns of a Tables.jl source, or `nothing`. The extension adds the method for one argument."
source_columns(@nospecialize(table...)) = nothing

"The names and values of a table's columns, or of a row's cells."
fields_of(record::AbstractDict) = sort!(Columns([text(name) => value for (name, value) in record]); by = first)
fields_of(@nospecialize(record)) =
    Pair{String,Any}[text(name) => getproperty(record, name) for name in propertynames(record)]

"Whether a value can be a table of columns, or a row."
is_record(value) =
    !(value isa Union{AbstractArray,AbstractString,Number,Pair,Tuple}) && !isempty(propertynames(value))
is_rows(values) = values isa AbstractVector && !isempty(values) && is_record(first(values))

"The columns of a table, of whatever type they are. It is read once, since some sources cannot be read again."
named_values(table::Union{NamedTuple,AbstractDict}) = fields_of(table)
# Tables.jl would take only the first row's keys, in no set order.
named_values(rows::AbstractVector{<:AbstractDict}) = transposed(rows)
function named_values(@nospecialize(table))
    columns = source_columns(table)
    columns === nothing || return columns::Columns
    rows = table isa AbstractArray || !applicable(iterate, table) ? table : collect(table)
    is_rows(rows) && return transposed(identity.(rows))    # narrows a `Vector{Any}`
    is_record(table) && !(table isa Base.Generator) && return fields_of(table)
    throw(ArgumentError("expected a matrix, a vector of matrices or a table, not a $(typeof(table))"))
end

transposed(rows::AbstractVector) =
    Columns([text(name) => [getproperty(row, name) for row in rows] for name in propertynames(first(rows))])

function transposed(rows::AbstractVector{<:AbstractDict})
    names = sort!(unique(name for row in rows for name in keys(row)); by = text)
    return Columns([text(name) => [get(row, name, missing) for row in rows] for name in names])
end

columns_of(@nospecialize(table)) = checked(named_values(table))

function checked(columns::Columns)
    for (name, column) in columns
        column isa AbstractVector || throw(ArgumentError(
            "the column \"$name\" must be a vector, not a $(typeof(column)); " *
            "for named matrices, use `Bags(matrices; bag_names)`",
        ))
    end
    return columns
end

"Throws unless each table has the `wanted` columns, or else the same ones as the others."
function check_columns(tables::Vector{Columns}, owners::Vector{String}, wanted::Vector{String} = String[])
    names = String[first(column) for table in tables for column in table]
    offsets = cumsum(UInt64[0; length.(tables)])
    try
        call(:dk_check_columns, names, offsets, owners, length(tables), wanted, length(wanted))
    catch failure
        # The package's own checks of a table throw this type.
        failure isa DistKernError ? throw(ArgumentError(failure.msg)) : rethrow()
    end
end

function find_column(columns::Columns, name)
    index = findfirst(column -> first(column) == text(name), columns)
    index === nothing && check_columns([columns], ["the table"], [text(name)])
    return index
end

take_column!(columns::Columns, name) = last(popat!(columns, find_column(columns, name)))

"The columns of several tables end to end, matched by name, and the number of rows in each table."
function stacked_columns(parts::Vector{Columns}, bag_names)
    named = bag_names isa List && length(bag_names) == length(parts)
    check_columns(parts, String["bag $name" for name in (named ? repr.(texts(bag_names)) : eachindex(parts))])
    names = unique(first.(first(parts)))
    for (bag, part) in enumerate(parts)
        allequal(length.(last.(part))) || throw(DimensionMismatch("the columns of bag $bag differ in length"))
    end
    stacked(name) = reduce(vcat, [last(part[find_column(part, name)]) for part in parts])
    return Columns([name => stacked(name) for name in names]), Int[length(last(first(part))) for part in parts]
end
