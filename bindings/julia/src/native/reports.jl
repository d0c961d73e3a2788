# Reports as Julia values.

"`dk_entry`."
struct CEntry
    name::Cstring
    numbers::Ptr{Float64}
    texts::Ptr{Cstring}
    count::Csize_t
end

# A report holds only lists of doubles or of text. These say which entries are more than a Float64 or a String.
const LIST_ENTRIES = (
    :sizes, :names, :features, :classes, :output_names, :observed, :hidden, :loss, :kernel_weight, :spectrum,
    :bag_variances, :item_names, :covariates, :importance, :covariate_importance, :coordinates, :explained, :distances,
    :null, :diagnostic_steps, :direction_vectors, :component_weights, :component_means,
    :component_deviations,
)
const COUNT_ENTRIES = (
    :bags, :points, :dim, :sizes, :hidden, :outputs, :threads, :items, :reference_bags, :rounds, :permutations,
    :dimensions, :directions, :components, :landmarks, :steps, :planned_steps, :diagnostic_steps,
)
const FLAG_ENTRIES = (:weighted, :grouped_by_id, :encoder, :debiased, :fitted)

function decode(entry::CEntry)
    name = Symbol(unsafe_string(entry.name))
    values = if entry.texts != C_NULL
        String[unsafe_string(unsafe_load(entry.texts, index)) for index in 1:Int(entry.count)]
    else
        doubles = Float64[unsafe_load(entry.numbers, index) for index in 1:Int(entry.count)]
        name in COUNT_ENTRIES ? Vector{Int}(doubles) : name in FLAG_ENTRIES ? Vector{Bool}(doubles) : doubles
    end
    return Pair{Symbol,Any}(name, entry.count == 1 && !(name in LIST_ENTRIES) ? values[1] : values)
end

function read_entry(report::Handle, name::Symbol, key)
    found = Ref{CEntry}()
    call(name, report, key, found)
    return GC.@preserve report decode(found[])
end

describe(handle::Handle) = create(:report, Symbol(:dk_, handle.kind, :_describe), handle)

"One entry, which the report must have."
entry(report::Handle, name::Symbol) = last(read_entry(report, :dk_report_find, String(name)))

entries(report::Handle) =
    Pair{Symbol,Any}[read_entry(report, :dk_report_entry, index - 1) for index in 1:count_of(:dk_report_count, report)]

facts_of(handle::Handle) = Dict{Symbol,Any}(entries(describe(handle)))
facts_of(value::Native) = facts_of(value.handle)

"A matrix that a report holds row after row."
from_rows(values::Vector, rows::Int) = permutedims(reshape(values, rows == 0 ? 0 : length(values) ÷ rows, rows))

"An entry that may have one value or several, as a vector."
listed(value) = value isa Vector ? value : [value]

"The entries in their order, with the values of `replaced` where it has their names."
named(facts::Vector{Pair{Symbol,Any}}, replaced::Dict{Symbol,Any} = Dict{Symbol,Any}()) =
    (; Pair{Symbol,Any}[name => get(replaced, name, value) for (name, value) in facts]...)

"""
    details(x) -> NamedTuple

What the library knows about bags, a kernel, a comparison, landmarks, an encoder, a model or a context.

```julia
details(fit_kernel(x)).bandwidth
details(fit_encoder(x)).loss    # at each step of training
```
"""
details(value::Native) = named(entries(describe(value.handle)))
