matrices, flags = two_classes(20)
x, y = Bags(matrices), ifelse.(flags, :high, :low)
ids = collect(101:112)
by_id = Bags(long_table(matrices, ids); bag = :id)

@testset "cross-validation" begin
    validation = @test_logs (:warn, r"only 64 distinct shuffles") cross_validate(
        x, y; folds = 3, repeats = 2, permutations = 9, groups = cld.(1:12, 2),
    )
    @test validation.auc.lower < validation.auc.estimate == validation.baseline_accuracy.estimate == 1
    @test validation.p_value <= 0.3
    @test (validation.classes, validation.observed) == ([:high, :low], y)
    @test size(validation.predictions) == (12, 2, 2)
    @test (validation.predictions[:, 1, :] .> 0.5) == [flags flags]
    @test validation.fold[1:2:end, :] == validation.fold[2:2:end, :]
    @test validation.confusion == [12 0; 0 12]
    @test validation.dimnames.predictions == (bag = 1:12, class = ["high", "low"], round = 1:2)
    @test validation.dimnames.fold == (bag = 1:12, round = 1:2)
    @test sort(unique(validation.fold)) == 1:3
    @test contains(repr("text/plain", validation), r"12 bags, 2 rounds.*\n  auc +1.0 \(0.\d+ to 1.0\)\n  means only"s)
    @test validation.baselines[1, :] == [validation.baseline_accuracy, validation.baseline_balanced_accuracy,
        validation.baseline_auc]
    @test validation.dimnames.ranks == validation.dimnames.predictions
    @test !contains(repr("text/plain", cross_validate(x, y; folds = 2, baselines = false)), "only")
    @test cross_validate(x, y; folds = 2, encoder = fit_encoder(x; steps = 2)).accuracy.estimate == 1
end

@testset "given folds equal fits by hand" begin
    outcomes, folds, weights = [flags .+ sin.(1:12) cos.(1:12)], repeat(1:3; inner = 4), 1:12
    validation = cross_validate(x, outcomes; folds, bag_weights = weights)
    by_hand = predict(fit_model(x[5:12], outcomes[5:12, :]; bag_weights = weights[5:12]), x[1:4])
    @test validation.predictions[1:4, :, 1] ≈ by_hand atol = 1e-4
    @test (validation.observed, vec(validation.fold), length(validation.rmse)) == (outcomes, folds, 2)
    @test cross_validate(x, y; folds = [folds reverse(folds)], share = true).fold == [folds reverse(folds)]
    @test vec(cross_validate(by_id, y; ids, folds = Dict(ids .=> folds), share = true).fold) == folds
    one_split = cross_validate(x, y; folds = (1:12) .> 8)
    @test ismissing.(vec(one_split.fold)) == isnan.(one_split.predictions[:, 1, 1]) == ((1:12) .<= 8)
    @test last(roc_curve(one_split).true_positive_rate) == 1
    @test_throws "separate the group" cross_validate(x, y; folds, groups = repeat(1:6, 2))
    @test_throws "does not use `folds`" fit_model(x, y; folds)
    @test_throws "needs classes" roc_curve(validation)
end

@testset "where folds lack a class, the area under the ROC curve is the library's AUC" begin
    validation = cross_validate(Bags(ragged(21, fill(5, 12))), y; folds = 12, share = true)
    _, across, up = roc_curve(validation; class = :high)
    @test sum(diff(across) .* (up[1:end-1] + up[2:end]) / 2) ≈ validation.auc.estimate
    @test_throws "not among" roc_curve(validation; class = :middle)
end

@testset "weights" begin
    noise = Bags(ragged(22, fill(5, 12)))
    scores(labels; options...) = fitted(fit_model(noise, labels; learner = :ridge, options...); type = :score)
    expected = scores(y; bag_weights = ifelse.(flags, 5, 1))
    @test !(expected ≈ scores(y))
    @test scores(y; class_weights = Dict(:low => 1, :high => 5)) ≈ scores(y; class_weights = [5, 1]) ≈ expected
    @test scores(10 .- 8flags; task = :classify, class_weights = [10 => 1, 2 => 5]) ≈ expected
    @test_throws "weight for \"tall\"" scores(y; class_weights = Dict(:low => 1, :tall => 5))
    @test_throws DistKernError scores(y; bag_weights = zeros(12))
    @test scores(y; class_weights = (high = 5,)) ≈ expected
    @test_throws "`bag_weights`" scores(y; weights = 1:12)
end

