started = addprocs(2; exeflags = `--startup-file=no --project=$(Base.active_project())`)
pool, context = WorkerPool(started), Context(threads = 1)
matrices = ragged(29, [40, 1, 7, 90, 3, 3, 25, 60, 12])
x = Bags(matrices; bag_names = 1:9)
landmarks = fit_landmarks(x; kernel = KERNEL, landmarks = 20)
@everywhere [myid(); started] threads_of(; context) = parentmodule(typeof(context)).facts_of(context)[:threads]

# Every wait below is on a worker, so a hang ends as a failure when they are killed.
processes = [remotecall_fetch(getpid, worker) for worker in started]
kill_worker(index) = ccall(:uv_kill, Cint, (Cint, Cint), processes[index], Base.SIGKILL)
hung = Ref(false)
watchdog = Timer(_ -> (hung[] = true; foreach(kill_worker, findall(in(procs()), started))), 300)

try
    @testset "results equal local ones" begin
        exact, seen = (precision = :double, context), Float64[]
        G = gram(pool, x; exact..., progress = (_, fraction) -> push!(seen, fraction))
        @test G == G'
        @test G ≈ gram(x; exact...) rtol = 1e-12
        @test issorted(seen) && length(seen) > 2 && last(seen) == 1
        for (a, b) in ((x[1:4], x), (x[4], x), (x, x[2]))
            @test gram(pool, a, b; kernel = KERNEL, exact...) ≈ gram(a, b; kernel = KERNEL, exact...) rtol = 1e-12
        end
        @test gram(pool, x[1]; kernel = KERNEL) ≈ naive_gram(matrices[1:1]) rtol = 2e-6
        counted = count_bags([3 0 1; 0 2 2; 1 1 0])
        @test gram(pool, counted; exact...) ≈ gram(counted; exact...) rtol = 1e-12
        @test embed(pool, landmarks, x; exact...) ≈ embed(landmarks, x; exact...) rtol = 1e-10

        paths = [tempname(), tempname()]
        foreach(serialize, paths, [x[1:5], x[4:9]])
        embeddings, names = embed_chunks(deserialize, pool, landmarks, paths; exact...)
        @test names == 1:9
        @test embeddings ≈ embed(landmarks, x; exact...) rtol = 1e-10
    end

    @testset "a worker is sent only its own bags" begin
        bytes(bags) = (stream = IOBuffer(); serialize(stream, bags); position(stream))
        @test bytes(x) - bytes(x[2]) >= sizeof(Float64) * 3 * (point_count(x) - 1)
    end

    @testset "workers on one machine share its cores" begin
        spread = Base.get_extension(DistKern, :DistKernDistributedExt).spread
        threads(pool; options...) = spread(threads_of, _ -> (), pool, 1:2; options...)
        cores = threads_of(context = Context())
        @test threads(pool) == threads(pool; context = Context(device = :cpu)) == fill(max(1, cores ÷ 2), 2)
        @test threads(WorkerPool(started[1:1])) == [cores, cores]
        @test threads(pool; context = Context(threads = 3)) == [3, 3]
    end

    @testset "failures" begin
        @test error_kind(() -> gram(pool, x; precision = :triple)) == :option
        @test_throws "embed(pool" gram(pool, x; tolerance = 0.01)
        @test_throws "no `report`" gram(pool, x; report = Dict())
        @test_throws "fit_kernel(train)" gram(pool, x, x)
    end

    # Distributed itself prints that the killed workers' connections broke.
    @testset "a lost worker is an error" begin
        # These blocks would take hours, so the call ends only if it gives up when the first worker is lost.
        endless = Bags([randn(Xoshiro(30), Float32, 3_000_000, 1) for _ in 1:3])
        Timer(_ -> kill_worker(1), 1)
        # On a busy machine the worker may die while its bags are still being sent.
        @test_throws Union{ProcessExitedException,Base.IOError} gram(pool, endless; kernel = KERNEL, context)
        @test !hung[]
        kill_worker(2)
        timedwait(() -> isdisjoint(started, procs()), 60)
        @test_throws "no workers left" gram(pool, x)
    end
finally
    close(watchdog)
    rmprocs(intersect(started, procs()))
end
