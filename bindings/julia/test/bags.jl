@testset "every layout and element type gives the same bags" begin
    matrices = ragged(1)
    stacked = reduce(vcat, matrices)
    sizes = size.(matrices, 1)
    padded(matrix) = view(kron(matrix, [1 0; 0 0.0]), 1:2:2size(matrix, 1), 1:2:6)
    backwards(matrix) = view(reverse(matrix), size(matrix, 1):-1:1, 3:-1:1)
    gathered(matrix) = view(matrix, :, [1, 2, 3])
    adjoined(matrix) = permutedims(matrix)'
    for layout in (identity, padded, backwards, gathered, adjoined, Matrix{Union{Missing,Float64}})
        @test points(Bags(layout.(matrices))) == stacked
    end
    @test points(Bags(stacked; sizes)) == stacked
    @test points(Bags(permutedims.(matrices); dims = 2)) == stacked'
    @test points(Bags(stacked'; sizes, dims = 2)) == stacked'
    @test points(Bags([Float32.(matrix) for matrix in matrices]))::Matrix{Float32} == Float32.(stacked)
    @test points(Bags([Float16.(matrix) for matrix in matrices])) == Float16.(stacked)
    @test points(Bags([Float32[1 2], [0.1 0.2], [3 4]])) == [1 2; 0.1 0.2; 3 4]
    @test bag_sizes(Bags(eachslice(ones(5, 2, 3); dims = 3))) == [5, 5, 5]
    square = [1.0 2; 3 4]
    @test gram(Bags([square]; dims = 2); kernel = KERNEL) ≈ naive_gram([square']) atol = 2e-6
end

@testset "indexing" begin
    matrices = ragged(2)
    x = Bags(matrices; bag_names = [:a, :b, :c, :é], feature_names = (:u, :v, :w))
    @test (length(x), point_count(x), feature_count(x), feature_names(x)) == (4, 31, 3, ["u", "v", "w"])
    @test points(x[end]) == points(x[:é]) == points(x["é"]) == matrices[4]
    @test bag_names(x[[3, 1, 3]]) == [:c, :a, :c]
    @test bag_names(x[[true, false, false, true]]) == bag_names(x[["a", "é"]]) == [:a, :é]
    @test bag_sizes(x[:]) == point_count.(x) == [1, 7, 20, 3]
    @test bag_names(Bags(matrices)) === feature_names(Bags(matrices)) === nothing
    @test bag_names(Bags(matrices; bag_names = 11:14)) == 11:14
    @test_throws BoundsError x[0]
    @test_throws BoundsError x[[true, false]]
    @test bag_names(x[(1:4) .> 2]) == [:c, :é]
    @test_throws BoundsError x[true]
    @test_throws ArgumentError x[[true, missing, false, true]]
    @test_throws KeyError x["z"]
    @test_throws "at least one bag" x[Int[]]
    part = Bags(matrices)[2:3]
    GC.gc()
    @test points(part) == [matrices[2]; matrices[3]]
end

@testset "ids of type $(eltype(ids))" for ids in (
    [30, 10, 20, -5], Float32[0.1, 2, 3, 4], ["ñ", "患者", "007", "7"], [:d, :c, :b, :a], 2^60 .+ [1, 2, 3, 4],
)
    matrices = ragged(3)
    table = long_table(matrices, ids)
    stacked = [table.a table.b table.c]
    dictionary = Dict(pairs(table))
    for x in (Bags(table; bag = :id), Bags(table, table.id), Bags(dictionary; bag = "id"), Bags(stacked, table.id))
        @test bag_names(x)::typeof(ids) == ids
        @test points(x) == stacked
        @test points(x[3]) == matrices[3]
    end
    @test points(Bags(permutedims(stacked), table.id; dims = 2)[3]) == matrices[3]'
end

@testset "columns" begin
    table = long_table(ragged(4), ["p", "q", "r", "s"])
    batch = merge(table, (batch = Int.(table.id .> "q"),))
    x = @test_logs (:warn, r"left out .*\"batch\"") Bags(batch; bag = :id)
    @test feature_names(x) == ["a", "b", "c"]
    @test feature_names(@test_logs Bags(batch; bag = :id, features = [:batch, :a])) == ["batch", "a"]
    @test points(Bags(table; bag = :id, features = :b)) == reshape(table.b, :, 1)
    weighted = Bags(merge(table, (w = 1:31,)); bag = :id, weights = :w)
    @test gram(weighted; kernel = KERNEL) == gram(Bags(table; bag = :id, weights = 1:31); kernel = KERNEL)
    sited = @test_logs (:warn, r"not numbers.*site") Bags(merge(table, (site = string.(table.id),)); bag = :id)
    @test feature_names(sited) == ["a", "b", "c"]
    noted = merge(table, (note = string.(1:31),))
    @test_throws "\"note\" looks like ids" Bags(noted; bag = :id)
    single = (id = table.id, a = Float32.(table.a), site = Symbol.(table.id))
    @test points(@test_logs (:warn, r"site") Bags(single; bag = :id))::Matrix{Float32} == reshape(single.a, :, 1)
    @test_throws "missing from the table: \"z\"" Bags(table; bag = :id, features = [:a, :z])
    @test_throws "column of ids" Bags(table)
    @test_throws "\"a\" has 2 values for 31" Bags(merge(table, (a = [1, 2],)); bag = :id)
    @test_throws r"bag \"q\", row 2, .*\"b\".*missing" Bags((id = ["p", "q"], a = [1, 2], b = [1, missing]); bag = :id)
    @test_throws "id of row 2 is missing" Bags(ones(2, 1), [1, missing])
end

@testset "bad input" begin
    @test_throws "bag 2, row 3, column 1" Bags([ones(2, 2), [1 1; 1 1; Inf 1]])
    @test_throws "bag 2 is empty" Bags([ones(2, 2), ones(0, 2)])
    @test_throws "bag 2 has 3 features" Bags([ones(2, 2), ones(2, 3)])
    @test_throws "no bags" Bags(Matrix{Float64}[])
    @test_throws "bag 1 must be a matrix" Bags([[1.0, 2.0]])
    @test_throws "bag 1 must hold numbers" Bags([["a" "b"]])
    @test_throws "`dims` must be" Bags([ones(2, 2)]; dims = 3)
    @test_throws "Bags(matrix, ids)" Bags(ones(2, 2))
    @test_throws "bag_names" Bags(Dict("a" => ones(2, 2)))
    @test_throws "bag 1 is negative" Bags(ones(2, 2); sizes = [-1, 3])
    @test_throws DimensionMismatch Bags(ones(3, 2); sizes = [1, 1])
    @test_throws DimensionMismatch Bags(ones(3, 2), [1, 2])
    @test_throws DimensionMismatch Bags([ones(3, 2)]; weights = [1, 2])
    @test_throws "bag 1 has 1 weights" Bags([ones(2, 2), ones(1, 2)]; weights = [[1], [1, 1]])
    @test error_kind(() -> Bags([ones(2, 2)]; weights = [1, -1])) == :data
    @test_throws ArgumentError Bags(ones(1, 1), ["a\0b"])
end

@testset "rows, and a table for each bag" begin
    matrices = ragged(3)
    table, expected = long_table(matrices, 1:4), gram(Bags(matrices); kernel = KERNEL)
    rows = [map(column -> column[row], table) for row in 1:31]
    tables = [(c = bag[:, 3], a = bag[:, 1], b = bag[:, 2]) for bag in matrices]
    mixed = Any[(; tables[1].a, tables[1].b, tables[1].c); tables[2:end]]
    for x in (Bags(rows; bag = :id), Bags(table, :id; features = r"[abc]"), Bags(mixed))
        @test gram(x; kernel = KERNEL) == expected
    end
    for source in (Iterators.reverse(reverse(rows)), (row for row in rows), [Dict(pairs(row)) for row in rows])
        @test points(Bags(source; bag = :id)) == [table.a table.b table.c]
    end
    @test points(Bags([[map(column -> column[row], part) for row in eachindex(part.a)] for part in tables])) ==
        points(Bags(tables))
    @test_throws r"row 1, .*\"b\".*missing" Bags([Dict(:id => 1, :a => 1), Dict(:id => 1, :a => 2, :b => 3)]; bag = :id)
    @test_throws "bag 1 must be a matrix" Bags([[1 // 2, 1 // 3]])
    @test_throws "expected a matrix" Bags(bag for bag in matrices)
    @test bag_names(Bags(tables; features = :a, bag_names = 5:8)) == 5:8
    @test_throws "bag 2 differ from those of bag 1: it lacks \"b\"" Bags([(a = [1], b = [2]), (a = [1],)])
    @test_throws "column of ids" Bags(rows)
    @test_throws "make them first" fit_model(matrices, 1:4)
end

@testset "a clock is no feature unless it is named" begin
    matrices = [[bag[:, 1] sort(bag[:, 2])] for bag in ragged(5)]
    tables = [(a = bag[:, 1], Time = bag[:, 2]) for bag in matrices]
    stacked, sizes, names = reduce(vcat, matrices), size.(matrices, 1), (feature_names = [:a, :Time],)
    table = (id = reduce(vcat, fill.(1:4, sizes)), a = stacked[:, 1], Time = stacked[:, 2])
    for (data, keywords) in (
        (matrices,) => names, (stacked,) => (; sizes, names...), (stacked, table.id) => names,
        (tables,) => (;), (table, :id) => (;),
    )
        @test feature_names(@test_logs (:warn, r"clock.*Time") Bags(data...; keywords...)) == ["a"]
        @test feature_names(@test_logs Bags(data...; keywords..., bag_level_features = :keep)) == ["a", "Time"]
    end
    named = @test_logs Bags(tables; features = [:a, :Time])
    @test feature_names(named) == feature_names(Bags(table, :id; features = r"a|Time")) == ["a", "Time"]
    @test feature_names(@test_logs Bags(map(reverse, table), :id)) == ["a", "Time"]
    unnamed = @test_logs (:warn, r"clock") Bags(tables)
    without = fit_model(unnamed, 1:4)
    @test predict(without, named) == predict(without, unnamed)
    @test_throws "lack these features of the model: \"Time\"" predict(fit_model(named, 1:4), unnamed)
end

@testset "bags as a vector" begin
    matrices = ragged(4)
    x = Bags(long_table(matrices, 11:14); bag = :id)
    ordered = bag_vector(x, [14, 11, 12])
    @test points.(ordered) == matrices[[4, 1, 2]]
    @test points.(ordered[[true, false, true]]) == points.(ordered[[1, 3]]) == matrices[[4, 2]]
    @test isempty(ordered[1:0])
    @test points.(bag_vector(Bags(matrices))) == matrices
    @test_throws "bag_vector(x, ids)" bag_vector(x)
    @test_throws KeyError bag_vector(x, [15])
    isempty(methods(BagClassifier)) && @test_throws "using MLJ" BagClassifier(seed = 1)
end
