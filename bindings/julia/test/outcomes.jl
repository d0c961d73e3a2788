# Survival, ordered classes, yes/no labels and missing labels, and the assessment of each.

shifted(seed, shifts; options...) = Bags(map(.+, ragged(seed, fill(20, length(shifts))), shifts); options...)

@testset "survival" begin
    severity = collect(range(0, 3; length = 30))
    times, events = 100 .* exp.(-severity) .* (1 .+ 0.2 .* sin.(1:30)), mod.(1:30, 4) .> 0
    x, new, y = shifted(41, severity; bag_names = 1:30), shifted(42, severity), Surv(times, events)
    model = fit_model(x, y)
    risk = predict(model, new)
    @test risk == predict(model, new; type = :risk) ≈ exp.(predict(model, new; type = :score))
    @test fitted(fit_model(x, Dict(1:30 .=> Surv.(times, Int.(events))))) == fitted(model)
    @test details(model).observed == y && details(model).times == sort(times[events])
    @test contains(repr(model), "survival model") && classes(model) === nothing

    curves = predict(model, new; type = :survival, times = [10, 40])
    @test all(curves[:, 1] .>= curves[:, 2])
    @test log.(curves[:, 1]) ./ risk ≈ fill(log(curves[1, 1]) / risk[1], 30) rtol = 1e-6
    @test predict(model, new; type = :survival, times = 40) == curves[:, 2:2]
    @test size(fitted(model; type = :survival)) == (30, count(events))
    @test size(fitted(model; type = :survival, times = 1:3)) == (30, 3)
    @test length(explain(model, new)::Vector) == 600

    comparable = [(i, j) for i in 1:30, j in 1:30 if events[i] && times[i] < times[j]]
    result = assess(model, new, y; horizon = 30)
    @test result.concordance.estimate ≈ count(risk[i] > risk[j] for (i, j) in comparable) / length(comparable)
    @test result.horizon == 30 && sum(result.calibration.bags) == 30
    validation = cross_validate(x, y; folds = 3)
    @test validation.concordance.estimate > 0.8
    @test contains(repr("text/plain", validation), r"means only +concordance")
    @test test_groups(x, y).p_value < 0.01

    @test Surv(Week(2), 1) == Surv(14, true)
    @test all(ismissing, [Surv(missing, true), Surv(1, nothing), Surv(NaN, 0)])
    @test_throws "not 2" Surv(1, 2)
    @test_throws DimensionMismatch Surv(1:3, [true])
    @test_throws "Surv(time, event)" fit_model(x, collect(zip(times, events)))
    @test_throws "only some" fit_model(x, [1.0; y[2:end]])
    @test_throws "this model is a survival model" residuals(model)
    @test_throws "this is a survival model" roc_curve(validation)
end

@testset "ordered classes of type $(eltype(order))" for order in ([:none, :mild, :unseen, :bad], [30, 10, 40, 20])
    grades = mod1.(1:24, 3)
    x, new, y = shifted(43, 2grades), shifted(44, 2grades), order[[1, 2, 4]][grades]
    model = fit_model(x, y; order)
    @test classes(model) == order[[1, 2, 4]] && details(model).ordered
    @test contains(repr(model), "3 ordered classes")
    @test predict(model, new)::typeof(y) == y
    @test argmax.(eachrow(predict(model, new; type = :prob))) == grades
    @test size(explain(model, new)) == (480, 3)
    @test cross_validate(x, y; order, folds = 2).classes == classes(model)
    @test assess(model, new[grades .> 1], y[grades .> 1]).observed == y[grades .> 1]
    @test_throws string(order[4]) fit_model(x, y; order = order[1:3])
end

@testset "yes/no labels" begin
    y = [iseven.(1:24) (1:24) .> 12]
    x, new = (shifted(seed, [[3 .* row' 0] for row in eachrow(y)]) for seed in (45, 46))
    model = fit_model(x, y; output_names = [:cough, :fever])
    @test predict(model, new)::Matrix{Bool} == y == details(model).observed
    @test predict(model, new; type = :prob) == predict(fit_model(x, Int.(y)), new; type = :prob)
    @test predict(model, new; type = :prob) ≈ 1 ./ (1 .+ exp.(-predict(model, new; type = :score)))
    @test contains(repr(model), "2 yes/no labels") && size(explain(model, new)) == (480, 2)
    @test unique(assess(model, new, y).calibration.output) == ["cough", "fever"]
    validation = cross_validate(x, y; output_names = [:cough, :fever], folds = 3)
    @test [auc.estimate for auc in validation.auc] == [1, 1]
    @test roc_curve(validation; class = :fever) == roc_curve(validation; class = 2)
    @test_throws "say which" roc_curve(validation)
    @test_throws "not among" roc_curve(validation; class = :rash)
end

@testset "a missing label among $(eltype(y))" for (y, gap) in (
    [:a, :b][mod1.(1:12, 2)] => missing, iseven.(1:12) => missing, sqrt.(1:12) => NaN, collect(1:12) => nothing,
    Surv(1:12, trues(12)) => missing,
)
    x, gapped, kept = shifted(47, iseven.(1:12); bag_names = 101:112), [y[1]; gap; y[3:end]], [1; 3:12]
    warning = (:warn, r"1 of the 12 bags are left out.*\"102\"")
    model = @test_logs warning fit_model(x, gapped)
    @test fitted(model) == fitted(fit_model(x[kept], y[kept]))
    @test (details(model).left_out, details(model).left_out_names) == ([2], ["102"])
    validation = @test_logs warning match_mode = :any cross_validate(x, gapped; folds = 2, baselines = false)
    @test (validation.names, validation.left_out_names, validation.observed) == (100 .+ kept, [102], y[kept])
    @test (@test_logs warning test_groups(x, gapped)).left_out == [2]
    @test details(@test_logs warning find_populations(x, gapped)).left_out_names == [102]
    @test (@test_logs warning assess(model, x, gapped)).names == 100 .+ kept
end

@testset "an assessment" begin
    flags = iseven.(1:40)
    x, new, y = shifted(48, 0.4flags), shifted(49, 0.4flags; bag_names = 1:40), ifelse.(flags, :ill, :well)
    model = fit_model(x, y)
    result, chances = assess(model, new, Dict(1:40 .=> y)), predict(model, new; type = :prob)
    @test result.predictions == chances && result.observed == y && result.classes == [:ill, :well]
    @test result.accuracy.estimate ≈ count(predict(model, new) .== y) / 40
    @test result.brier.lower < result.brier.estimate ≈ sum(abs2, chances[:, 1] - flags) / 40
    (; output, predicted, observed, bags) = result.calibration
    @test sum((bags .* observed)[output .== :ill]) ≈ 20
    @test sum((bags .* predicted)[output .== :ill]) ≈ sum(chances[:, 1])
    @test contains(repr("text/plain", result), r"^Assessment\(classifier of 2 classes, on 40 bags\)\n(?s).*brier")
    grouped = assess(model, new, y; groups = cld.(1:40, 10))
    @test grouped.brier.estimate ≈ result.brier.estimate && grouped.brier.upper != result.brier.upper
    @test assess(fit_model(x, 2.0flags), new, 2.0flags).rmse.estimate < 1
    @test_throws "\"other\"" assess(model, new, [:other; y[2:end]])
    @test_throws "does not use `adjust`" assess(model, new, y; adjust = (site = flags,))
    @test_throws "fitted to bags" assess(model, Precomputed(gram(new)), y)
end
