using DistKern

x = Bags([randn(100, 3) for _ in 1:20])
expected = gram(x)
function work(task)
    task % 8 == 0 && GC.gc(false)
    message = try
        gram(x; precision = "task $task")
    catch failure
        failure.msg
    end
    return contains(message, "\"task $task\"") && gram(x[:]; progress = (_, _) -> yield()) == expected
end
println(all(fetch, [Threads.@spawn work(task) for task in 1:48]) ? "same" : "different")
