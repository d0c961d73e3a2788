# Cohorts that invite a confident wrong answer. The library's own tests cover the statistics at length.

clouds(rng, centres, sizes = 20) = ((centre, size) -> randn(rng, size, 2) .+ centre).(centres, sizes)
mean(values) = sum(values) / length(values)
sick = iseven.(1:40)

@testset "the points that cause a class rank first in every bag of it" begin
    x = Bags([bag .+ 5 .* (flag .& (1:60 .<= 6)) for (bag, flag) in zip(clouds(Xoshiro(1), zeros(40), 60), sick)])
    scores = reshape(explain(fit_model(x, sick), x)[:, 2], 60, :)[:, sick]
    @test minimum(own -> mean(own[1:6] .> own[7:end]'), eachcol(scores)) >= 0.9
end

@testset "a rare class survives landmark bags, and many classes stay apart" begin
    rng, rare, labels = Xoshiro(2), 1:500 .<= 5, repeat(1:50, 3)
    model = fit_model(Bags(clouds(rng, 4rare, 5)), rare; landmark_bags = 50)
    @test mean(predict(model, Bags(clouds(rng, fill(4, 20), 5)))) >= 0.9
    grid() = Bags(clouds(rng, [4 .* [label % 7 label ÷ 7] for label in labels], 10))
    @test mean(predict(fit_model(grid(), labels; task = :classify), grid()) .== labels) >= 0.95
end

@testset "one tiny bag does not spoil a regression" begin
    rng = Xoshiro(3)
    y = 2rand(rng, 100) .- 1
    x = Bags(clouds(rng, y, [2; fill(150, 99)]))
    miss(train) = norm(predict(fit_model(x[train], y[train]), x[41:100]) - y[41:100])
    @test miss(1:40) < 1.15miss(2:40)
end

@testset "without signal, probabilities are the classes' shares" begin
    rng = Xoshiro(4)
    model = fit_model(Bags(clouds(rng, zeros(200), 5)), [fill(:a, 18); fill(:b, 56); fill(:c, 126)])
    chances = predict(model, Bags(clouds(rng, zeros(100), 5)); type = :prob)
    @test maximum(abs, mean.(eachcol(chances)) - [0.09, 0.28, 0.63]) < 0.02
end

@testset "depth does not leak through counts, proportions or counts per million" begin
    rng, deep = Xoshiro(5), iseven.(1:60)
    reads(depth) = (items = floor.(201 .^ rand(rng, depth)); [count(==(item), items) for item in 1:200]')
    tables = [reduce(vcat, reads.(ifelse.(deep, 3000, 300))) for _ in 1:4]
    for scaled in (identity, n -> n ./ sum(n; dims = 2), n -> 1e6n ./ sum(n; dims = 2))
        @test mean([cross_validate(count_bags(scaled(n)), deep; baselines = false).auc.estimate for n in tables]) < 0.65
    end
end

@testset "identical bags stay together, and are named" begin
    twice, labels = Bags(repeat(clouds(Xoshiro(6), zeros(20)), 2); bag_names = string.("s", 1:40)), sick
    named = (:warn, r"identical.*\"s1\" = \"s21\"")
    validation = @test_logs named cross_validate(twice, labels; baselines = false)
    @test validation.fold[1:20] == validation.fold[21:40]
    @test (@test_logs named test_groups(twice, labels)).p_value > 0.05
end

@testset "without signal, AUC is one half and a test keeps its level" begin
    rng, few = Xoshiro(7), 1:30 .<= 6
    auc(_) = cross_validate(Bags(clouds(rng, zeros(20), 5)), sick[1:20]; folds = 20, baselines = false).auc.estimate
    @test mean(auc.(1:30)) ≈ 0.5 atol = 0.08
    p_value(_) = test_groups(Bags(clouds(rng, zeros(30), ifelse.(few, 5, 40))), few; permutations = 99).p_value
    # A rate of 8% gives more than 25 rejections in 200 just one time in a hundred.
    @test count(p_value.(1:200) .<= 0.05) <= 25
end

@testset "one group with both labels costs a test little, and few shuffles are said" begin
    rng, labels = Xoshiro(8), [repeat(sick[1:16]; inner = 2); false; true]
    @test test_groups(Bags(clouds(rng, labels)), labels; groups = cld.(1:34, 2)).p_value <= 0.01
    few = @test_logs (:warn, r"only 20 distinct") test_groups(Bags(clouds(rng, sick[1:6])), sick[1:6])
    @test few.distinct_shuffles == 20
end

@testset "tests adjust for covariates, and validation shows the gain over them" begin
    batch, labels = repeat([:a, :b]; inner = 30), in([1:5; 31:55]).(1:60)
    x = Bags(clouds(Xoshiro(9), batch .== :b); bag_names = 1:60)
    @test test_groups(x, labels).p_value < 0.01
    adjusted = test_groups(x, reverse(labels); ids = 60:-1:1, covariates = (batch = reverse(batch),))
    @test adjusted.p_value > 0.05
    @test endswith(repr(adjusted), "adjusted for batch)")
    @test test_groups(with_covariates(x, (; batch)), labels).null == adjusted.null

    validation = cross_validate(x, labels; covariates = (; batch))
    @test validation.dimnames.baselines.baseline == ["means", "quantiles", "clusters", "covariates"]
    @test validation.baselines[end, end].estimate > 0.7
    @test validation.differences[end, end].lower < 0
    @test contains(repr("text/plain", validation), r"\n  covariates only +auc: 0.\d+ \(.*minus it: \S+ \(-0.\d+ to ")
end

@testset "importance goes to the signal, and not to features that only follow each other" begin
    rng = Xoshiro(10)
    x = Bags([[(randn(rng, 40) .+ flag) (randn(rng, 40) .+ 0.2randn(rng, 40, 3))] for flag in sick])
    signal, others... = feature_importance(fit_model(x, sick), x).importance
    @test maximum(others) < 0.2signal
end

@testset "features and covariates far outside training are named, and novel" begin
    matrices, ages = clouds(Xoshiro(11), sick), 21:60
    bags(matrices, age) = with_covariates(Bags(matrices; feature_names = [:u, :v]), (; age))
    model, ancient = fit_model(bags(matrices, ages), sick), bags(matrices[1:2], [30, 999])
    @test_logs (:warn, r"far outside.*: 2;.*\"age\"") predict(model, ancient)
    @test (predict(model, ancient; type = :novelty) .> 1) == [false, true]
    @test_logs (:warn, r"far outside.*: 1;.*\"v\"") predict(model, bags([matrices[2] .* [1 1000]], [30]))
    large = bags([repeat(bag, 3000) for bag in clouds(Xoshiro(12), [0, 1])], [30, 30])
    @test predict(model, large) == [false, true]
end

@testset "a file holds no ids or labels, and serialize holds them all" begin
    x, path = Bags(clouds(Xoshiro(13), sick); bag_names = string.("patient", 1:40)), tempname()
    model = fit_model(x, sick .+ 0.5)
    save_model(path, model)
    loaded = load_model(path)
    @test !contains(read(path, String), "patient")
    @test predict(loaded, x) == predict(model, x)
    @test !haskey(details(loaded), :observed) && !haskey(details(loaded), :names)
    @test repr("text/plain", loaded) == repr("text/plain", model)
    @test_throws "holds no labels" fitted(loaded)
    @test_throws "holds no labels" residuals(loaded)
    serialize(path, model)
    @test residuals(deserialize(path)) == residuals(model)
end
