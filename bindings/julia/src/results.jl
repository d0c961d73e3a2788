# Reports whose entries are the properties of a Julia value.

"A value whose one field, `facts`, is a named tuple."
abstract type Result end

details(result::Result) = getfield(result, :facts)
Base.propertynames(result::Result) = keys(details(result))
Base.getproperty(result::Result, name::Symbol) = details(result)[name]

"A report's names of bags, in the type in which the caller gave them."
own_names(name_type::Type, facts::Dict{Symbol,Any}) =
    Dict{Symbol,Any}(key => restore(name_type, facts[key]) for key in (:names, :left_out_names) if haskey(facts, key))

"A matrix whose rows and columns have labels, as the columns of a table. The first holds the rows' labels."
function as_table(matrix::Matrix, axes::NamedTuple)
    rows, columns = axes
    return (; first(keys(axes)) => rows, (Symbol.(columns) .=> collect.(eachcol(matrix)))...)
end
