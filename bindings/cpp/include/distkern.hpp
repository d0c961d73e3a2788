// distkern for C++17: learning from bags of samples. `docs/cpp.md` is the manual, `docs/options.md` lists the
// options, and <distkern.h> describes each operation under the same name with the prefix dk_.
#ifndef DISTKERN_HPP
#define DISTKERN_HPP

#include "distkern/base.hpp"
#include "distkern/matrix.hpp"
#include "distkern/call.hpp"
#include "distkern/loans.hpp"
#include "distkern/objects.hpp"
#include "distkern/context.hpp"

#endif
