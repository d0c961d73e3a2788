# Julia delivers Ctrl-C by a long jump, which must never cross the library's frames. So interrupts are held back
# during a call, and let in only inside the progress callback, which catches them and asks the library to stop.

const SIG_BLOCK, SIG_UNBLOCK, SIGUSR2 = 0, 1, 12
const SIGUSR2_SET = UInt64[1 << (SIGUSR2 - 1); zeros(UInt64, 15)]

"""
After several quick Ctrl-Cs Julia overrides `disable_sigint`, on Linux by way of SIGUSR2. The profiler samples with
the same signal, so it stays open while that runs.
"""
function hold_forced_interrupts(hold::Bool)
    @static if Sys.islinux()
        how = hold && ccall(:jl_profile_is_running, Cint, ()) == 0 ? SIG_BLOCK : SIG_UNBLOCK
        ccall(:pthread_sigmask, Cint, (Cint, Ptr{UInt64}, Ptr{Cvoid}), how, SIGUSR2_SET, C_NULL)
    end
    return
end

"Runs `work` on one thread, with interrupts held back until it returns."
function uninterrupted(work)
    task = current_task()
    # A callback may yield, and the library's frames must then resume on the thread that they began on.
    sticky = task.sticky
    disable_sigint() do
        try
            task.sticky = true
            hold_forced_interrupts(true)
            work()
        finally
            task.sticky = sticky
            hold_forced_interrupts(false)
        end
    end
end

"What the callbacks of one call need, and what they leave for afterwards."
mutable struct Listener
    const progress::Any
    const warnings::Vector{String}
    exception::Union{Nothing,Some{Any}}
end

Listener(progress) = Listener(progress, String[], nothing)

function log_warnings(listener::Listener)
    while !isempty(listener.warnings)
        message = popfirst!(listener.warnings)
        @warn message _file = nothing _line = nothing
    end
end

function on_progress(data::Ptr{Cvoid}, stage::Cstring, fraction::Float64)::Int32
    listener = unsafe_pointer_to_objref(data)::Listener
    try
        hold_forced_interrupts(false)
        reenable_sigint() do
            log_warnings(listener)
            listener.progress === nothing || listener.progress(unsafe_string(stage), fraction)
        end
    catch exception
        listener.exception = Some{Any}(exception)
    end
    hold_forced_interrupts(true)
    return listener.exception !== nothing
end

# A logger may throw, so a warning waits for the next progress callback, which can cancel, or for the call to return.
function on_warning(data::Ptr{Cvoid}, message::Cstring)
    push!((unsafe_pointer_to_objref(data)::Listener).warnings, unsafe_string(message))
    return
end
