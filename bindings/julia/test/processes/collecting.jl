using DistKern

# A write to a full pipe stands for native work with no progress callback. The thread that empties the pipe collects
# garbage first, so the two wait for each other for ever unless the call is GC-safe.
const ends, bytes = zeros(Cint, 2), zeros(UInt8, 2^22)
ccall(:pipe, Cint, (Ptr{Cint},), ends)
drain(count) = ccall(:read, Cssize_t, (Cint, Ptr{UInt8}, Csize_t), ends[1], zeros(UInt8, count), count)

# The first `read` waits for the writer, and is not GC-safe itself.
GC.enable(false)
writer = Threads.@spawn begin
    DistKern.status_of(cglobal(:write), (ends[2], Ptr{Cvoid}(pointer(bytes)), Csize_t(length(bytes))))
    ccall(:close, Cint, (Cint,), ends[2])
end
drain(1)
GC.enable(true)
GC.gc()
GC.enable(false)
while drain(2^16) > 0
end
wait(writer)
println("collected")
