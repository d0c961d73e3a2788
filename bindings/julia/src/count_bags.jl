# Bags of items from a fixed set.

"""
    count_bags(counts::AbstractMatrix; dims = 1, coordinates, item_kernel, item_names, bag_names) -> Bags
    count_bags(bag_ids, item_ids, [counts]; coordinates, item_kernel, item_names) -> Bags
    count_bags(table; bag, item, count, coordinates, item_kernel, item_names) -> Bags

Bags of counted items, such as words or taxa, from a dense or sparse matrix with a row for each bag (a column, if
`dims = 2`), or from a long table or its columns. Without counts, each row of the table counts 1.

Items are alike only to themselves, unless they have `coordinates` (a row for each item) or an `item_kernel` (items ×
items). For a long table, `item_names` then gives the id of each of their rows. Named items are matched by name.

```julia
gram(count_bags([3 0 1; 0 2 2]; item_names = [:cat, :dog, :fish]))
```
"""
function count_bags(counts::AbstractMatrix; dims::Integer = 1, options...)
    dims in (1, 2) || throw(ArgumentError("`dims` must be 1 for bags in rows or 2 for bags in columns, not $dims"))
    name, inputs = count_inputs(counts, Int(dims))
    return new_count_bags(name, inputs, settings_of(options))
end

function count_bags(bag_ids::AbstractVector, item_ids::AbstractVector, counts = nothing; options...)
    rows = length(bag_ids)
    for (what, column) in ("item ids" => item_ids, "counts" => something(counts, bag_ids))
        length(column) == rows || throw(DimensionMismatch("there are $(length(column)) $what for $rows bag ids"))
    end
    as_text_or_numbers(ids) = all(is_number_id, ids) ? (nothing, numbers(ids, "ids")) : (texts(ids), nothing)
    amounts = counts === nothing ? nothing : numbers(counts, "the counts")
    inputs = (rows, as_text_or_numbers(bag_ids)..., as_text_or_numbers(item_ids)..., amounts)
    return new_count_bags(:dk_count_bags_from_ids, inputs, settings_of(options), bag_ids)
end

function count_bags(table; bag = nothing, item = nothing, count = nothing, options...)
    columns = columns_of(table)
    (bag === nothing || item === nothing) &&
        throw(ArgumentError("name the table's columns, as in `count_bags(table; bag = :post, item = :word, count = :n)`"))
    column(name) = name === nothing ? nothing : last(columns[find_column(columns, name)])
    return count_bags(column(bag), column(item), column(count); options...)
end

"The C function for this kind of matrix, and its first inputs. An extension adds sparse matrices."
count_inputs(counts::AbstractMatrix, dims::Int) =
    :dk_count_bags_dense, (by_rows(readable(counts, "the counts"), dims),)

function new_count_bags(name::Symbol, @nospecialize(inputs::Tuple), settings::Settings, ids = nothing)
    about_items = map((:coordinates, :item_kernel)) do keyword
        matrix = pop!(settings, keyword, nothing)
        matrix === nothing ? nothing : readable(matrix, "`$keyword`")
    end
    return new_bags(name, (inputs..., about_items...), settings, 1, ids)
end

"""
    count_entries(x::Bags) -> (; bag, item, weight)

The entries of count bags as the columns of a table: each one's bag and item, by name or else by position, and its
share of the bag. Results with a row for each point, such as [`explain`](@ref)'s, have these rows.
"""
function count_entries(x::Bags)
    table = output_matrix(Float64, point_count(x), 2)
    call(:dk_bags_entries, x, table)
    facts = facts_of(x)
    bag = [name for (name, size) in zip(something(bag_names(x), keys(x)), bag_sizes(x)) for _ in 1:size]
    items = get(facts, :item_names, 1:facts[:items])
    return (; bag, item = items[Int.(view(table, :, 1)) .+ 1], weight = table[:, 2])
end
