"""
    Context(; options...)

Threads and a device, from options such as `threads` and `device`. Pass it to any computation as `context`; those
without one share a context that uses every core. Tasks may use one context at the same time.

```julia
gram(x; context = Context(threads = 1))
```
"""
struct Context <: Native
    handle::Handle
    settings::Settings

    function Context(settings::Settings)
        options = native_options(merge(Settings(:index_base => 1), settings))
        return new(create(:context, :dk_context_new, options), settings)
    end
end

Context(; options...) = Context(settings_of(options))

const DEFAULT_CONTEXT = Ref{Union{Nothing,Context}}(nothing)
const DEFAULT_CONTEXT_LOCK = ReentrantLock()

function default_context()
    @lock DEFAULT_CONTEXT_LOCK begin
        DEFAULT_CONTEXT[] === nothing && (DEFAULT_CONTEXT[] = Context())
        return DEFAULT_CONTEXT[]::Context
    end
end

take_context!(settings::Settings) = @something(pop!(settings, :context, nothing), default_context())::Context
