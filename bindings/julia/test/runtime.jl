@testset "progress" begin
    x = Bags(ragged(19))
    seen = Tuple{String,Float64}[]
    gram(x; kernel = KERNEL, progress = (stage, fraction) -> push!(seen, (stage, fraction)))
    @test first(seen) == ("gram", 0.0)
    stop(stage, fraction) = fraction > 0 && error("enough")
    @test_throws "enough" fit_encoder(x; steps = 1e6, progress = stop)
    @test gram(x; progress = (_, _) -> (yield(); GC.gc(false); gram(x))) == gram(x)
end

@testset "long work gives its estimated time while it runs" begin
    x, logger = Bags([randn(Xoshiro(1), Float32, 3_000_000, 1)]), TestLogger()
    stop(_, _) = isempty(logger.logs) || error("warned")
    @test_throws "warned" Base.with_logger(() -> gram(x; kernel = KERNEL, progress = stop), logger)
    @test contains(only(logger.logs).message, "will take")
end

@testset "an output that cannot fit is refused" begin
    x = Bags([ones(1, 1)])[ones(Int, 3_000_000)]
    @test_throws "3000000 x 3000000" gram(x; kernel = KERNEL)
end

@testset "tasks on several threads share bags and a context" begin
    @test readchomp(julia_process("threads.jl"; threads = 3)) == "same"
end

Sys.isunix() && @testset "another thread collects garbage during a call" begin
    process = open(julia_process("collecting.jl"; threads = 2))
    watchdog = Timer(_ -> kill(process, Base.SIGKILL), 120)
    @test readchomp(process) == "collected"
    close(watchdog)
end

@testset "large bags made in a loop are reclaimed" begin
    made, grown = parse.(Float64, split(readchomp(julia_process("memory.jl"))))
    @test made > 2e9
    @test grown < made / 4
end

# Each call in this process would take hours, so it answers only if it was cancelled.
Sys.isunix() && @testset "Ctrl-C" begin
    errors = IOBuffer()
    process = open(pipeline(julia_process("interrupted.jl"); stderr = errors))
    watchdog = Timer(_ -> kill(process, Base.SIGKILL), 120)
    function press()
        @test readline(process) == "working"
        sleep(0.2)
        kill(process, Base.SIGINT)
    end
    for _ in ("one huge pair", "training")
        press()
        @test readline(process) == "interrupted, and the next call works"
    end
    # A script ends at Ctrl-C, and must not free bags under the workers on its way out.
    press()
    wait(process)
    close(watchdog)
    @test process.termsignal == Base.SIGINT || process.exitcode == 130
    @test !contains(String(take!(errors)), "Segmentation")
end

Sys.islinux() && @testset "Ctrl-C held down does not jump out of native code" begin
    @test readchomp(julia_process("hammered.jl")) == "finished, then interrupted"
end

@testset "a library that the user names is the one used, or an error" begin
    path = DistKern.locate_library()
    @test withenv(DistKern.given_library, "DISTKERN_LIBRARY" => relpath(path)) == abspath(path)
    @test_throws "DISTKERN_LIBRARY is" withenv(DistKern.locate_library, "DISTKERN_LIBRARY" => @__FILE__)
end
