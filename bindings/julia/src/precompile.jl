# Runs the common calls while the package precompiles, so that their machine code is cached.

function exercise()
    values = [sin(row * column) + (row > 12) for row in 1:24, column in 1:2]
    kernel = GaussianKernel(1.0)
    for matrix in (values, Float32.(values))
        matrices = [matrix[rows, :] for rows in Iterators.partition(1:24, 4)]
        Bags(permutedims.(matrices); dims = 2)
        Bags(matrix; sizes = [12, 12])
        Bags(matrix, repeat(1:6; inner = 4))
        x = Bags(matrices)
        gram(x), gram(x; kernel), gram(x[1:2], x[[3, 4]]; kernel), gram(x; kernel = fit_kernel(x), precision = :double)
        distances(x), distances(x; kernel), self_terms(x; kernel), points(x), bag_sizes(x)
        G, pullback = gram_pullback(x; kernel)
        pullback(G)
        last(entropy_loss_pullback(x; inner = kernel, outer = kernel))(1)
    end
    x = Bags([values[rows, :] for rows in Iterators.partition(1:24, 4)])
    x[1], x[trues(6)], diagnostics(x), gram(x; kernel = :laplacian), 0.5 * Kernel(:cauchy, 1.0) + kernel
    encoder = fit_encoder(x; steps = 1, hidden = [2])
    encode(fit_encoder(x), x)
    gram(count_bags([1 2; 3 4])), count_bags(["a", "b"], ["c", "d"], [1, 2])
    names = string.('a':'f')
    named = Bags((id = repeat(names; inner = 4), a = values[:, 1], b = values[:, 2]); bag = :id)
    bag_names(named), named[names]
    flags = (1:6) .> 3
    for labels in (flags, collect(flags), Int.(flags), flags .+ 0.5, string.(flags), Symbol.(flags))
        fit_model(x, labels; encoder), fit_model(named, labels; ids = names), fit_model(named, Dict(names .=> labels))
        model = fit_model(x, labels)
        predict(model, x), fitted(model)
        classes(model) === nothing ? residuals(model) : predict(model, x; type = :prob)
        for value in (x, kernel, encoder, model)
            stream = IOBuffer()
            serialize(stream, value)
            show(IOContext(stream, :limit => true), MIME"text/plain"(), deserialize(seekstart(stream)))
            details(value)
        end
    end
    regression = fit_model(with_covariates(x, (age = 1:6,)), flags .+ 0.5; bag_weights = 1:6)
    fitted(regression; type = :interval, held_out = true)
    classifier, validation = fit_model(x, flags), cross_validate(x, collect(flags); folds = 3, share = true)
    show(IOBuffer(), MIME"text/plain"(), validation), roc_curve(validation)
    explain(classifier, x), feature_importance(classifier, x), map_bags(x)
    test_groups(x, 1:6), test_bags(Bags(values; sizes = [12, 12]))
    survival = Surv(1:6, trues(6))
    predict(fit_model(x, survival; adjust = (site = [1, 2, 1, 2, 1, 2],)), x; type = :survival, times = [1, 2])
    join_panels(:a => x, :b => x), Bags((id = repeat(1:2, 4), a = 1:8, type = repeat(["b", "c"]; inner = 4)); bag = :id)
    found = find_populations(x, 1:6)
    findings(found), predict(found, x)
    foreach(value -> show(IOBuffer(), MIME"text/plain"(), value), (found, assess(classifier, x, collect(flags))))
    compare(fit_comparison(x, :hausdorff), x), embed(fit_landmarks(x; landmarks = 4), x)
    mktempdir() do folder
        save_model(joinpath(folder, "model"), fit_model(x, flags))
        load_model(joinpath(folder, "model"))
    end
end

# The compiler inlines these into `exercise`, but a call at the prompt needs them on their own.
for T in (Float64, Float32)
    precompile(Bags, (Vector{Matrix{T}},))
end
for Label in (Bool, Int, Float64, String, Symbol)
    precompile(fit_model, (Bags, Vector{Label}))
end
precompile(predict, (Model, Bags))
precompile(getindex, (Bags, UnitRange{Int}))
precompile(getindex, (Bags, Vector{Int}))
foreach(work -> precompile(work, (Bags,)), (gram, distances, fit_kernel, fit_encoder))

if ccall(:jl_generating_output, Cint, ()) == 1
    open_library()
    DEFAULT_CONTEXT[] = Context(threads = 1, device = :cpu)
    exercise()
    # Nothing native may reach the cache.
    DEFAULT_CONTEXT[] = nothing
    GC.gc()
    NATIVE_BYTES[] = 0
end
