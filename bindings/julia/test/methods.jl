matrices, flags = two_classes(24)
x = Bags(matrices)

@testset "comparisons" begin
    line = Bags([[0.0; 1;;], [3.0; 5;;], [1.0; 2;;]])
    sliced = fit_comparison(line, :sliced_wasserstein1)
    @test compare(sliced, line) ≈ [0 3.5 1; 3.5 0 2.5; 1 2.5 0] rtol = 1e-5
    @test compare(fit_comparison(line, "hausdorff"), line[1:2], line[3]; squared = true) ≈ [1; 9;;] rtol = 1e-5
    directions = details(fit_comparison(x, :sliced_wasserstein2; directions = 5)).direction_vectors
    @test norm.(eachrow(directions)) ≈ ones(5)
    fisher = fit_comparison(x, :fisher; components = 2)
    @test size(details(fisher).component_means) == (2, 3)
    stream = IOBuffer()
    serialize(stream, fisher)
    @test compare(deserialize(seekstart(stream)), x) == compare(fisher, x)
    @test contains(repr("text/plain", fisher), r"Comparison\(fisher\)\n  components +2")
    @test_throws "hausdorff" fit_comparison(x, :euclid)
    for method in (:sliced_wasserstein2, :fisher, :density, :hausdorff)
        model = fit_model(x[1:8], flags[1:8]; method)
        @test predict(model, x[9:12]) == flags[9:12]
        @test contains(repr("text/plain", model), Regex("method +$method"))
    end
end

@testset "views" begin
    @test details(fit_model(x, flags)).views == ["kernel", "quantiles", "clusters"]
    @test details(fit_model(x, flags; views = :clusters)).views == ["clusters"]
    model = fit_model(x, flags; views = [:kernel, :quantiles])
    @test details(model).contributions == details(fit_model(x, flags; views = ["kernel", "quantiles"])).contributions
    @test contains(repr("text/plain", model), r"contributions +kernel: weight \S+, loss \S+\n.* quantiles: weight")
    @test_throws "no view \"means\"" fit_model(x, flags; views = :means)
end

@testset "kernels as options" begin
    outer = [GaussianKernel(2), Kernel(:linear)]
    chosen = details(fit_model(x, flags; kernel = Kernel(:matern52, 2), outer))
    @test Kernel(chosen.kernel) == Kernel(:matern52, 2)
    @test Kernel(chosen.outer) in outer
    @test Kernel(fit_encoder(x; steps = 1, kernel = Kernel(:cauchy, 2), outer = outer[1])) == Kernel(:cauchy, 2)
    summary = repr("text/plain", fit_model(x, flags; select = false))
    @test contains(summary, r"kernel +gaussian\([\d.]{1,6}\), .*; transform standardise\n  kernel .*; transform rank")
end

@testset "operator kernels" begin
    outcomes, outer = [sin.(1:12) cos.(1:12)], [:gaussian, Kernel(:linear)]
    fit(rows) = fit_model(x, outcomes; operator = :combined, operator_matrix = rows, outer)
    @test fitted(fit([1 2; 0 1])) == fitted(fit([1, 2, 0, 1])) != fitted(fit([1 0; 2 1]))
    @test length(details(fit_model(x, outcomes; operator = :diagonal)).penalty) == 2
    @test_throws "3 columns for 2 outputs" fit(ones(2, 3))
end

@testset "a precomputed kernel" begin
    K, train, test = gram(x; kernel = KERNEL), 1:8, 9:12
    model = fit_model(Precomputed(K[train, train]), flags[train])
    @test predict(model, Precomputed(K[test, train])) == flags[test]
    @test cross_validate(Precomputed(K), flags; folds = 3).accuracy.estimate == 1
    @test test_groups(Precomputed(K), flags).p_value < 0.05
    @test size(map_bags(Precomputed(K)).coordinates) == (12, 2)
    @test details(fit_model(with_covariates(Precomputed(K), (age = 1:12,)), flags)).covariates == ["age"]
    named = fit_model(Precomputed(K[train, train]; bag_names = train), Dict(1:12 .=> flags))
    @test predict(named, Precomputed(K[test, 12:-1:1]; training_names = 12:-1:1); type = :score) ≈
        predict(model, Precomputed(K[test, train]); type = :score)
    @test repr(Precomputed(K[test, train])) == "Precomputed(4 × 8)"
    @test_throws "transposed" predict(model, Precomputed(K[train, test]))
    @test_throws "not symmetric" fit_model(Precomputed(triu(K)), flags)
    @test_throws "takes no `method`" fit_model(Precomputed(K), flags; method = :fisher)
    @test_throws "fitted to bags" predict(fit_model(x, flags), Precomputed(K[:, 1:3]))
end
