# Reverse-mode rules. The tangent of `Bags` is a matrix that is laid out like `points`.
module DistKernChainRulesCoreExt

using ChainRulesCore: ChainRulesCore, @non_differentiable, ProjectTo, unthunk
using ChainRulesCore: AbstractZero, NoTangent, Tangent, ZeroTangent
using DistKern: DistKern, Bags, Context, GaussianKernel, Kernel, List, OtherBags, by_rows, text, texts
using DistKern: bag_names, bag_sizes, feature_count, feature_names, point_count, points
using DistKern: entropy_loss, entropy_loss_pullback, gram, gram_pullback

"The pullback of a function of `count` arguments, where `tangents` gives theirs from an upstream that is not zero."
function pullback_of(tangents, count::Int)
    return function (thunk)
        upstream = unthunk(thunk)
        return (NoTangent(), (upstream isa AbstractZero ? ntuple(_ -> upstream, count) : tangents(upstream))...)
    end
end

function ChainRulesCore.rrule(::typeof(gram), x::Bags, other::OtherBags...; kernel = nothing, options...)
    kernel === nothing &&
        throw(ArgumentError("the gradient of a Gram needs a fixed `kernel`, such as one from `fit_kernel`"))
    get(options, :tolerance, nothing) in (nothing, 0) ||
        throw(ArgumentError("a Gram with a `tolerance` has no gradient"))
    several, count = kernel isa List, 1 + length(other)
    results = [gram_pullback(x, other...; kernel = each, options...) for each in (several ? kernel : [kernel])]
    pullback = pullback_of(count) do upstream
        parts = several ? map(unthunk, upstream) : [upstream]
        gradients = [back(part) for ((_, back), part) in zip(results, parts) if !(part isa AbstractZero)]
        isempty(gradients) && return ntuple(_ -> ZeroTangent(), count)
        first(gradients) isa Tuple ? reduce(.+, gradients) : (sum(gradients), map(_ -> NoTangent(), other)...)
    end
    return several ? first.(results) : first(only(results)), pullback
end

function ChainRulesCore.rrule(::typeof(entropy_loss), x::Bags; options...)
    loss, back = entropy_loss_pullback(x; options...)
    return loss, pullback_of(upstream -> (back(upstream),), 1)
end

ChainRulesCore.rrule(::typeof(points), x::Bags) = points(x), pullback_of(tuple, 1)

"The gradient in all the features that were given. It is zero in those that `x` left out, such as a column named time."
function in_given_features(x::Bags, gradient::AbstractMatrix, options)
    given = get(options, :feature_names, nothing)
    (given === nothing || length(given) == feature_count(x)) && return gradient
    full = zeros(eltype(gradient), x.dims == 1 ? (point_count(x), length(given)) : (length(given), point_count(x)))
    by_rows(full, x.dims)[:, in(feature_names(x)).(texts(given))] = by_rows(gradient, x.dims)
    return full
end

"Bags whose points are the given ones, which they are not once values are filled in, left out or made categories."
function differentiable_bags(inputs...; options...)
    get(options, :text_features, nothing) === nothing && text(get(options, :missing, nothing)) in ("", "error") ||
        throw(ArgumentError("`Bags` has no gradient with `text_features` or with a policy for `missing` values"))
    return Bags(inputs...; options...)
end

function ChainRulesCore.rrule(::Type{Bags}, matrix::AbstractMatrix, ids::AbstractVector...; options...)
    x, project = differentiable_bags(matrix, ids...; options...), ProjectTo(matrix)
    tangents(gradient) = (project(in_given_features(x, gradient, options)), map(_ -> NoTangent(), ids)...)
    return x, pullback_of(tangents, 1 + length(ids))
end

function ChainRulesCore.rrule(::Type{Bags}, matrices::Union{AbstractVector,Tuple}; options...)
    all(matrix -> matrix isa AbstractMatrix, matrices) || no_gradient()
    x = differentiable_bags(matrices; options...)
    pullback = pullback_of(1) do gradient
        full, sizes = in_given_features(x, gradient, options), bag_sizes(x)
        parts = [
            ProjectTo(matrix)(copy(selectdim(full, x.dims, stop-size+1:stop)))
            for (matrix, size, stop) in zip(matrices, sizes, cumsum(sizes))
        ]
        (matrices isa Tuple ? Tangent{typeof(matrices)}(parts...) : parts,)
    end
    return x, pullback
end

no_gradient() = throw(ArgumentError(
    "DistKern has gradients only for `gram`, `entropy_loss`, `points`, and `Bags` of matrices. " *
    "Make any other call outside the function that is differentiated, or within `ignore_derivatives`",
))

# The library fills its outputs unseen, so without these rules the gradient of any other call could be a silent zero.
for name in (:call, :compute, :output_matrix)
    @eval ChainRulesCore.rrule(::typeof(DistKern.$name), arguments...) = no_gradient()
end

@non_differentiable Context()
@non_differentiable Kernel(::Any...)
@non_differentiable GaussianKernel(::Any...)
@non_differentiable DistKern.weighted_sum(::Any, ::Any)
@non_differentiable Base.length(::Bags)
@non_differentiable bag_names(::Bags)
@non_differentiable bag_sizes(::Bags)
@non_differentiable feature_count(::Bags)
@non_differentiable feature_names(::Bags)
@non_differentiable point_count(::Bags)

end
