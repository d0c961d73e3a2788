# Grams and embeddings in pieces, which a worker pool hands to whichever worker is free.
module DistKernDistributedExt

using DistKern: DistKern, Bags, DistKernError, Landmarks, OtherBags, create, embed, entry, gram
using DistKern: embed_chunk, kernel_for, matrix_between, merge_chunks, output_matrix, shared_context, width
using Distributed: AbstractWorkerPool, RemoteException, procs, remotecall, remotecall_fetch, workers

function live_workers(pool::AbstractWorkerPool)
    live = intersect(workers(pool), procs())
    isempty(live) && throw(ArgumentError("the pool has no workers left"))
    return live
end

"The ranges of bags in each row of a plan, where each is a start and an end that count from 0."
ranges(plan) = [Tuple(Int(a)+1:Int(b) for (a, b) in Iterators.partition(row, 2)) for row in eachrow(plan)]

"The library's own error, as a local call would throw it. Other failures keep their remote stack trace."
cause(failure) = failure
cause(failure::RemoteException) = failure.captured.ex isa DistKernError ? failure.captured.ex : failure

"Runs on a worker. `machines` has the host name of each worker of the pool."
function on_share(work, machines, arguments...; context = nothing, options...)
    return work(arguments...; context = shared_context(context, count(==(gethostname()), machines)), options...)
end

"""
`work(arguments(piece)...; options...)` on the workers, for each piece. The first failure is thrown at once, where
`pmap` would wait for the other workers' pieces. Nothing is tried again.
"""
function spread(work, arguments, pool::AbstractWorkerPool, pieces; progress = nothing, report = nothing, options...)
    report === nothing || throw(ArgumentError("work on a pool has no `report`"))
    live, finished = live_workers(pool), Channel{Pair{Int,Any}}(Inf)
    # A worker must have loaded the package before it can read a message that holds bags.
    foreach(wait, [remotecall(Base.require, worker, Base.PkgId(DistKern)) for worker in live])
    machines = fetch.([remotecall(gethostname, worker) for worker in live])
    @async asyncmap(eachindex(pieces); ntasks = length(live)) do index
        try
            isopen(finished) || return
            given = arguments(pieces[index])
            put!(finished, index => remotecall_fetch(on_share, pool, work, machines, given...; options...))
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
    G = matrix_between(x, other)
    blocks = ranges(entry(create(:report, :dk_plan_blocks, x, other, length(live_workers(pool))), :blocks))
    bags_of((rows, columns)) =
        other === nothing && rows == columns ? (x[rows],) : (x[rows], something(other, x)[columns])
    for ((rows, columns), block) in zip(blocks, spread(gram, bags_of, pool, blocks; kernel, options...))
        G[rows, columns] = block
        other === nothing && (G[columns, rows] = block')
    end
    return G
end

function DistKern.embed(pool::AbstractWorkerPool, landmarks::Landmarks, x::Bags; options...)
    embeddings = output_matrix(Float64, length(x), width(landmarks))
    shares = only.(ranges(entry(create(:report, :dk_plan_runs, x, length(live_workers(pool))), :runs)))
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
