# Categorical columns, missing values and panels.

function typed_cells()
    matrices, flags = two_classes(40)
    table = long_table(matrices, collect(1:12))
    return (; table.id, table.a, type = ifelse.(table.b .> 1.5, "T cell", "B cell")), Dict(1:12 .=> flags)
end

@testset "categories" begin
    cells, y = typed_cells()
    x = @test_logs Bags(cells; bag = :id)
    @test feature_names(x) == ["a", "type=B cell", "type=T cell"]
    @test points(x) == [cells.a cells.type .== "B cell" cells.type .== "T cell"]
    @test points(Bags(merge(cells, (type = Symbol.(cells.type),)); bag = :id, features = r"a|type")) == points(x)
    tables = [(a = cells.a[cells.id .== id], type = cells.type[cells.id .== id]) for id in 1:12]
    @test gram(Bags(tables); kernel = KERNEL) == gram(x; kernel = KERNEL)

    # Two columns share one list of texts, and numbers are categories on request.
    clustered = merge(cells, (cluster = mod1.(1:180, 5) .% 2,))
    both = @test_logs Bags(clustered; bag = :id, features = [:a, :type, :cluster], text_features = :cluster)
    @test feature_names(both)[4:5] == ["cluster=0", "cluster=1"]
    @test points(both)[:, [3, 5]] == [cells.type .== "T cell" mod1.(1:180, 5) .% 2]
    coded = Bags([cells.a cells.type .== "B cell"], cells.id;
        feature_names = [:a, :type], text_features = :type, text_levels = ["T cell", "B cell"])
    @test points(coded) == points(x)

    model, second = fit_model(x, y), tables[2]
    @test predict(model, Bags([merge(second, (type = fill("T cell", 15),))]; features = [:a, :type])) == [true]
    strange = Bags([merge(second, (type = ["NK"; second.type[2:end]],))])
    @test_logs (:warn, r"type=NK") match_mode = :any predict(model, strange)

    @test_throws "numbers as text, beside \"n/a\"" Bags(merge(cells, (a = ["n/a"; cells.a[2:end]],)); bag = :id)
    dated = merge(cells, (day = Date(2020) .+ Day.(mod1.(1:180, 5)),))
    @test_throws "\"day\" must hold numbers or categories" Bags(dated; bag = :id)
    @test_throws "missing from the table: \"kind\"" Bags(cells; bag = :id, text_features = :kind)
    @test_throws "is for codes in a matrix" Bags(cells; bag = :id, text_levels = ["a"])
end

@testset "more levels than Float16 can count" begin
    cells = (id = repeat(1:2, 2100), a = ones(Float16, 4200), type = string.("t", cld.(1:4200, 2)))
    x = Bags(cells; bag = :id, features = [:a, :type], max_levels = 3000)
    @test feature_count(x) == 2101 && all(==(2), sum(points(x)[:, 2:end]; dims = 1))
end

@testset "missing values, as $(repr(gap))" for (name, gap) in (
    :a => missing, :a => nothing, :type => missing, :type => "",
)
    cells, _ = typed_cells()
    whole = Bags(cells; bag = :id)
    gapped = merge(cells, [name => [cells[name][1:end-1]; gap]])
    read(policy) = @test_logs (:warn, Regex("\"$name\"")) Bags(gapped; bag = :id, missing = policy)
    @test_throws "drop_points" Bags(gapped; bag = :id)
    @test points(read(:drop_points)) == points(whole)[1:end-1, :]
    @test feature_names(read(:drop_features)) == filter(!startswith(String(name)), feature_names(whole))
    filled = read(:impute)
    @test points(filled)[1:end-1, :] == points(whole)[1:end-1, :] && !any(isnan, points(filled))
    @test findall(>(0), details(filled).imputed) == [12]
end

@testset "panels" begin
    cells, y = typed_cells()
    markers = Bags(cells; bag = :id, features = :a)
    types = count_bags(map(reverse, cells); bag = :id, item = :type)
    x = join_panels(:markers => markers, "types" => types)
    @test bag_names(x) == 1:12 && details(x).panels == ["markers", "types"]
    @test contains(repr(x), "2 panels")
    @test gram(panel(x, :markers); kernel = KERNEL) == gram(markers; kernel = KERNEL)
    @test gram(panel(x, :types)) ≈ gram(types)[end:-1:1, end:-1:1]
    model = fit_model(x, y)
    @test predict(model, deserialize(seekstart((stream = IOBuffer(); serialize(stream, x); stream)))) == iseven.(1:12)
    @test predict(model, join_panels((; types, markers))) == iseven.(12:-1:1)
    @test "markers: a" in feature_importance(model, x).features
    @test size(explain(model, panel(x, :markers))) == (180, 2)
    @test contains(repr("text/plain", model), r"panels +markers, types")
    @test_throws "panel" gram(x)
    @test_throws "\"tubes\"" panel(x, :tubes)
    @test_throws "\"12\"" join_panels((; types, markers = markers[1:11]))
    fewer = @test_logs (:warn, r"\"12\"") join_panels((; markers = markers[1:11], types); missing = :drop_bags)
    @test bag_names(fewer) == 1:11
end
