// The threads of one block, as fibers on the calling thread.
#pragma once

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <ucontext.h>

namespace fibers {

constexpr unsigned THREADS = 128;

enum class State { AT_WARP_BARRIER, AT_BLOCK_BARRIER, FINISHED };

// ucontext starts each fiber once. After that they switch by _longjmp, which makes no system call.
inline jmp_buf scheduler, resume_points[THREADS];
inline State states[THREADS];
inline unsigned current, warp_turns[THREADS / 32];
inline std::function<void()> body;

inline void pause(State state) {
    states[current] = state;
    if (!_setjmp(resume_points[current])) _longjmp(scheduler, 1);
}

inline void wait_for_warp() { pause(State::AT_WARP_BARRIER); }
inline void wait_for_block() { pause(State::AT_BLOCK_BARRIER); }

// The number of barriers that this thread's warp has passed.
inline unsigned warp_turn() { return warp_turns[current / 32]; }

[[gnu::noinline]] inline void resume(unsigned thread) {
    current = thread;
    if (!_setjmp(scheduler)) _longjmp(resume_points[thread], 1);
}

[[gnu::noinline]] inline void start(unsigned thread) {
    constexpr size_t STACK = (128 << 10) + 320;
    alignas(64) static char stacks[THREADS][STACK];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[thread];
    context.uc_stack.ss_size = STACK;
    void (*const entry)() = [] {
        for (;;) {
            pause(State::FINISHED);
            body();
        }
    };
    makecontext(&context, entry, 0);
    current = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

// The state that these threads share. Threads that part ways at a barrier would hang or corrupt a GPU.
inline State common_state(unsigned first, unsigned count) {
    for (unsigned thread = first; thread < first + count; thread++) {
        if (states[thread] != states[first]) {
            std::fprintf(stderr, "emulator: threads %u and %u did not meet at a barrier\n", first, thread);
            std::abort();
        }
    }
    return states[first];
}

// Runs `body` on every thread of a block.
inline void run_block() {
    static bool started = false;
    for (unsigned thread = 0; thread < THREADS && !started; thread++) start(thread);
    started = true;
    do {
        for (unsigned first = 0; first < THREADS; first += 32) {
            do {
                for (unsigned thread = first; thread < first + 32; thread++) resume(thread);
                warp_turns[first / 32]++;
            } while (common_state(first, 32) == State::AT_WARP_BARRIER);
        }
    } while (common_state(0, THREADS) == State::AT_BLOCK_BARRIER);
}

} // namespace fibers
