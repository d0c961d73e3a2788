@testset "a mismatched column is blamed on the odd bag" for odd in (1, 4)
    tables = [Dict((bag == odd ? "cd4 " : "cd4") => [0.5, 2], "cd8" => [3.5, 1]) for bag in 1:5]
    matrices = [rand(2, bag == odd ? 3 : 2) for bag in 1:5]
    for make in (Bags, (bags; options...) -> stream_bags(identity, bags; options...))
        blame = Regex("bag \"p$odd\" differ from those of 4 other bags.*stray spaces")
        @test_throws blame make(tables; bag_names = "p" .* string.(1:5))
        @test_throws "bag $odd has 3 features, but 4 other bags have 2" make(matrices)
    end
    @test_throws "stray spaces" Bags(tables[odd], [1, 1]; features = [:cd4])
end

@testset "predictions and explanations take the data arguments of a fit" begin
    x, y = Bags(sin.(reshape(1:240, :, 2)), repeat(1:12, 10)), repeat([:a, :b], 6)
    covariates, ids = (age = cos.(1:12),), collect(12:-1:1)
    model, aged = fit_model(x, y; covariates, ids), with_covariates(x, covariates; ids)
    @test predict(model, x; type = :prob, covariates, ids) == predict(model, aged; type = :prob)
    @test explain(model, x; covariates, ids) == explain(model, aged)
    @test feature_importance(model, x; covariates, ids).importance == feature_importance(model, aged).importance
end
