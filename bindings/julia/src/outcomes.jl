# Labels that are more than a class or a number: survival times, and classes with an order.

"""
    Surv(time, event)

A survival time with right censoring, as a label. `event` is `true` or 1 if the event was seen at that time, and `false`
or 0 if the bag was censored. A period counts as days. If either is missing, the label is `missing`. Two vectors give a
vector of labels.

```julia
model = fit_model(x, Surv(patients.days, patients.died); ids = patients.id)
predict(model, x; type = :survival, times = [365, 730])
```
"""
struct Surv
    time::Float64
    event::Bool

    function Surv(time::Union{Real,FixedPeriod,Missing,Nothing}, event)
        (is_unknown(time) || is_unknown(event)) && return missing
        event in (0, 1) || throw(ArgumentError(
            "an event must be 1 or `true` if it was seen, and 0 or `false` if it was censored, not $(repr(event))",
        ))
        return new(in_days(time), event == 1)
    end
end

function Surv(times::AbstractVector, events::AbstractVector)
    length(times) == length(events) ||
        throw(DimensionMismatch("there are $(length(events)) events for $(length(times)) times"))
    return map(Surv, times, events)
end

function survival_labels(values::AbstractVector)
    table = Float64[is_absent(value) ? NaN : getfield(value, field) for value in values, field in (:time, :event)]
    return create(:labels, :dk_labels_survival, table)
end

"All the classes, from the lowest, that a label knows of, or `nothing`. An extension adds categorical values."
class_order(@nospecialize(label)) = nothing

function order_among(labels)
    first_known = findfirst(!is_absent, labels)
    return first_known === nothing ? nothing : class_order(labels[first_known])
end
