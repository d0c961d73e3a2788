# Grams and embeddings in pieces, which a worker pool hands to whichever worker is free.
module DistKernDistributedExt

using DistKern: DistKern, Bags, DistKernError, Landmarks, OtherBags, bag_sizes, embed, gram
using DistKern: embed_chunk, kernel_for, matrix_between, merge_chunks, output_matrix, width
using Distributed: AbstractWorkerPool, RemoteException, procs, remotecall, remotecall_fetch, workers

"Blocks for each worker: enough that none waits long for the last, and few enough that little is sent twice."
const BLOCKS_PER_WORKER = 2

function live_workers(pool::AbstractWorkerPool)
    live = intersect(workers(pool), procs())
    isempty(live) && throw(ArgumentError("the pool has no workers left"))
    return live
end

"At most `count` ranges of bags, with about the same number of points in each."
function parts(x::Bags, count::Int)
    sizes = bag_sizes(x)
    middles = cumsum(sizes) .- sizes ./ 2
    ends = [searchsortedlast(middles, sum(sizes) * part / count) for part in 0:count]
    return filter!(!isempty, [ends[part]+1:ends[part+1] for part in 1:count])
end

"The library's own error, as a local call would throw it. Other failures keep their remote stack trace."
cause(failure) = failure
cause(failure::RemoteException) = failure.captured.ex isa DistKernError ? failure.captured.ex : failure

"""
`work(arguments(piece)...; options...)` on the workers, for each piece. The first failure is thrown at once, where
`pmap` would wait for the other workers' pieces. Nothing is tried again.
"""
function spread(work, arguments, pool::AbstractWorkerPool, pieces; progress = nothing, report = nothing, options...)
    report === nothing || throw(ArgumentError("work on a pool has no `report`"))
    live, finished = live_workers(pool), Channel{Pair{Int,Any}}(Inf)
    # A worker must have loaded the package before it can read a message that holds bags.
    foreach(wait, [remotecall(Base.require, worker, Base.PkgId(DistKern)) for worker in live])
    @async asyncmap(eachindex(pieces); ntasks = length(live)) do index
        try
            isopen(finished) || return
            put!(finished, index => remotecall_fetch(work, pool, arguments(pieces[index])...; options...))
        catch failure
            isopen(finished) && close(finished, cause(failure))
        end
    end
    results = Vector{Any}(undef, length(pieces))
    try
        for done in eachindex(results)
            index, result = take!(finished)
            results[index] = result
            progress === nothing || progress(string(nameof(work)), done / length(results))
        end
    finally
        close(finished)
    end
    return results
end

function DistKern.gram(
    pool::AbstractWorkerPool, x::Bags, other::OtherBags = nothing; kernel = nothing, tolerance = nothing, options...,
)
    something(tolerance, 0) == 0 || throw(ArgumentError(
        "blocks with their own landmarks would not meet a `tolerance` together; use `embed(pool, landmarks, x)`",
    ))
    kernel = kernel_for(kernel, x, other, options)
    G, wanted = matrix_between(x, other), BLOCKS_PER_WORKER * length(live_workers(pool))
    if other === nothing
        sides = parts(x, ceil(Int, sqrt(2wanted)))
        # The blocks on the diagonal cost half as much, so they go last.
        blocks = sort!([(rows, columns) for rows in sides for columns in sides if rows <= columns]; by = allequal)
    else
        row_parts = parts(x, ceil(Int, sqrt(wanted)))
        column_parts = parts(other, cld(wanted, length(row_parts)))
        blocks = [(rows, columns) for rows in row_parts for columns in column_parts]
    end
    bags_of((rows, columns)) =
        other === nothing && rows == columns ? (x[rows],) : (x[rows], something(other, x)[columns])
    for ((rows, columns), block) in zip(blocks, spread(gram, bags_of, pool, blocks; kernel, options...))
        G[rows, columns] = block
        other === nothing && (G[columns, rows] = block')
    end
    return G
end

function DistKern.embed(pool::AbstractWorkerPool, landmarks::Landmarks, x::Bags; options...)
    embeddings, shares = output_matrix(Float64, length(x), width(landmarks)), parts(x, length(live_workers(pool)))
    for (rows, part) in zip(shares, spread(embed, rows -> (landmarks, x[rows]), pool, shares; options...))
        embeddings[rows, :] = part
    end
    return embeddings
end

function DistKern.embed_chunks(load, pool::AbstractWorkerPool, landmarks::Landmarks, sources; options...)
    embedded = spread(embed_chunk, source -> (load, landmarks, source), pool, vec(collect(sources)); options...)
    return merge_chunks(landmarks, embedded)
end

end
