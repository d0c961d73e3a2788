# Confounders, and the sizes of effects.

@testset "a batch that the label follows" begin
    ids, second = collect(101:140), iseven.(1:40)
    y, adjust = xor.(second, (1:40) .<= 8), (batch = ifelse.(second, "b", "a"),)
    x = Bags([bag .+ [2 0 0] .* shift for (bag, shift) in zip(ragged(50, fill(30, 40)), second)]; bag_names = ids)
    confounded = with_confounders(x, (id = reverse(ids), batch = reverse(adjust.batch)); ids = :id)
    @test details(confounded).confounders == ["batch"]

    test = test_groups(x, y; adjust)
    @test test_groups(x, y).p_value < 0.01 < test.p_value == test_groups(confounded, y).p_value
    @test test.covariates == ["batch"] && test.terms.term[[1, 3, 4]] == ["batch", "residual", "total"]
    @test test.terms.df == [1, 1, 37, 39]
    @test test.terms.r_squared ≈ test.terms.sum_of_squares / last(test.terms.sum_of_squares)
    @test contains(repr("text/plain", test), r"adjusted for batch\)\n  batch +r_squared 0\.\d+")
    @test test_bags(x[1:2]).terms === nothing

    gap(values) = abs(sum(values[second]) - sum(values[.!second])) / 20
    @test gap(map_bags(x; adjust).coordinates[:, 1]) < 1e-6 < 0.1 < gap(map_bags(x).coordinates[:, 1])
    @test map_bags(x; adjust = map(reverse, adjust), ids = reverse(ids)) == map_bags(confounded)

    model = fit_model(x, y; adjust)
    @test details(model).confounders == ["batch"]
    @test gap(predict(model, x; type = :prob)[:, 1]) < 0.1 < 0.3 < gap(predict(fit_model(x, y), x; type = :prob)[:, 1])
    @test cross_validate(x, y; adjust, folds = 2, baselines = false).confounders == ["batch"]
    @test test_groups(Precomputed(gram(x)), y; adjust).covariates == ["batch"]

    @test length(findings(find_populations(x, y)).population) > 0
    @test contains(repr(find_populations(x, y; adjust)), r"0 found.*adjusted for batch")
    @test_throws "confounders need names" test_groups(x, y; adjust = adjust.batch)
end

@testset "a table beside the labels is never matched in another way than they are" begin
    ids, batch, y = collect(101:112), repeat([:a, :b]; inner = 6), isodd.(1:12)
    x, back = Bags(ragged(52, fill(10, 12)); bag_names = ids), 12:-1:1
    sums(labels; options...) = test_groups(x, labels; permutations = 9, options...).terms.sum_of_squares
    for keyword in (:adjust, :covariates)
        expected = sums(y; keyword => (; batch))
        @test sums(ids .=> y; keyword => (; batch)) ≈ expected
        @test sums(Dict(ids .=> y); keyword => (batch = Dict(ids .=> batch),)) ≈ expected
        @test sums(y[back]; ids = ids[back], keyword => (batch = ids .=> batch,)) ≈ expected
        @test sums(y; ids, keyword => (; ids, batch)) ≈ expected
        @test_throws "\"batch\" has no ids" sums(Dict(ids .=> y); keyword => (; batch))
        @test_throws "\"batch\" has no ids" sums(ids[back] .=> y[back]; keyword => (; batch))
        @test_throws "\"id\" has the bags' ids" sums(y; ids, keyword => (id = ids[back], batch = batch[back]))
    end
end

@testset "importance has intervals, for $count features" for count in (1, 3)
    matrices, flags = two_classes(51)
    x = with_covariates(Bags([bag[:, 1:count] for bag in matrices]), (age = 1:12,))
    found = feature_importance(fit_model(x, flags), x)
    @test [each.estimate for each in found.importance_interval] == found.importance
    @test all(each -> each.lower <= each.estimate <= each.upper, found.importance_interval)
    @test only(found.covariate_importance_interval).estimate == only(found.covariate_importance)
end
