# One line for each value, and the details below it at the prompt.

Base.broadcastable(value::Union{Context,Kernel,Encoder,Model}) = Ref(value)

counted(count, noun) = string(count, ' ', noun, count == 1 ? "" : "s")

Base.summary(io::IO, value::Native) = show(io, value)

function Base.show(io::IO, x::Bags)
    items = get(facts_of(x), :items, nothing)
    parts = [counted(length(x), "bag"), items === nothing ? counted(point_count(x), "point") : counted(items, "item")]
    feature_count(x) > 0 && push!(parts, counted(feature_count(x), "feature"))
    print(io, "Bags(", join(parts, ", "), ")")
end

Base.show(io::IO, kernel::Kernel) = print(io, "Kernel(", repr(notation(kernel)), ")")

function Base.show(io::IO, encoder::Encoder)
    facts = facts_of(encoder)
    print(io, "Encoder(", join(Int[facts[:dim]; facts[:hidden]; facts[:outputs]], " → "), ")")
end

function Base.show(io::IO, model::Model)
    facts = facts_of(model)
    job = model.classes === nothing ? "regression" : "classifier of $(length(model.classes)) classes"
    print(io, "Model(", job, ", fitted to ", counted(facts[:bags], "bag"), ")")
end

function Base.show(io::IO, context::Context)
    facts = facts_of(context)
    print(io, "Context(", facts[:device], ", ", counted(facts[:threads], "thread"), ")")
end

shown_entries(::Bags) = (:sizes, :names, :item_names, :features, :dtype)
shown_entries(::Encoder) = (:features, :transform, :kernel, :loss)
shown_entries(::Model) =
    (:classes, :output_names, :features, :encoder, :learner, :cost, :penalty, :outer, :selection_loss)

brief(value) = string(value)
brief(value::Float64) = string(round(value; sigdigits = 4))
brief(values::Vector) =
    join(length(values) <= 6 ? brief.(values) : [brief.(values[1:4]); "…"; brief(values[end])], ", ")

function Base.show(io::IO, ::MIME"text/plain", value::Union{Bags,Encoder,Model})
    show(io, value)
    get(io, :compact, false) && return
    facts = facts_of(value)
    for name in shown_entries(value)
        haskey(facts, name) && print(io, "\n  ", rpad(name, 16), brief(facts[name]))
    end
end
