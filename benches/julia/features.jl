# The contestant that calls the Julia package. ../features/__init__.py describes its requests and files.

using DistKern
using SparseArrays

"A cohort, in every form that a case reads. Each form in `FORMS` is made when it is first needed."
struct Cohort
    known::Dict{Symbol,Any}
end

Base.getproperty(it::Cohort, name::Symbol) = get!(() -> FORMS[name](it), getfield(it, :known), name)

function Cohort(file::AbstractString)
    values = read!(file, Vector{Float64}(undef, filesize(file) ÷ 8))
    count = Int(values[1])
    sizes, outcomes = Int.(values[3:count+2]), values[count+3:2count+2]
    rest = reshape(values[2count+3:end], sum(sizes), :)
    forms = (; file, count, sizes, outcomes, points = rest[:, 1:end-1], shuffle = Int.(rest[:, end]) .+ 1)
    return Cohort(Dict{Symbol,Any}(pairs(forms)))
end

# The peer has one view, and exact sums.
const LIKE_THE_PEER = (views = :kernel, landmarks = 0)
const SVM = (; LIKE_THE_PEER..., learner = :svm)
const KERNEL = GaussianKernel(5.0)

const FORMS = Dict{Symbol,Function}(
    :owners => it -> [bag for (bag, size) in enumerate(it.sizes) for _ in 1:size],
    :classes => it -> it.outcomes .> 0,
    :table => it -> (;
        id = string.("bag ", 1:it.count)[it.owners],
        (Symbol(:x, index) => collect(column) for (index, column) in enumerate(eachcol(it.points)))...,
    ),
    :shuffled => it -> map(column -> column[it.shuffle], it.table),
    :matrices => it -> [it.points[last-size+1:last, :] for (last, size) in zip(cumsum(it.sizes), it.sizes)],
    :sparse => it -> sparse(it.owners, Int.(it.points[:, 1]) .+ 1, it.points[:, 2]),
    :dense => it -> Matrix(it.sparse),
    :counted => it -> count_bags(it.sparse),
    :x => it -> Bags(it.points; it.sizes),
    :first => it -> it.x[1:1],
    :pair => it -> it.x[1:2],
    :quarter => it -> it.x[1:it.count÷4],
    :encoder => it -> fit_encoder(it.x; steps = 0),
    :landmarks => it -> fit_landmarks(it.x; kernel = KERNEL, landmarks = 256),
    :model => it -> fit_model(it.x, it.classes; transform = :rank, bandwidth = 2, outer = "gaussian", SVM...),
    :model_file => it -> (save_model(it.file * ".julia", it.model); it.file * ".julia"),
)

transformed(x, transform) = encode(fit_encoder(x; steps = 0, hidden = Int[], outputs = 2, transform), x)
compared(x, method) = compare(fit_comparison(x, method), x)

"Each case's work, and the forms that it takes."
const CASES = Dict{String,Tuple}(
    "table" => (table -> Bags(table; bag = :id), :table),
    "shuffled" => (table -> Bags(table; bag = :id), :shuffled),
    "matrices" => (Bags, :matrices),
    "standardise" => (x -> transformed(x, :standardise), :x),
    "rank" => (x -> transformed(x, :rank), :x),
    "network" => (x -> fit_encoder(x; steps = 20), :x),
    "encode" => (encode, :encoder, :x),
    "landmarks" => (x -> fit_landmarks(x; kernel = KERNEL, landmarks = 256), :x),
    "embed" => (embed, :landmarks, :x),
    "gram" => (x -> gram(x; kernel = KERNEL), :x),
    "sliced" => (x -> compared(x, :sliced_wasserstein2), :x),
    "hausdorff" => (x -> compared(x, :hausdorff), :x),
    "fisher" => (x -> compared(x, :fisher), :x),
    "classify" => ((x, y) -> fit_model(x, y; SVM...), :x, :classes),
    "regress" => ((x, y) -> fit_model(x, y; LIKE_THE_PEER...), :x, :outcomes),
    "validate" => ((x, y) -> cross_validate(x, y; folds = 3, baselines = false, SVM...), :x, :classes),
    "one" => (predict, :model, :first),
    "many" => (predict, :model, :quarter),
    "explain" => (explain, :model, :quarter),
    "importance" => ((model, x) -> feature_importance(model, x; sample_bags = 8, sample_points = 100), :model, :x),
    "map" => (x -> map_bags(x; landmarks = 0), :x),
    "groups" => ((x, y) -> test_groups(x, y; landmarks = 0), :x, :classes),
    "pair" => (test_bags, :pair),
    "save" => (save_model, :model_file, :model),
    "load" => (load_model, :model_file),
    "svm" => ((kernel, y) -> fit_model(Precomputed(kernel), y; learner = :svm), :points, :classes),
    "ridge" => ((kernel, y) -> fit_model(Precomputed(kernel), y), :points, :outcomes),
    "sparse" => (count_bags, :sparse),
    "dense" => (count_bags, :dense),
    "overlap" => (gram, :counted),
    "items" => (x -> fit_encoder(x; steps = 100, batch_points = 10), :counted),
)

"The median time of back-to-back runs."
function burst(work, inputs, seconds)
    times, deadline = Float64[], time() + seconds
    while isempty(times) || time() < deadline
        push!(times, @elapsed work(inputs...))
    end
    return sum(sort!(times)[[cld(end, 2), end ÷ 2 + 1]]) / 2
end

function main()
    it, compiled = nothing, Set{String}()
    for line in eachline(stdin)
        case, seconds, file = split(line, ' '; limit = 3)
        if it === nothing || it.file != file
            it = Cohort(file)
            GC.gc()
        end
        work, forms... = CASES[case]
        inputs = map(form -> getproperty(it, form), forms)
        case in compiled || (work(inputs...); push!(compiled, case))
        println(burst(work, inputs, parse(Float64, seconds)))
        flush(stdout)
    end
end

main()
