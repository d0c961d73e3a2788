# Populations that differ with an outcome, and outlying bags.

"A long table in which the even bags have 30 more cells of a type that is high in `a` and low in `b`."
function planted(seed)
    rare = [1:(iseven(bag) ? 40 : 10) for bag in 1:24]
    matrices = ragged(seed, fill(200, 24))
    foreach((bag, rows) -> bag[rows, :] .+= [8 -8 0], matrices, rare)
    cells = long_table(matrices, collect(101:124))
    return cells, cells.a .> 4.5, Dict(101:124 .=> ifelse.(iseven.(1:24), :ill, :well))
end

@testset "a planted population" begin
    cells, is_rare, y = planted(52)
    x = Bags(cells; bag = :id)
    found = find_populations(x, y; types = ifelse.(is_rare, :rare, [missing; fill(:common, 4799)]))
    table, facts, assigned = findings(found), details(found), predict(found, x)
    @test allequal(length.(values(table))) && length(table.population) == facts.populations >= 1
    @test table.p_adjusted[1] <= 0.05 && table.lower[1] < table.effect[1] < table.upper[1]
    @test abs(table.effect[1]) ≈ 0.15 atol = 0.02
    @test facts.names == 101:124
    inside(row) = all(facts.above[1, :] .< row .<= facts.up_to[1, :])
    @test isequal.(assigned, 1) == inside.(eachrow(points(x)))
    @test count(isequal.(assigned, 1) .!= is_rare) < 30
    @test predict(found, x; type = :shares) ≈ facts.shares
    @test facts.shares[:, 1] ≈ [count(isequal(1), assigned[cells.id .== id]) / 200 for id in 101:124]
    @test isequal(predict(found, Bags(cells[(:c, :b, :a, :id)]; bag = :id)), assigned)
    @test sort(findings(found; of = :types).type) == ["common", "rare"]
    @test contains(repr("text/plain", found), "\n  1. " * table.population[1])

    path, stream = tempname(), IOBuffer()
    save_populations(path, found), serialize(stream, found)
    loaded = load_populations(path)
    @test findings(loaded) == table && isequal(predict(loaded, x), assigned) && !haskey(details(loaded), :shares)
    @test details(deserialize(seekstart(stream))).shares == facts.shares

    listed = Bags([points(bag) for bag in x]; bag_names = 101:124, feature_names = [:a, :b, :c])
    by_bag = [ifelse.(points(bag)[:, 1] .> 4.5, :rare, :common) for bag in x]
    @test details(find_populations(listed, y; types = by_bag)).type_shares[:, 2] ≈ count.(==(:rare), by_bag) / 200
    @test_throws "`Dict` by id" find_populations(x, y; types = by_bag)
    by_id = Dict(101:124 .=> by_bag)
    @test details(find_populations(x[24:-1:2], y; types = by_id)).type_shares[:, 2] ≈
          count.(==(:rare), by_bag[24:-1:2]) / 200
    @test_throws "bag by bag" find_populations(x[24:-1:1], y; types = ifelse.(is_rare, :rare, :common))
    @test_throws "4800" find_populations(x, y; types = [:a, :b])
    @test_throws ":population or :shares" predict(found, x; type = :prob)
end

@testset "no population" begin
    x = Bags(ragged(53, fill(100, 12)))
    found = find_populations(x, iseven.(1:12))
    @test all(isempty, findings(found)) && all(ismissing, predict(found, x))
    @test size(predict(found, x; type = :shares)) == (12, 0)
    @test startswith(repr("text/plain", found), "Populations(0 found")
    @test_throws "without `types`" findings(found; of = :types)
end

@testset "items" begin
    counts = rand(Xoshiro(54), 0:9, 24, 6) .+ [2 10 40 100 300 900]
    counts[2:2:end, 4] .*= 3
    x = count_bags(counts; item_names = 'a':'f')
    found = find_populations(x, iseven.(1:24))
    @test (findings(found).population[1], details(found).item[1]) == ("d", 4)
    @test isequal.(predict(found, x), 1) == (count_entries(x).item .== "d")
end

@testset "outliers" begin
    matrices = ragged(55, fill(100, 20))
    matrices[7][:, 2] .+= 4
    checked = outliers(Bags(matrices; bag_names = 101:120, feature_names = [:a, :b, :c]))
    table = findings(checked)
    @test table.bag[table.flagged] == [107] && startswith(checked.reason[7], "b high")
    @test argmax(checked.shifts) == CartesianIndex(7, 2)
    @test contains(repr("text/plain", checked), r"1 of 20 bags flagged\)\n  bag 107: score \S+; b high")
    @test findings(outliers(Bags(matrices))).bag == 1:20
end
