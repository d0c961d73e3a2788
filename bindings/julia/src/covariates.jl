"""
    with_covariates(x::Bags, table; ids) -> Bags

The same bags with values that describe each as a whole, such as age or site. A model fitted to them uses these too, and
needs them again to predict. The points are shared, and subsets keep the covariates.

Each column of `table` is a covariate: numbers, flags, dates and periods as numbers of days, or values of any other
type as categories. They are matched to the bags as the labels of [`fit_model`](@ref) are. `ids` is a vector, or the
name of a column.

```julia
with_covariates(x, (age = ages, site = sites))
with_covariates(Bags(cells; bag = :patient), patients[:, [:patient, :age]]; ids = :patient)
```
"""
with_covariates(x::Compared, table; ids = nothing) = attached(:dk_bags_with_covariate, "covariate", x, table, ids)

"""
    with_confounders(x::Bags, table; ids) -> Bags

Like [`with_covariates`](@ref), for what a result must not rest on, such as the batch. Tests, the map and populations
remove its effect, and a model is kept from relying on it. New bags need not have it. The keyword `adjust` of those
calls does the same for one call.

```julia
test_groups(with_confounders(x, (batch = batches,)), y)
test_groups(x, y; adjust = (batch = batches,))
```
"""
with_confounders(x::Compared, table; ids = nothing) = attached(:dk_bags_with_confounder, "confounder", x, table, ids)

attached(attach::Symbol, role::String, x::Precomputed, table, ids) =
    Precomputed(attached(attach, role, x.rows, table, ids))

columns_for(columns::Columns, ::String) = copy(columns)
function columns_for(@nospecialize(table), role::String)
    # Values such as dates have properties too, and must not be taken for rows.
    table isa AbstractArray && !(eltype(table) <: Union{NamedTuple,AbstractDict}) && isnothing(source_columns(table)) &&
        throw(ArgumentError("$(role)s need names, as in `(age = ages,)`"))
    return named_values(table)
end

"The columns of a table that came with the labels, unless its rows could go to the wrong bags."
function beside_labels(@nospecialize(table), role::String, x::Bags, @nospecialize(labels), @nospecialize(ids))
    columns, names = columns_for(table, role), bag_names(x)
    names === nothing && return columns
    # A dictionary has no order for the rows to share.
    reordered = labels isa AbstractDict || labels isa Keyed && texts(first.(labels)) != texts(names)
    cure = "attach the table with `with_$(role)s(x, table; ids)`"
    for (name, column) in columns
        column isa AbstractVector && !(column isa Keyed) && column !== ids || continue
        length(columns) > 1 && allunique(column) && texts(names) ⊆ texts(column) &&
            throw(ArgumentError("the $role \"$name\" has the bags' ids; leave it out, or $cure"))
        reordered && throw(ArgumentError(
            "the labels are joined by id, but the $role \"$name\" has no ids; give it as a `Dict` too, or $cure",
        ))
    end
    return columns
end

function attached(attach::Symbol, role::String, x::Bags, @nospecialize(table), @nospecialize(ids))
    columns = columns_for(table, role)
    ids isa Textual && (ids = take_column!(columns, ids))
    for (name, column) in columns
        column === ids && continue
        given = companion_of(column, ids, "$role \"$name\"")
        values, handle = native_labels(Labels(in_days.(given.values), given.ids)), Handle(:bags)
        call(attach, default_context(), x, name, values, Out(handle))
        x = sharing_points(x, handle)
    end
    return x
end

# As categories, no two dates would be alike. The unit and the origin are R's.
in_days(value) = value
in_days(period::FixedPeriod) = period / Day(1)
in_days(time::Union{Date,DateTime}) = in_days(DateTime(time) - DateTime(1970))
