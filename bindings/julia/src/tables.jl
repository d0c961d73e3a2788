# Tables, as named columns.

const Columns = Vector{Pair{String,Any}}

named_values(table::AbstractDict) = sort!(Columns([text(name) => column for (name, column) in table]); by = first)
named_values(@nospecialize(table)) =
    Pair{String,Any}[text(name) => getproperty(table, name) for name in propertynames(table)]

columns_of(@nospecialize(table)) = checked(named_values(table))
function columns_of(rows::AbstractArray)
    rows isa AbstractVector && !isempty(rows) && is_record(first(rows)) ||
        throw(ArgumentError("expected a matrix, a vector of matrices or a table, not a $(typeof(rows))"))
    return Columns([text(name) => [getproperty(row, name) for row in rows] for name in propertynames(first(rows))])
end

"Whether a value can be a table, or a row of one."
is_record(value) = !(value isa Union{AbstractArray,AbstractString,Tuple}) && !isempty(propertynames(value))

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

"The columns of several tables end to end, matched by name, and the number of rows in each table."
function stacked_columns(tables)
    parts = Columns[columns_of(table) for table in tables]
    names = unique(first(column) for part in parts for column in part)
    for (bag, part) in enumerate(parts)
        absent = setdiff(names, first.(part))
        isempty(absent) || throw(ArgumentError("bag $bag lacks the columns $(join(repr.(absent), ", "))"))
        allequal(length.(last.(part))) || throw(DimensionMismatch("the columns of bag $bag differ in length"))
    end
    stacked(name) = reduce(vcat, [last(part[find_column(part, name)]) for part in parts])
    return Columns([name => stacked(name) for name in names]), Int[length(last(first(part))) for part in parts]
end
