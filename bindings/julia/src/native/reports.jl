# Reports as Julia values.

"`dk_entry`."
struct CEntry
    name::Cstring
    numbers::Ptr{Float64}
    texts::Ptr{Cstring}
    count::Csize_t
end

"`dk_dimension`."
struct CDimension
    name::Cstring
    len::Csize_t
    labels::Ptr{Cstring}
end

# These say which entries without a shape are more than a Float64 or a String.
const LIST_ENTRIES = (
    :sizes, :totals, :names, :features, :classes, :output_names, :hidden, :kernel_weight, :spectrum, :item_names,
    :covariates, :importance, :covariate_importance, :null, :views, :times, :left_out, :left_out_names, :confounders,
    :categories, :imputed, :panels, :reason, :bag_classes,
)
const COUNT_ENTRIES = (
    :bags, :points, :dim, :sizes, :hidden, :outputs, :threads, :items, :reference_bags, :rounds, :permutations,
    :dimensions, :directions, :components, :landmarks, :steps, :planned_steps, :diagnostic_steps, :bytes,
    :left_out, :populations,
)
const FLAG_ENTRIES = (:weighted, :grouped_by_id, :encoder, :debiased, :fitted, :ordered, :flagged, :has_classes)

"An estimate with the ends of its interval."
const Measure = @NamedTuple{estimate::Float64, lower::Float64, upper::Float64}

load_texts(texts::Ptr{Cstring}, count) = String[unsafe_string(unsafe_load(texts, index)) for index in 1:Int(count)]
labels_along(axis::CDimension) = axis.labels == C_NULL ? (1:Int(axis.len)) : load_texts(axis.labels, axis.len)

"An entry's name, its value, and the name and labels of each of its axes. Without labels, an axis has its positions."
function read_entry(report::Handle, finder::Symbol, key)
    found, shape = Ref{CEntry}(), Ref{Tuple{Ptr{CDimension},Csize_t}}()
    call(finder, report, key, found)
    GC.@preserve report begin
        entry, name = found[], Symbol(unsafe_string(found[].name))
        call(:dk_report_shape, report, String(name), shape)
        axes = Pair{Symbol,Any}[
            Symbol(unsafe_string(axis.name)) => labels_along(axis) for axis in unsafe_wrap(Array, shape[]...)
        ]
        T = name in COUNT_ENTRIES ? Int : name in FLAG_ENTRIES ? Bool : Float64
        values = entry.texts != C_NULL ? load_texts(entry.texts, entry.count) :
            Vector{T}(unsafe_wrap(Array, entry.numbers, entry.count))
    end
    isempty(axes) && return name, length(values) == 1 && !(name in LIST_ENTRIES) ? values[1] : values, axes
    if last(last(axes)) == ["estimate", "lower", "upper"] && first(last(axes)) == :statistic
        values, axes = Measure[Measure(three) for three in Iterators.partition(values, 3)], axes[1:end-1]
        length(values) == 1 && length(axes) <= 1 && return name, only(values), empty(axes)
    end
    # Julia's first axis runs fastest, and the library's last.
    return name, permutedims(reshape(values, reverse(length.(last.(axes)))...), length(axes):-1:1), axes
end

describe(handle::Handle) =
    handle.kind == :report ? handle : create(:report, Symbol(:dk_, handle.kind, :_describe), handle)

"One entry, which the report must have."
entry(report::Handle, name::Symbol) = read_entry(report, :dk_report_find, String(name))[2]

"Every entry. If any is an array, `dimnames` follows with the axes of each."
function entries(report::Handle)
    found = Any[read_entry(report, :dk_report_entry, index - 1) for index in 1:count_of(:dk_report_count, report)]
    facts = Pair{Symbol,Any}[name => value for (name, value, _) in found]
    shapes = Pair{Symbol,Any}[name => named(axes) for (name, _, axes) in found if !isempty(axes)]
    return isempty(shapes) ? facts : push!(facts, :dimnames => named(shapes))
end

facts_of(handle::Handle) = Dict{Symbol,Any}(entries(describe(handle)))
facts_of(value::Native) = facts_of(value.handle)

"An entry that may have one value or several, as a vector."
listed(value) = value isa Vector ? value : [value]

"The entries in their order, with the values of `replaced` where it has their names."
named(facts::Vector{Pair{Symbol,Any}}, replaced::Dict{Symbol,Any} = Dict{Symbol,Any}()) =
    (; Pair{Symbol,Any}[name => get(replaced, name, value) for (name, value) in facts]...)

"""
    details(x) -> NamedTuple

What the library knows about bags, a kernel, a comparison, landmarks, an encoder, a model, populations or a
context. `dimnames` has the name and the labels of each axis of the entries that are arrays.

```julia
details(fit_kernel(x)).bandwidth
details(fit_encoder(x)).loss    # at each step of training
```
"""
details(value::Native) = named(entries(describe(value.handle)))
