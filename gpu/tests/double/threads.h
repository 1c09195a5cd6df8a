// What the generated C needs of CUDA, on the CPU. A workgroup's threads are fibers, which switch at its barriers.

#include <stddef.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx;
static ucontext_t scheduler, fibers[1024];
static char stacks[1024][32768];
static void** current_arguments;
static unsigned running;

static void __syncthreads() { swapcontext(&fibers[threadIdx.x], &scheduler); }
static unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }
static unsigned atomicAdd(unsigned* place, unsigned value) { return (*place += value) - value; }
static unsigned atomicMax(unsigned* place, unsigned value) { return __atomic_exchange_n(place, max(*place, value), 0); }

#define MATHS(F, suffix)                                          \
    static F fmin(F a, F b) { return __builtin_fmin##suffix(a, b); } \
    static F fmax(F a, F b) { return __builtin_fmax##suffix(a, b); } \
    static F fabs(F a) { return __builtin_fabs##suffix(a); }         \
    static F sqrt(F a) { return __builtin_sqrt##suffix(a); }         \
    static F fma(F a, F b, F c) { return __builtin_fma##suffix(a, b, c); }
MATHS(float, f)
MATHS(double, )

#define __uint_as_float(x) __builtin_bit_cast(float, x)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)

template <auto Function>
struct Entry;

template <class... Arguments, void (*Function)(Arguments...)>
struct Entry<Function> {
    static constexpr size_t SIZES[] = {sizeof(Arguments)..., 0};

    // A braced list is evaluated from left to right.
    struct Call {
        Call(Arguments... arguments) { Function(arguments...); }
    };

    static void fiber() {
        void** next = current_arguments;
        Call{*static_cast<Arguments*>(static_cast<void*>(next++))...};
        running--;
    }

    // Every thread meets the same barriers, so all end in the same round.
    static void run(unsigned groups, unsigned threads, void** arguments) {
        current_arguments = arguments;
        for (blockIdx.x = 0; blockIdx.x < groups; blockIdx.x++) {
            for (unsigned thread = 0; thread < threads; thread++) {
                if (!blockIdx.x) getcontext(&fibers[thread]);
                fibers[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
                fibers[thread].uc_link = &scheduler;
                makecontext(&fibers[thread], fiber, 0);
            }
            for (running = threads; running == threads;) {
                for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) swapcontext(&scheduler, &fibers[threadIdx.x]);
            }
            if (running) __builtin_trap();
        }
    }
};

struct Kernel {
    void (*run)(unsigned, unsigned, void**);
    const size_t* sizes;
};

#define EXPORT(function) Kernel kernel = {Entry<function>::run, Entry<function>::SIZES};