@testset "intervals, novelty and held-out values" begin
    outcomes = [flags .+ sin.(1:12) / 5 100 .* flags]
    model, both = fit_model(x, outcomes[:, 1]), fit_model(x, outcomes)
    prediction, lower, upper = predict(model, x; type = :interval, level = 0.8)
    @test prediction == predict(model, x)
    @test all(lower .< prediction .< upper)
    @test upper[1] - prediction[1] ≈ sort(abs.(residuals(model; held_out = true)))[ceil(Int, 0.8 * 13)]
    @test fitted(model; held_out = true) + residuals(model; held_out = true) ≈ outcomes[:, 1]
    @test fitted(both; type = :interval).prediction == fitted(both)
    classifier = fit_model(x, y)
    @test fitted(classifier; held_out = true) == y
    novelty = predict(classifier, Bags([matrices[1], matrices[1] .- 30]); type = :novelty)::Vector{Float64}
    @test novelty[1] < 1 < novelty[2]
end

@testset "covariates" begin
    age, site = 20.0 .+ 3 .* (1:12), repeat([:north, :south, :west], 4)
    aged = with_covariates(x, (; age, site))
    model = fit_model(aged, age)
    @test predict(model, aged[3:4]) ≈ age[3:4] rtol = 0.05
    joined = with_covariates(by_id, map(reverse, (; id = ids, age, site)); ids = :id)
    keyed = with_covariates(by_id, Dict(:age => Dict(ids .=> age), :site => ids .=> site))
    @test predict(model, joined) == predict(model, keyed) ≈ predict(model, aged)
    importance = feature_importance(model, aged)
    @test importance.covariates == ["age", "site"]
    @test importance.covariate_importance[1] > maximum(importance.importance)
    @test importance.features === nothing
    @test contains(repr("text/plain", model), r"covariates +age, site")
    @test_throws "lack the model's covariate" predict(model, x)
    @test_throws "is missing" with_covariates(x, (age = [missing; age[2:end]],))
    @test_throws "need names" with_covariates(x, age)
    @test_throws "need names" with_covariates(x, fill(Date(2020), 12))
    @test details(with_covariates(x, [(; age) for age in age])).covariates == ["age"]
end

@testset "explanations come in the caller's rows" begin
    table = long_table([bag + [3flag 0 0] .* ones(15) for (bag, flag) in zip(ragged(23, fill(15, 12)), flags)], ids)
    shifted = Bags(table; bag = :id)
    model = fit_model(shifted, y; ids)
    scores = explain(model, shifted)
    @test (ids .== table.id') * scores / 15 ≈ fitted(model; type = :score) atol = 1e-3
    importance, features = feature_importance(model, shifted)
    @test features[argmax(importance)] == "a"
    @test size(explain(fit_model(x, 1:12), x[1:2])) == (30,)
end

@testset "the map and the tests" begin
    coordinates, explained, names, between = map_bags(by_id; dimensions = 3, distances = true)
    @test (size(coordinates), length(explained), names) == ((12, 3), 3, ids)
    @test (coordinates[:, 1] .> 0) in (flags, .!flags)
    @test between == between' && between[1, 3] < between[1, 2]
    @test map_bags(x; encoder = fit_encoder(x; steps = 2)).distances === nothing
    @test test_bags(x[1:2]).p_value < 0.01 < test_bags(x[[1, 3]]).p_value
    groups = test_groups(by_id, Dict(ids .=> y); permutations = 99)
    @test groups.p_value == (1 + count(>=(groups.statistic), groups.null)) / 100 < 0.05
    @test startswith(repr(groups), "PermutationTest(p = 0.0")
    @test_throws "does not use `bag_weights`" test_groups(x, y; bag_weights = 1:12)
    @test_throws "two bags" test_bags(x)
end

@testset "dates are numbers of days" begin
    noise, days = Bags(ragged(23, fill(5, 12))), 18000 .+ (1:12)
    model = fit_model(with_covariates(noise, (seen = days,)), sqrt.(1:12))
    for seen in (Date(1970) .+ Day.(days), DateTime(1970) .+ Day.(days), Hour.(24days))
        @test predict(model, with_covariates(noise, (; seen))) ≈ fitted(model) rtol = 1e-4
    end
end

@testset "a report's new arrays are shown with their labels" begin
    facts = details(cross_validate(x, y; folds = 2))
    dimnames = merge(facts.dimnames, (rivals = (rival = ["u", "v"], measure = ["auc"]),))
    grown = CrossValidation(merge(facts, (; dimnames, other = facts.auc, rivals = fill(facts.auc, 2, 1))))
    @test contains(repr("text/plain", grown), r"\n  other +1.0 \(.*\n  rivals +v: auc 1.0 \("s)
end
