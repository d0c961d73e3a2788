# One line for each value, and the details below it at the prompt.

Base.broadcastable(value::Union{Context,Kernel,Comparison,Landmarks,Encoder,Model,Populations}) = Ref(value)

counted(count, noun) = string(count, ' ', noun, count == 1 ? "" : "s")

Base.summary(io::IO, value::Native) = show(io, value)

function Base.show(io::IO, x::Bags)
    facts = facts_of(x)
    items = get(facts, :items, nothing)
    parts = [counted(length(x), "bag"), items === nothing ? counted(point_count(x), "point") : counted(items, "item")]
    feature_count(x) > 0 && push!(parts, counted(feature_count(x), "feature"))
    haskey(facts, :panels) && push!(parts, counted(length(facts[:panels]), "panel"))
    print(io, "Bags(", join(parts, ", "), ")")
end

Base.show(io::IO, kernel::Kernel) = print(io, "Kernel(", repr(notation(kernel)), ")")

function Base.show(io::IO, encoder::Encoder)
    facts = facts_of(encoder)
    inputs = haskey(facts, :items) ? counted(facts[:items], "item") : facts[:dim]
    print(io, "Encoder(", join(Any[inputs; facts[:hidden]; facts[:outputs]], " → "), ")")
end

Base.show(io::IO, x::Precomputed) = print(io, "Precomputed(", length(x), " × ", feature_count(x.rows), ")")
Base.show(io::IO, comparison::Comparison) = print(io, "Comparison(", facts_of(comparison)[:method], ")")
Base.show(io::IO, landmarks::Landmarks) = print(io, "Landmarks(", counted(width(landmarks), "point"), ")")

"What kind of model a report describes."
function job_of(facts)
    haskey(facts, :classes) &&
        return "classifier of $(length(facts[:classes])) $(haskey(facts, :ordered) ? "ordered " : "")classes"
    facts[:task] == "multilabel" && return "classifier of " * counted(facts[:outputs], "yes/no label")
    return facts[:task] == "survival" ? "survival model" : "regression"
end

function Base.show(io::IO, model::Model)
    facts = facts_of(model)
    print(io, "Model(", job_of(facts), ", fitted to ", counted(facts[:bags], "bag"), ")")
end

function Base.show(io::IO, context::Context)
    facts = facts_of(context)
    print(io, "Context(", facts[:device], ", ", counted(facts[:threads], "thread"), ")")
end

function Base.show(io::IO, validation::CrossValidation)
    print(io, "CrossValidation(", counted(validation.bags, "bag"), ", ", counted(validation.rounds, "round"), ")")
end

Base.show(io::IO, result::Assessment) =
    print(io, "Assessment(", job_of(details(result)), ", on ", counted(result.bags, "bag"), ")")
Base.show(io::IO, checked::Outliers) =
    print(io, "Outliers(", count(checked.flagged), " of ", counted(checked.bags, "bag"), " flagged)")

function Base.show(io::IO, found::Populations)
    facts = facts_of(found)
    print(io, "Populations(", facts[:populations], " found, p = ", brief(facts[:p_value]))
    print(io, adjusted_for(facts[:covariates]), ")")
end

adjusted_for(names) = isempty(names) ? "" : ", adjusted for " * join(names, ", ")

function Base.show(io::IO, test::PermutationTest)
    shuffles = counted(length(test.null), "permutation") * adjusted_for(test.covariates)
    print(io, "PermutationTest(p = ", brief(test.p_value), ", statistic ", brief(test.statistic), ", ", shuffles, ")")
end

shown_entries(::Bags) = (:sizes, :names, :item_names, :features, :panels, :covariates, :confounders, :dtype)
shown_entries(::Comparison) = (:features, :directions, :components, :width)
shown_entries(::Landmarks) = (:features, :kernel)
shown_entries(::Encoder) = (:features, :transform, :kernel, :outer, :steps, :loss)
shown_entries(::Model) = (
    :classes, :output_names, :panels, :features, :covariates, :confounders, :encoder, :method, :directions, :components,
    :width, :transform, :kernel, :route, :landmarks, :size_cap, :outer, :covariate_weight, :learner, :cost, :penalty,
    :repaired, :selection_loss,
)

brief(value) = string(value)
brief(value::Float64) = string(round(value; sigdigits = 4))
brief(values::Vector) =
    join(length(values) <= 6 ? brief.(values) : [brief.(values[1:4]); "…"; brief(values[end])], ", ")
brief(measure::Measure) = "$(brief(measure.estimate)) ($(brief(measure.lower)) to $(brief(measure.upper)))"

