"""
    Bags(matrices; dims = 1, weights, bag_names, feature_names)
    Bags(matrix, ids; dims = 1, weights, feature_names)
    Bags(matrix; sizes, dims = 1, weights, bag_names, feature_names)
    Bags(table, ids; features, weights)
    Bags(table; bag, features, weights)
    Bags(tables; features, weights, bag_names)

Bags of points, copied from a matrix for each bag, from one matrix with an id for each point or with the `sizes` of
consecutive bags, from a long table, or from a table for each bag.

The points of a matrix are its rows, or its columns if `dims = 2`. `Float64`, `Float32` and `Float16` keep their type.
`weights` has a number for each point, in one vector or in one for each matrix; those of a bag are scaled to sum to 1.

With `copy = false` the bags borrow the matrices and keep them alive. You must not change them then: a call that finds one
changed throws. For a cohort that does not fit in memory, see [`stream_bags`](@ref).

A table is any Tables.jl source, a named tuple or a dictionary of columns, anything whose properties are columns, or an
iterator of rows. `bag`, `features` and `weights` name its columns; `features` may be a `Regex`.
Without `features` every other column is one, except row numbers and those that never vary within a bag, which are left
out with a warning. So is a column named time, in any case, that never falls within a bag, also among the
`feature_names` of matrices; `bag_level_features = :keep` keeps it.

A column of text, symbols or categorical values becomes a 0/1 feature for each level, named `column=level`. So does a
column of numbers that is named in both `features` and `text_features`. A missing value is an error, unless `missing` is
`:drop_points`, `:impute` or `:drop_features`.

Bags grouped by id come in order of first appearance, and their labels need ids too. Indexing by positions, a mask or
names gives bags that share the points. A number is always a position.

```julia
x = Bags([randn(100, 3) for _ in 1:20])
x[1:10]
Bags((patient = ["a", "b", "a", "b"], cd4 = rand(4), cd8 = rand(4)); bag = :patient)["b"]
```
"""
struct Bags <: Native
    handle::Handle
    "The dimension along which the caller's points lay, and along which points and gradients go back."
    dims::Int
    "The type in which the caller gave the names."
    name_type::Type
end

"The bags of `handle`, in the orientation and with the type of names of `x`."
like(x::Bags, handle::Handle) = Bags(handle, x.dims, x.name_type)

"[`like`](@ref), for a handle that uses the memory of `x`."
function sharing_points(x::Bags, handle::Handle)
    handle.parent = something(x.handle.parent, x.handle)
    return like(x, handle)
end

Base.length(x::Bags) = count_of(:dk_bags_count, x.handle)
Base.firstindex(::Bags) = 1
Base.lastindex(x::Bags) = length(x)
Base.keys(x::Bags) = Base.OneTo(length(x))
Base.eltype(::Type{Bags}) = Bags
Base.iterate(x::Bags, position = 1) = position > length(x) ? nothing : (x[position], position + 1)

Base.getindex(x::Bags, index::Union{Integer,Textual}) = x[[index]]

function Base.getindex(x::Bags, index)
    checkbounds(Bool, keys(x), index) || throw(BoundsError(x, index))
    positions = Csize_t[position - 1 for position in keys(x)[index]]
    handle = Handle(:bags)
    call(:dk_bags_subset, default_context(), x, positions, length(positions), Out(handle))
    return sharing_points(x, handle)
end

function Base.getindex(x::Bags, names::AbstractVector{<:Textual})
    known = get(facts_of(x), :names, String[])::Vector{String}
    position_of = Dict(known[position] => position for position in reverse(eachindex(known)))
    return x[Int[get(() -> throw(KeyError(name)), position_of, String(name)) for name in names]]
end

"""
    point_count(x::Bags)

The number of points in all bags together.
"""
point_count(x::Bags) = count_of(:dk_bags_point_count, x.handle)

"""
    feature_count(x::Bags)

The number of features of each point.
"""
feature_count(x::Bags) = count_of(:dk_bags_dim, x.handle)

"""
    bag_sizes(x::Bags)

The number of points in each bag.
"""
bag_sizes(x::Bags) = entry(describe(x.handle), :sizes)::Vector{Int}

"""
    bag_names(x::Bags)

The bags' ids or names, in the order that every result has, or `nothing`. Numbers and symbols keep their type.

```julia
Dict(bag_names(x) .=> predict(model, x))
```
"""
function bag_names(x::Bags)
    names = get(facts_of(x), :names, nothing)
    return names === nothing ? nothing : restore(x.name_type, names)
end

restore(::Type, names) = names
restore(::Type{Symbol}, names) = Symbol.(names)
restore(::Type{T}, names) where {T<:Union{Base.BitInteger,Bool,NativeFloat}} =
    isconcretetype(T) ? parse.(T, names) : names

"""
    feature_names(x)

The names of the features of bags, or of those that a fitted object expects, or `nothing`.
"""
feature_names(x::Native) = get(facts_of(x), :features, nothing)

"A matrix with room for the points of `x`, in the caller's type and orientation."
function similar_points(x::Bags)
    T = entry(describe(x.handle), :dtype) == "f64" ? Float64 : Float32
    shape = (point_count(x), feature_count(x))
    return output_matrix(T, (x.dims == 1 ? shape : reverse(shape))...)
end

by_rows(matrix::AbstractMatrix, dims::Int) = dims == 1 ? matrix : transpose(matrix)

"""
    points(x::Bags)

A copy of the points in one matrix, oriented as they were given: in their original order, or bag after bag for a list
of matrices or a subset. Gradients have the same layout.
"""
function points(x::Bags)
    matrix = similar_points(x)
    call(:dk_bags_points, x, by_rows(matrix, x.dims))
    return matrix
end
