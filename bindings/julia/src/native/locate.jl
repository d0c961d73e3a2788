# Where the shared library is. deps/build.jl includes this file too.

"The lowest `dk_abi_version` that has every function this package calls."
const ABI_VERSION = 2
const LIBRARY_FILE = Sys.iswindows() ? "distkern.dll" : "libdistkern.$dlext"

package_folder() = dirname(dirname(@__DIR__))
checkout_folder() = dirname(dirname(package_folder()))
checkout_library() = joinpath(checkout_folder(), "target", "release", LIBRARY_FILE)

"What `Pkg.build` leaves: the library that it compiled or was given, or a link to the one that it found."
built_library() = joinpath(package_folder(), "deps", LIBRARY_FILE)

"Whether the package lies in the repository, and not in a depot, which holds only its own folder."
in_checkout() = isfile(joinpath(checkout_folder(), "include", "distkern.h"))

function is_usable(path)
    library = dlopen(path; throw_error = false)
    library === nothing && return false
    version = dlsym(library, :dk_abi_version; throw_error = false)
    usable = version !== nothing && ccall(version, UInt32, ()) >= ABI_VERSION
    usable || dlclose(library)
    return usable
end

function first_usable(paths)
    index = findfirst(is_usable, paths)
    return index === nothing ? nothing : paths[index]
end

"A library from `make install`, known to pkg-config or the system's loader, or under a usual prefix."
function installed_library()
    paths = [LIBRARY_FILE, "libdistkern.so.1"]
    if Sys.which("pkg-config") !== nothing && success(`pkg-config --exists distkern`)
        pushfirst!(paths, joinpath(readchomp(`pkg-config --variable=libdir distkern`), LIBRARY_FILE))
    end
    append!(paths, joinpath.([joinpath(homedir(), ".local"), "/usr/local"], "lib", LIBRARY_FILE))
    return first_usable(paths)
end

"The library that `DISTKERN_LIBRARY` names, or `nothing`. A wrong one is an error, and never a reason to use another."
function given_library()
    path = get(ENV, "DISTKERN_LIBRARY", "")
    isempty(path) && return nothing
    path = abspath(expanduser(path))
    isfile(path) && is_usable(path) || error(
        "DISTKERN_LIBRARY is $path, which is not a $LIBRARY_FILE for this machine with ABI version $ABI_VERSION or later.",
    )
    return path
end

function locate_library()
    given = given_library()
    given === nothing || return given
    own = first_usable(in_checkout() ? [checkout_library(), built_library()] : [built_library()])
    return own === nothing ? installed_library() : own
end
