module DistKernTablesExt

using DistKern: DistKern, Columns, Outliers, Populations, findings, text
using Tables: Tables

function DistKern.source_columns(@nospecialize(table))
    Tables.istable(table) || return nothing
    columns = Tables.columns(table)
    return Columns([text(name) => as_vector(Tables.getcolumn(columns, name)) for name in Tables.columnnames(columns)])
end

# The interface promises only that a column can be indexed.
as_vector(column::AbstractVector) = column
as_vector(column) = [column[row] for row in 1:length(column)]

Tables.istable(::Type{<:Union{Populations,Outliers}}) = true
Tables.columnaccess(::Type{<:Union{Populations,Outliers}}) = true
Tables.columns(result::Union{Populations,Outliers}) = findings(result)

end
