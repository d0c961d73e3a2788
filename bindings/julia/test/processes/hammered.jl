using DistKern

# Stands for a stretch of native work with no progress callback, during which Ctrl-C is pressed ten times.
const finished = Ref(false)
function native_stretch()
    for _ in 1:10
        ccall(:kill, Cint, (Cint, Cint), getpid(), Base.SIGINT)
        ccall(:usleep, Cint, (Cuint,), 20_000)
    end
    finished[] = true
end

Base.exit_on_sigint(false)
try
    DistKern.uninterrupted(native_stretch)
catch failure
    failure isa InterruptException || rethrow()
    println(finished[] ? "finished, then interrupted" : "jumped out")
end
