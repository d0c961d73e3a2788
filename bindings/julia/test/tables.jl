using Tables: Tables

"A source with nothing but the interface: it can be read once, and has no properties that are columns."
struct Stream
    rows::Vector
end
Tables.istable(::Type{Stream}) = true
Tables.rowaccess(::Type{Stream}) = true
Tables.rows(stream::Stream) = splice!(stream.rows, eachindex(stream.rows))

"A matrix that is a table too, whose columns are not vectors."
struct Sheet <: AbstractMatrix{Any}
    table::NamedTuple
end
Base.size(sheet::Sheet) = (length(sheet.table[1]), length(sheet.table))
Base.getindex(sheet::Sheet, row::Int, column::Int) = sheet.table[column][row]
Tables.istable(::Type{Sheet}) = true
Tables.columns(sheet::Sheet) = map(Tuple, sheet.table)

sources = Any[
    Tables.dictrowtable, Tables.dictcolumntable, Tables.rowtable, Tables.rows, Tables.namedtupleiterator,
    Tables.Columns, Stream ∘ Tables.rowtable, table -> collect(Tables.dictrowtable(table)),
    table -> Tables.table(Tables.matrix(table); header = collect(keys(table))),
    table -> (row for row in Tables.dictrowtable(table)),
]
if is_installed("DataFrames")
    using DataFrames: DataFrame
    push!(sources, DataFrame, eachrow ∘ DataFrame, eachcol ∘ DataFrame, table -> view(DataFrame(table), :, :))
end

matrices, ids = ragged(30), ["p", "q", "r", "s"]
table = long_table(matrices, ids)
expected = Bags(table; bag = :id)
same_bags(x, y) = gram(x, y; kernel = KERNEL, precision = :double) ≈ gram(y; kernel = KERNEL, precision = :double)

@testset "source $index" for (index, source) in enumerate(sources)
    x = Bags(source(table); bag = :id)
    @test bag_names(x) == ids
    @test sort(feature_names(x)) == ["a", "b", "c"]
    @test same_bags(x, expected)
    @test points(Bags(source(table), table.id; features = [:c, :a])) == [table.c table.a]
    @test same_bags(Bags([source((a = bag[:, 1], b = bag[:, 2], c = bag[:, 3])) for bag in matrices]), expected)

    posts = (post = ["x", "y", "x"], word = ["cat", "cat", "dog"], n = [3, 2, 1])
    counts = count_bags(source(posts); bag = :post, item = :word, count = :n)
    @test count_entries(counts) == count_entries(count_bags(posts...))
    aged = with_covariates(x, source((id = reverse(ids), age = [40, 30, 20, 10])); ids = :id)
    @test DistKern.to_bytes(aged.handle) == DistKern.to_bytes(with_covariates(x, (age = [10, 20, 30, 40],); ids).handle)

    @test_throws "missing from the table: \"z\"" Bags(source(table); bag = :z)
    @test_throws "column of ids" Bags(source(table))
    @test_throws r"row 2, .*\"a\".*missing" Bags(source((id = [1, 1], a = [1, missing])); bag = :id)
end

@testset "a matrix that is a table" begin
    @test points(Bags(Sheet(table); bag = :id)) == points(expected)
end

@testset "a cell that a row lacks is missing" begin
    rows = [(id = 1, a = 1.0), (id = 1, a = 2.0, b = 3.0)]
    @test_throws r"row 1, .*\"b\".*missing" Bags(Tables.dictrowtable(rows); bag = :id)
end

@testset "populations and outliers are tables" begin
    matrices, flags = two_classes(34, 16)
    for result in (find_populations(Bags(matrices), flags), outliers(Bags(matrices)))
        @test Tables.columntable(result) == findings(result)
        @test length(Tables.rowtable(result)) == length(first(findings(result)))
    end
end