# A kernel's text has every digit, so that it reads back exactly.
brief_kernel(notation::String) =
    replace(notation, "(bandwidth=" => "(", r"\d+\.\d{5,}" => digits -> brief(parse(Float64, digits)))

"The rows that show one entry. A model's kernels get a row for each transform."
function shown(name::Symbol, facts::Dict{Symbol,Any})
    values = listed(facts[name])
    name in (:kernel, :outer) && (values = brief_kernel.(values))
    haskey(facts, :kernel_weight) && name in (:kernel, :transform) || return [brief(values)]
    name == :transform && return String[]
    transforms = listed(facts[:transform])
    return ["$(brief(values[transforms .== each])); transform $each" for each in unique(transforms)]
end

show_row(io::IO, name, text) = print(io, "\n  ", rpad(name, 18), " ", text)

"A row for each label on the first axis of the short arrays that have labels on all their axes."
function show_tables(io::IO, facts, except = ())
    for (name, axes) in pairs(get(facts, :dimnames, (;)))
        all(labels -> labels isa Vector, axes) && length(facts[name]) <= 20 && !(name in except) || continue
        for (label, row) in zip(first(axes), eachslice(facts[name]; dims = 1))
            cells = zip(Iterators.product(Base.tail(axes)...), row)
            show_row(io, name, "$label: " * join((join([own..., brief(value)], ' ') for (own, value) in cells), ", "))
        end
    end
end

function Base.show(io::IO, ::MIME"text/plain", value::Union{Bags,Comparison,Landmarks,Encoder,Model})
    show(io, value)
    get(io, :compact, false) && return
    facts = facts_of(value)
    for name in shown_entries(value)
        fact = get(facts, name, [])
        unused = fact == [] || (name in (:encoder, :landmarks, :repaired) && fact == 0)
        unused || foreach(text -> show_row(io, name, text), shown(name, facts))
    end
    show_tables(io, facts)
end

function Base.show(io::IO, ::MIME"text/plain", result::Union{CrossValidation,Assessment})
    show(io, result)
    get(io, :compact, false) && return
    facts = details(result)
    measures = filter(name -> facts[name] isa Union{Measure,Vector{Measure}}, keys(facts))
    foreach(name -> startswith(String(name), "baseline") || show_row(io, name, brief(facts[name])), measures)
    rivals, labels = get(facts.dimnames, :baselines, ((), ()))
    for (column, label) in enumerate(labels), (row, rival) in enumerate(rivals)
        own, difference = brief(facts.baselines[row, column]), brief(facts.differences[row, column])
        startswith(label, r"auc|rmse|concordance") || continue
        show_row(io, "$rival only", "$label: $own; model minus it: $difference")
    end
    for name in (:horizon, :level, :p_value, :left_out)
        haskey(facts, name) && show_row(io, name, brief(facts[name]))
    end
    show_tables(io, facts, (:confusion, :baselines, :differences, :predictions, measures...))
end

function Base.show(io::IO, ::MIME"text/plain", test::PermutationTest)
    show(io, test)
    (get(io, :compact, false) || test.terms === nothing) && return
    for (term, share, omega) in zip(test.terms[(:term, :r_squared, :omega_squared)]...)
        isnan(omega) || show_row(io, term, "r_squared $(brief(share)), omega_squared $(brief(omega))")
    end
end

const MOST_SHOWN_FINDINGS = 10

function show_findings(io::IO, lines::Vector{String})
    get(io, :compact, false) && return
    foreach(line -> print(io, "\n  ", line), first(lines, MOST_SHOWN_FINDINGS))
    more = length(lines) - MOST_SHOWN_FINDINGS
    more > 0 && print(io, "\n  and $more more, which `findings` lists")
end

function Base.show(io::IO, ::MIME"text/plain", found::Populations)
    show(io, found)
    facts = details(found)
    show_findings(io, String[
        "$row. $(facts.population[row])\n     share $(brief(facts.share[row])); $(facts.direction[row]) " *
        "$(facts.has_classes ? "in" : "with") $(facts.contrast[row]); effect $(brief(facts.effect[row])); " *
        "p = $(brief(facts.p_adjusted[row]))" for row in 1:facts.populations
    ])
end

function Base.show(io::IO, ::MIME"text/plain", checked::Outliers)
    show(io, checked)
    (; bag, score, flagged, reason) = findings(checked)
    worst = filter(row -> flagged[row], sortperm(score; rev = true))
    show_findings(io, String["bag $(bag[row]): score $(brief(score[row])); $(reason[row])" for row in worst])
end
