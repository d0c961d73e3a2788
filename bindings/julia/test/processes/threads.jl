using DistKern

matrices = [randn(100, 3) for _ in 1:20]
x = Bags(matrices)
expected = gram(x)
function work(task)
    task % 8 == 0 && GC.gc(false)
    message = try
        gram(x; precision = "task $task")
    catch failure
        failure.msg
    end
    # Only the calls themselves keep these copies, bags and callbacks alive while other threads collect.
    stages = String[]
    fresh = gram(Bags(copy.(matrices)); progress = (stage, _) -> (push!(stages, stage); GC.gc(false)))
    return contains(message, "\"task $task\"") && "gram" in stages &&
        gram(x[:]; progress = (_, _) -> yield()) == expected == fresh
end
println(all(fetch, [Threads.@spawn work(task) for task in 1:48]) ? "same" : "different")
