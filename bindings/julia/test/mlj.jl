using MLJBase: MLJBase, CV, categorical, evaluate, fit!, fitted_params, machine, pdf, predict_mode, transform

trained(model, data...; options...) = fit!(machine(model, data...); verbosity = 0, options...)
accuracy(predicted, observed) = count(MLJBase.mode.(predicted) .== observed) / length(observed)

matrices, flags = two_classes(32, 24)
labels = ifelse.(flags, "ill", "well")
y = categorical(labels; levels = ["well", "unseen", "ill"])
tables = [(a = bag[:, 1], b = bag[:, 2], c = bag[:, 3]) for bag in matrices]
ids = 101:124
grouped = Bags(long_table(reverse(matrices), reverse(ids)); bag = :id)
x, train, new = Bags(matrices), 1:16, 17:24

@testset "a classifier of $form" for (form, X) in
    ("matrices" => matrices, "tables" => tables, "bags" => x, "ids" => bag_vector(grouped, ids))

    mach = @test_logs trained(BagClassifier(seed = 3), X, y; rows = train)
    direct = fit_model(x[train], labels[train]; seed = 3)
    predicted = MLJBase.predict(mach; rows = new)
    @test pdf(predicted, classes(direct)) ≈ predict(direct, x[new]; type = :prob) atol = 1e-5
    @test MLJBase.levels(first(predicted)) == ["well", "unseen", "ill"]
    @test iszero(pdf.(predicted, "unseen"))
    @test predict_mode(mach, MLJBase.selectrows(X, new)) == y[new]
    @test details(fitted_params(mach).model).bags == MLJBase.report(mach).bags == 16
    folds = evaluate(BagClassifier(), X, y; resampling = CV(nfolds = 2), measure = accuracy, verbosity = 0)
    @test folds.per_fold == [[1, 1]]
end

@testset "bags grouped by id need the labels' order" begin
    @test_throws "bag_vector(x, ids)" trained(BagClassifier(), grouped, y)
    @test_throws "an item for each bag" trained(BagClassifier(), (a = randn(24),), y)
    @test_throws DimensionMismatch trained(BagClassifier(), matrices[train], y)
    rows = [1:16; 1:4]
    @test predict_mode(trained(BagClassifier(), bag_vector(grouped, ids), y; rows); rows = new) == y[new]
end

@testset "hyperparameters" begin
    model = BagClassifier(views = [:quantiles], options = (balance = true,))
    @test model == deepcopy(model) != BagClassifier()
    mach = trained(model, tables, categorical(Int.(flags) .+ 5))
    model.penalty, model.features = 0.25, [:c, :a]
    fit!(mach; verbosity = 0)
    (; views, penalty, features) = MLJBase.report(mach)
    @test (views, penalty, features) == (["quantiles"], 0.25, ["c", "a"])
    @test predict_mode(mach, tables[1:2]) == [5, 6]
    @test_throws "one of auto, svm" trained(BagClassifier(learner = :tree), matrices, y)
    @test_throws "set both" trained(BagClassifier(seed = 1, options = (seed = 2,)), matrices, y)
    @test_throws "not tables" trained(BagClassifier(features = :a), matrices, y)
    @test MLJBase.load_path(model) == "DistKern.BagClassifier"
end

@testset "a column that is constant in the new bags is still used" begin
    mach = trained(BagClassifier(), tables, y)
    flat = [merge(table, (c = fill(table.c[1], 15),)) for table in tables[1:2]]
    @test predict_mode(mach, flat) == y[1:2]
end

@testset "categorical columns are read as at the fit" begin
    typed = [(; table.a, type = ifelse.(table.b .> 1.5, "T", "B"), var"a=b" = table.c) for table in tables]
    mach = trained(BagClassifier(), typed, y)
    @test MLJBase.report(mach).features == ["a", "type=B", "type=T", "a=b"]
    @test predict_mode(mach, typed) == y
    @test predict_mode(mach, [merge(typed[2], (type = categorical(fill("T", 15)),))]) == y[2:2]
    embedding = trained(BagEmbedding(landmarks = 4), typed)
    expected = embed(fitted_params(embedding).landmarks, Bags(typed)[1:2])
    @test MLJBase.matrix(transform(embedding, typed[1:2])) == expected
end

@testset "an ordered factor has ordered classes" begin
    stages = ["none", "mild", "bad"][mod1.(1:24, 3)]
    graded = [bag .+ 3mod1(index, 3) for (index, bag) in enumerate(ragged(33, fill(15, 24)))]
    ordered = categorical(stages; levels = ["none", "mild", "unseen", "bad"], ordered = true)
    mach = trained(BagClassifier(), graded, ordered)
    @test MLJBase.report(mach).ordered
    @test predict_mode(mach, graded) == ordered
    @test classes(fit_model(Bags(graded), ordered)) == ["none", "mild", "bad"]
    @test predict_mode(trained(BagClassifier(), matrices, categorical(labels; ordered = true)), matrices) == labels
    @test !haskey(details(fit_model(Bags(graded), categorical(stages))), :ordered)
end

@testset "a regression, with weights or several outputs" begin
    outcome, weights = Float64.(flags), collect(1.0:24)
    mach = @test_logs trained(BagRegressor(), matrices, outcome, weights)
    @test MLJBase.predict(mach, matrices) == predict(fit_model(x, outcome; task = :regress, bag_weights = weights), x)
    both = MLJBase.predict(trained(BagRegressor(), matrices, (u = outcome, v = weights)), matrices)
    @test [both.u both.v] == predict(fit_model(x, [outcome weights]), x)
end

@testset "an embedding, alone and in a pipeline" begin
    mach = trained(BagEmbedding(landmarks = 8, options = (precision = :double,)), tables; rows = train)
    expected = embed(fit_landmarks(Bags(tables[train]); landmarks = 8), Bags(tables[new]); precision = :double)
    @test MLJBase.matrix(transform(mach, tables[new])) == expected
    for X in (matrices, tables, x)
        piped = trained(BagEmbedding(landmarks = 8) |> MLJBase.matrix, X; rows = train)
        @test transform(piped, MLJBase.selectrows(X, new)) ≈ expected atol = 1e-4
    end
end

@testset "a saved machine predicts the same" begin
    mach, stream = trained(BagClassifier(), matrices, y), IOBuffer()
    MLJBase.save(stream, mach)
    risks(mach) = pdf.(MLJBase.predict(mach, matrices), "ill")
    @test risks(machine(seekstart(stream))) == risks(mach)
end
