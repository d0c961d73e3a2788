# Several sets of bags that describe the same patients.

"""
    join_panels(name => x, name => other, ...; missing) -> Bags
    join_panels(panels::NamedTuple; missing) -> Bags

Joins bags that describe the same patients with different features, such as the tubes of a cytometry panel, or those and
a table of counts. Models, [`test_groups`](@ref) and [`map_bags`](@ref) use all the panels. Other calls take one, which
[`panel`](@ref) picks. The points are shared.

Bags are matched by name, or by position if no panel names them, and come in the order of the first panel. A bag that
some panel lacks is an error; `missing = :drop_bags` leaves it out, with a warning.

```julia
x = join_panels(:markers => Bags(cells; bag = :id), :types => count_bags(cells; bag = :id, item = :type))
```
"""
function join_panels(leading::Pair{<:Textual,Bags}, others::Pair{<:Textual,Bags}...; options...)
    panels = Pair[leading, others...]
    inputs = (Bags[last(each) for each in panels], texts(first.(panels)), length(panels))
    return like(last(leading), compute_new(:bags, :dk_bags_from_panels, inputs, options))
end

join_panels(panels::NamedTuple; options...) = join_panels(pairs(panels)...; options...)

"""
    panel(x::Bags, name) -> Bags

One panel of bags from [`join_panels`](@ref), for a call such as [`gram`](@ref) or [`explain`](@ref). Its
[`points`](@ref) are oriented as those of the first panel were.
"""
function panel(x::Bags, name::Textual)
    handle = Handle(:bags)
    call(:dk_bags_panel, x, String(name), Out(handle))
    return sharing_points(x, handle)
end
